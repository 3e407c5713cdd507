#include "backend/cuda/loops.cuh"
#include "kernels/deformation.hpp"
#include "kernels/mosaic.hpp"

VOXMILL_GPU_GENERATE(Shrink<0>);
VOXMILL_GPU_GENERATE(Shrink<1>);
VOXMILL_GPU_GENERATE(Shrink<2>);
VOXMILL_GPU_GENERATE(TakeMask);
VOXMILL_GPU_FOR_EACH(TakeSamples);
VOXMILL_GPU_SAMPLE(Look);
VOXMILL_GPU_COUNT_BINS(JointBin);
VOXMILL_GPU_FOR_EACH(SumShading);
VOXMILL_GPU_FOR_EACH(RemoveShading);
VOXMILL_GPU_FOR_EACH(SumLines);
VOXMILL_GPU_REDUCE(CompareEdges);
VOXMILL_GPU_GENERATE(FeaturePower);
VOXMILL_GPU_REDUCE(JudgeShifts);

VOXMILL_GPU_FOR_EACH(GatherPulls);
VOXMILL_GPU_GENERATE(PriorSpectrum);
VOXMILL_GPU_GENERATE(PlusMultiple);
VOXMILL_GPU_GENERATE(Resistance);
VOXMILL_GPU_REDUCE(InnerProduct);
VOXMILL_GPU_GENERATE(LeastJacobian);
VOXMILL_GPU_GENERATE(DistrustFolds);

VOXMILL_GPU_GENERATE(BlendTile);

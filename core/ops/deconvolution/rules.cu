#include "backend/cuda/loops.cuh"
#include "kernels/deconvolution.hpp"

VOXMILL_GPU_GENERATE(Signal);
VOXMILL_GPU_GENERATE(Rescale);
VOXMILL_GPU_GENERATE(PatchMeans);
VOXMILL_GPU_STENCIL(TotalVariationFactor);
VOXMILL_GPU_GENERATE(PowerSample);
VOXMILL_GPU_GENERATE(WienerGain);
VOXMILL_GPU_REDUCE(TallySignal);
VOXMILL_GPU_REDUCE(TallySeen);
VOXMILL_GPU_GENERATE(Ratio);
VOXMILL_GPU_GENERATE(Ahead);
VOXMILL_GPU_REDUCE(TallyFit);

#include "backend/cuda/loops.cuh"
#include "kernels/arithmetic.hpp"
#include "kernels/fourier.hpp"
#include "kernels/resampling.hpp"
#include "kernels/variational.hpp"

VOXMILL_GPU_GENERATE(Combine);
VOXMILL_GPU_REDUCE(CountZeros);

VOXMILL_GPU_GENERATE(Taper);
VOXMILL_GPU_GENERATE(CentredPower);
VOXMILL_GPU_GENERATE(ButterworthBand);

VOXMILL_GPU_GENERATE(Interpolate<1>);
VOXMILL_GPU_GENERATE(Interpolate<2>);
VOXMILL_GPU_GENERATE(Interpolate<4>);

VOXMILL_GPU_STENCIL(FirstDual);
VOXMILL_GPU_STENCIL(TotalVariationStep);
VOXMILL_GPU_REDUCE(SquaredSteps);
VOXMILL_GPU_STENCIL(CentralGradient);
VOXMILL_GPU_STENCIL(FlowStep);

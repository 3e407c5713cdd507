#include "backend/cuda/loops.cuh"
#include "kernels/diffusion.hpp"

VOXMILL_GPU_STENCIL(HeatSteps<1>);
VOXMILL_GPU_STENCIL(HeatSteps<2>);
VOXMILL_GPU_STENCIL(PeronaMalikStep);
VOXMILL_GPU_REDUCE(SquaredSlopes);

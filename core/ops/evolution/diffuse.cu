#include "backend/cuda/double_stencil.cuh"
#include "backend/cuda/loops.cuh"
#include "kernels/diffusion.hpp"

VOXMILL_GPU_STENCIL(HeatStep);
VOXMILL_GPU_STENCIL_TWICE(HeatStep);
VOXMILL_GPU_STENCIL(PeronaMalikStep);
VOXMILL_GPU_REDUCE(SquaredSlopes);

#include "backend/cuda/loops.cuh"
#include "kernels/advection.hpp"

VOXMILL_GPU_GENERATE(AdvectScalar);
VOXMILL_GPU_GENERATE(AdvectSelf);
VOXMILL_GPU_GENERATE(PackTexels);
VOXMILL_GPU_GENERATE(UnpackTexels);
VOXMILL_GPU_SAMPLE(AdvectScalarTexture);
VOXMILL_GPU_SAMPLE(AdvectSelfTexture);

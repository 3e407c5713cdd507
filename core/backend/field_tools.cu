#include "backend/cuda/loops.cuh"
#include "kernels/pointwise.hpp"
#include "kernels/summary.hpp"

VOXMILL_GPU_GENERATE(Fill);
VOXMILL_GPU_GENERATE(ReplaceNotFinite);
VOXMILL_GPU_GENERATE(ShiftSpectrum);
VOXMILL_GPU_REDUCE(Summarise);
VOXMILL_GPU_REDUCE(Deviations);
VOXMILL_GPU_REDUCE(CountNotFinite);

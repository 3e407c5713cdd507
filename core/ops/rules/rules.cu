#include "backend/cuda/loops.cuh"
#include "kernels/rule_terms.hpp"

VOXMILL_GPU_REDUCE(MergeTotals);
VOXMILL_GPU_SAMPLE(Upstream<float>);
VOXMILL_GPU_SAMPLE(Upstream<Texel4>);
VOXMILL_GPU_GENERATE(InverseLaplacian);
VOXMILL_GPU_GENERATE(Continued);
VOXMILL_GPU_GENERATE(BrushStroke);

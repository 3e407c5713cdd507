#include "backend/cuda/loops.cuh"
#include "live/rules.hpp"

VOXMILL_GPU_GENERATE(live::Arrows);
VOXMILL_GPU_GENERATE(live::Clear);
VOXMILL_GPU_GENERATE(live::Difference);
VOXMILL_GPU_GENERATE(live::Magnitude);
VOXMILL_GPU_REDUCE(live::Deviations);
VOXMILL_GPU_SAMPLE(live::Probe);
VOXMILL_GPU_SAMPLE(live::Project);
VOXMILL_GPU_SAMPLE(live::Shade);

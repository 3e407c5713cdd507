#include "backend/cuda/loops.cuh"
#include "kernels/readouts.hpp"
#include "shaders/arrows.hpp"
#include "shaders/projection.hpp"
#include "shaders/shading.hpp"

VOXMILL_GPU_GENERATE(shaders::Arrows);
VOXMILL_GPU_GENERATE(shaders::Clear);
VOXMILL_GPU_GENERATE(Difference);
VOXMILL_GPU_GENERATE(Magnitude);
VOXMILL_GPU_SAMPLE(shaders::Probe);
VOXMILL_GPU_SAMPLE(shaders::Project);
VOXMILL_GPU_SAMPLE(shaders::Shade);

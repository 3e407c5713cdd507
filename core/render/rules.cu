#include "backend/cuda/loops.cuh"
#include "kernels/readouts.hpp"
#include "shaders/arrows.hpp"
#include "shaders/march.hpp"
#include "shaders/projection.hpp"

VOXMILL_GPU_GENERATE(shaders::Difference);
VOXMILL_GPU_GENERATE(Magnitude);
VOXMILL_GPU_GENERATE(shaders::Probe);
VOXMILL_GPU_FOR_EACH(shaders::FindBrickRanges);

VOXMILL_GPU_GENERATE(shaders::Obstruction);
VOXMILL_GPU_GENERATE(shaders::Halved);
VOXMILL_GPU_GENERATE(shaders::Illuminate);
VOXMILL_GPU_FOR_EACH(shaders::SampleVectors);
VOXMILL_GPU_FOR_EACH(shaders::TraceStreamlines);

VOXMILL_GPU_FOR_EACH(shaders::DrawRings);
VOXMILL_GPU_FOR_EACH(shaders::EachPixel<shaders::Clear>);
VOXMILL_GPU_FOR_EACH(shaders::EachPixel<shaders::Project>);
VOXMILL_GPU_FOR_EACH(shaders::EachPixel<shaders::ProjectLabels>);
VOXMILL_GPU_FOR_EACH(shaders::EachPixel<shaders::Arrows>);
VOXMILL_GPU_FOR_EACH(shaders::EachPixel<shaders::Streaks>);
VOXMILL_GPU_FOR_EACH(shaders::EachPixel<shaders::March>);

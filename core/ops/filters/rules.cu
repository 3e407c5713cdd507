#include "backend/cuda/loops.cuh"
#include "kernels/arithmetic.hpp"
#include "kernels/fourier.hpp"
#include "kernels/resampling.hpp"
#include "kernels/variational.hpp"

VOXMILL_GPU_GENERATE(Combine);
VOXMILL_GPU_REDUCE(CountZeros);
VOXMILL_GPU_GENERATE(Hypotenuse);

VOXMILL_GPU_GENERATE(AsComplex);
VOXMILL_GPU_GENERATE(Transpose);
VOXMILL_GPU_GENERATE(FourierPass);
VOXMILL_GPU_GENERATE(Modulate);
VOXMILL_GPU_GENERATE(Taper);
VOXMILL_GPU_GENERATE(CentredPower);
VOXMILL_GPU_GENERATE(ButterworthBand);

VOXMILL_GPU_GENERATE(Interpolate);

VOXMILL_GPU_GENERATE(AtSites<DualAscent>);
VOXMILL_GPU_GENERATE(AtSites<PrimalDescent>);
VOXMILL_GPU_REDUCE(SquaredSteps);
VOXMILL_GPU_GENERATE(AtSites<CentralGradient>);
VOXMILL_GPU_GENERATE(AtSites<FlowStep>);

#include "backend/cuda/loops.cuh"
#include "kernels/arithmetic.hpp"
#include "kernels/fourier.hpp"
#include "kernels/resampling.hpp"
#include "kernels/variational.hpp"

VOXMILL_GPU_GENERATE(Combine<Operator::add, float>);
VOXMILL_GPU_GENERATE(Combine<Operator::add, ConstField>);
VOXMILL_GPU_GENERATE(Combine<Operator::subtract, float>);
VOXMILL_GPU_GENERATE(Combine<Operator::subtract, ConstField>);
VOXMILL_GPU_GENERATE(Combine<Operator::multiply, float>);
VOXMILL_GPU_GENERATE(Combine<Operator::multiply, ConstField>);
VOXMILL_GPU_GENERATE(Combine<Operator::divide, float>);
VOXMILL_GPU_GENERATE(Combine<Operator::divide, ConstField>);
VOXMILL_GPU_GENERATE(Combine<Operator::at_least, float>);
VOXMILL_GPU_GENERATE(Combine<Operator::at_least, ConstField>);
VOXMILL_GPU_GENERATE(Combine<Operator::at_most, float>);
VOXMILL_GPU_GENERATE(Combine<Operator::at_most, ConstField>);
VOXMILL_GPU_REDUCE(CountZeros);

VOXMILL_GPU_GENERATE(Taper);
VOXMILL_GPU_GENERATE(CentredPower);
VOXMILL_GPU_GENERATE(ButterworthBand);

VOXMILL_GPU_GENERATE(Interpolate<1>);
VOXMILL_GPU_GENERATE(Interpolate<2>);
VOXMILL_GPU_GENERATE(Interpolate<4>);
VOXMILL_GPU_GENERATE(InterpolateWarped<1>);
VOXMILL_GPU_GENERATE(InterpolateWarped<2>);
VOXMILL_GPU_GENERATE(InterpolateWarped<4>);

VOXMILL_GPU_STENCIL(FirstDual);
VOXMILL_GPU_STENCIL(TotalVariationStep);
VOXMILL_GPU_REDUCE(SquaredSteps);
VOXMILL_GPU_STENCIL(CentralGradient);
VOXMILL_GPU_STENCIL(FlowStep);

#include "backend/cuda/loops.cuh"
#include "kernels/basins.hpp"
#include "kernels/brush.hpp"
#include "kernels/cubes.hpp"
#include "kernels/distance.hpp"
#include "kernels/levels.hpp"
#include "kernels/shells.hpp"
#include "kernels/spots.hpp"

// Also those of the measurements, and of the filters that measure first.

VOXMILL_GPU_REDUCE(FindRange);
VOXMILL_GPU_REDUCE(SplitAt);
VOXMILL_GPU_COUNT_BINS(EvenBin);
VOXMILL_GPU_COUNT_BINS(KeyDigit);
VOXMILL_GPU_GENERATE(Above);
VOXMILL_GPU_GENERATE(Relevelled);
VOXMILL_GPU_FOR_EACH(SumSquares);

VOXMILL_GPU_FOR_EACH(SumGroups<Bits>);
VOXMILL_GPU_FOR_EACH(SumGroups<WideBits>);
VOXMILL_GPU_FOR_EACH(SpreadGroups<Bits>);
VOXMILL_GPU_FOR_EACH(SpreadGroups<WideBits>);
VOXMILL_GPU_FOR_EACH(PackMask);
VOXMILL_GPU_FOR_EACH(CountRuns);
VOXMILL_GPU_FOR_EACH(PlantRuns);
VOXMILL_GPU_FOR_EACH(JoinRuns);
VOXMILL_GPU_FOR_EACH(FindRoots);
VOXMILL_GPU_FOR_EACH(WeighRuns);
VOXMILL_GPU_FOR_EACH(ChooseRoots);
VOXMILL_GPU_FOR_EACH(NumberRuns);
VOXMILL_GPU_FOR_EACH(PaintRuns);

VOXMILL_GPU_FOR_EACH(FindZeros);
VOXMILL_GPU_GENERATE(SquaresAlongRows);
VOXMILL_GPU_FOR_EACH(SpreadSquares);

VOXMILL_GPU_FOR_EACH(EachVoxel<Climb>);
VOXMILL_GPU_FOR_EACH(ReachPeaks);
VOXMILL_GPU_FOR_EACH(EachVoxel<FindPasses>);
VOXMILL_GPU_FOR_EACH(MergeBasins);
VOXMILL_GPU_FOR_EACH(MarkPeaks);
VOXMILL_GPU_GENERATE(PaintBasins);

VOXMILL_GPU_GENERATE(PaintSegment);
VOXMILL_GPU_FOR_EACH(CountCubes);
VOXMILL_GPU_FOR_EACH(EmitCubes);

VOXMILL_GPU_FOR_EACH(TallyObjects);
VOXMILL_GPU_FOR_EACH(TakeObjects);
VOXMILL_GPU_FOR_EACH(EachVoxel<FindSpots>);
VOXMILL_GPU_FOR_EACH(FitSpots);

VOXMILL_GPU_FOR_EACH(SumShells);
VOXMILL_GPU_GENERATE(ShellGain);
VOXMILL_GPU_GENERATE(MaskedSum);

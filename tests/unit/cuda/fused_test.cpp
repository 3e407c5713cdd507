#include <gmock/gmock.h>

#include "backend/convolver.hpp"
#include "backend/cuda/fused/passes.hpp"
#include "backend/cuda/fused/plan.hpp"
#include "backend/cuda/jit/compiler.hpp"
#include "kernels/fft/general.hpp"
#include "reference/convolution.hpp"
#include "reference/deconvolution.hpp"
#include "support/files.hpp"
#include "support/on_device.hpp"

namespace voxmill::internal::testing {
namespace {

using namespace fused;
using fused::Pass;
using fused::Plan;
using reference::Int3;
using reference::random_grid;

// Runs a GPU block's phases on the CPU, with NaN wherever nothing was written.
struct EmulatedBlock {
  int threads;
  unsigned blocks;
  unsigned number;
  std::vector<Complex> cells;

  Complex* tile() { return cells.data(); }
  unsigned index() const { return number; }
  unsigned count() const { return blocks; }
  template <class Body>
  void phase(const Body& body) const {
    for (int thread = 0; thread < threads; ++thread) body(thread);
  }
};

constexpr GpuLimits turing{75, Bytes(64 << 10), Bytes(64 << 10), 65536, 1024};
constexpr GpuLimits ada{89, Bytes(99 << 10), Bytes(100 << 10), 65536, 1536};
constexpr GpuLimits hopper{90, Bytes(227 << 10), Bytes(228 << 10), 65536, 2048};

template <class Arguments, class Kernel>
void emulate(int threads, int lines, Index elements, const Arguments& arguments,
             const Kernel& kernel) {
  const unsigned blocks = blocks_for(arguments, lines);
  for (unsigned number = 0; number < blocks; ++number) {
    EmulatedBlock block{threads, blocks, number, std::vector<Complex>(2 * elements, {NAN, NAN})};
    kernel(block);
  }
}

// The kernels of one axis, as they would be compiled for its tile.
template <TileShape shape, bool mapped, int width = 0>
struct Compiled {
  static constexpr Index length = shape.length();

  template <class Arguments>
  static void run(Arguments pass, Ways ways, const UpdateLink& link) {
    const std::vector<TwiddlePair> twiddles = twiddles_for(shape);
    pass.twiddles = twiddles.data();
    emulate(shape.threads(), shape.lines, shape.elements(), pass, [&](EmulatedBlock& block) {
      if constexpr (std::is_same_v<Arguments, RowPass>) {
        if (!ways.inverse) return forward_rows<shape, mapped>(block, pass);
        if (!ways.forward) return inverse_rows<shape, false>(block, pass);
        link_rows<shape, mapped, Index{width} * shape.first / length>(block, pass, link);
      } else {
        if (!ways.inverse) return forward_columns<shape, mapped>(block, pass);
        if (!ways.forward) return inverse_columns<shape, false>(block, pass);
        if (pass.planes > 0) return filter_columns<shape, mapped, true>(block, pass);
        filter_columns<shape, mapped>(block, pass);
      }
    });
  }
};

template <Index Length>
struct General {
  static constexpr Index length = Length;

  template <class Arguments>
  static void run(const Arguments& pass, Ways ways, const UpdateLink& link) {
    constexpr bool rows = std::is_same_v<Arguments, RowPass>;
    GeneralShape shape =
        general_shape_for(rows ? Pass::link_rows : Pass::filter_by_planes, length, turing)
            .value_or(GeneralShape{});
    const std::vector<Complex> roots = roots_for(length);
    const std::vector<int> places = places_for(shape);
    shape.roots = roots.data();
    shape.places = places.data();
    emulate(shape.threads, shape.lines(), shape.elements, pass, [&](EmulatedBlock& block) {
      if constexpr (rows) {
        general_rows(block, shape, pass, ways, link);
      } else {
        general_columns(block, shape, pass, ways);
      }
    });
  }
};

template <class Axis, class Arguments>
void run_along(Arguments pass, const PaddedAxis& axis, Ways ways, const UpdateLink& link = {}) {
  const std::vector<int> sources = sources_for(axis);
  pass.sources = sources.data();
  if constexpr (std::is_same_v<Arguments, ColumnPass>)
    pass.loaded = pass.kept = static_cast<int>(axis.length);
  Axis::run(pass, ways, link);
}

// Convolves with the kernel, multiplies by the image in a link, and convolves again: first with
// its whole spectrum, and then with that of its planes.
template <class Z, class Y, class X>
void expect_a_right_chain(Int3 size, Boundary boundary, const std::string& boundary_name) {
  constexpr Ways forward{true, false};
  constexpr Ways inverse{false, true};
  constexpr Ways both{true, true};
  const Grid image = random_grid(size, 1);
  const Grid kernel = random_grid({3, 3, 3}, 2);
  const ConvolutionGrid grid{{Z::length, Y::length, X::length},
                             boundary,
                             boundary == Boundary::zero ? Extent() : Extent(2, 2, 2)};
  const Index stride = round_up(grid.spectrum_extent().x, row_alignment);
  std::vector<Complex> cells(grid.size.rows() * stride, {NAN, NAN});
  std::vector<Complex> spectrum = cells;
  const FieldOf<Complex> work{cells.data(), grid.spectrum_extent(), stride, stride * grid.size.y};
  const auto field_of = [](std::vector<float>& values, Int3 n) {
    return Field{values.data(), {n[0], n[1], n[2]}, n[2], n[1] * n[2]};
  };

  std::vector<float> taps(kernel.values.begin(), kernel.values.end());
  auto padding = grid.zero_padded().padding({3, 3, 3});
  run_along<X>(RowPass{field_of(taps, kernel.size), work}, padding.x, forward);
  run_along<Y>(along_y(work, 3), padding.y, forward);
  std::vector<Complex> planes = cells;
  run_along<Z>(along_z(work, spectrum.data()), padding.z, forward);

  std::vector<float> values(image.values.begin(), image.values.end());
  const Field data = field_of(values, size);
  padding = grid.padding(data.extent);
  const auto filter = [&](bool by_planes) {
    ColumnPass along = along_z(work, by_planes ? planes.data() : spectrum.data());
    along.scale.re = along.scale.im = 1 / static_cast<float>(grid.size.count());
    along.planes = by_planes ? 3 : 0;
    run_along<Y>(along_y(work, size[0]), padding.y, forward);
    run_along<Z>(along, padding.z, both);
    run_along<Y>(along_y(work, size[0]), padding.y, inverse);
  };
  run_along<X>(RowPass{data, work}, padding.x, forward);
  filter(false);
  run_along<X>(RowPass{data, work}, padding.x, both, UpdateLink{data, 0});
  filter(true);
  run_along<X>(RowPass{data, work}, padding.x, inverse);

  // The spectrum was not shifted, so the kernel's centre is its first voxel.
  const Grid centred = reference::tabulate(
      {5, 5, 5}, [&](Int3 p) { return kernel.extended({p[0] - 2, p[1] - 2, p[2] - 2}, "zero"); });
  const Grid once = reference::convolve(image, centred, boundary_name);
  const Grid twice = reference::convolve(
      reference::tabulate(size, [&](Int3 p) { return std::max(1 + once[p], 0.0) * image[p]; }),
      centred, boundary_name);
  Grid found(size);
  found.values.assign(values.begin(), values.end());
  EXPECT_LE(reference::relative_l2({found}, {twice}), 1e-6);
}

TEST(FusedKernelsOnTheCpu, TwoStagesWithZeroEdges) {
  expect_a_right_chain<Compiled<TileShape{7, 1, 1, 16, 1, false}, false>,
                       Compiled<TileShape{4, 1, 3, 8, 2, false}, false>,
                       Compiled<TileShape{6, 1, 4, 3, 5, true}, false, 21>>({5, 9, 21},
                                                                            Boundary::zero, "zero");
}

TEST(FusedKernelsOnTheCpu, ThreeStagesWithMappedEdges) {
  expect_a_right_chain<Compiled<TileShape{3, 2, 2, 16, 3, false}, true>,
                       Compiled<TileShape{2, 3, 4, 4, 7, false}, true>,
                       Compiled<TileShape{5, 3, 3, 2, 8, true}, true, 37>>(
      {7, 17, 37}, Boundary::mirror, "mirror");
}

TEST(FusedKernelsOnTheCpu, LengthsThatAreKnownOnlyAtRunTime) {
  expect_a_right_chain<General<7>, General<60>, General<45>>({5, 57, 41}, Boundary::zero, "zero");
  expect_a_right_chain<General<20>, General<9>, General<294>>({15, 5, 289}, Boundary::mirror,
                                                              "mirror");
}

constexpr std::array all_passes{Pass::forward_rows,    Pass::inverse_rows,    Pass::link_rows,
                                Pass::heavy_link_rows, Pass::forward_columns, Pass::inverse_columns,
                                Pass::filter_columns,  Pass::filter_by_planes};

TEST(FusedPlans, CoverEveryFastLengthTo4096WithinEachCardsLimits) {
  for (const GpuLimits& card : {turing, ada, hopper}) {
    for (Index length = 1; length <= 4096; ++length) {
      if (!is_fast_length(length)) continue;
      for (const Pass pass : all_passes) {
        const std::optional<Plan> found = plan_for(pass, length, card);
        // A smaller card may leave its longest columns to cuFFT.
        // Two tiles need twice the room.
        const Index longest = card.architecture < 90 ? 1500 : 4096;
        EXPECT_TRUE(found || length > longest / (pass == Pass::filter_by_planes ? 2 : 1))
            << length << " on sm_" << card.architecture;
        if (!found) continue;
        EXPECT_EQ(found->shape.length(), length);
        EXPECT_LE(found->shape.threads(), 1024);
        EXPECT_LE(found->shape.threads() * found->blocks_per_multiprocessor,
                  card.threads_per_multiprocessor);
        EXPECT_LE(found->shared_memory().count(), card.shared_per_block.count());
        EXPECT_LE(found->shared_memory().count() * found->blocks_per_multiprocessor,
                  card.shared_per_multiprocessor.count());
      }
    }
  }
}

std::string small_source(Pass pass, bool mapped = false, std::string_view link = "") {
  return kernel_source(pass, plan_for(pass, 12, turing).value_or(Plan{}), mapped, {link, 11});
}

TEST(FusedCompiler, CompilesEveryPassAndEveryLink) {
  const auto elf = ::testing::StartsWith("\177ELF");
  for (const Pass pass : all_passes) {
    if (pass == Pass::link_rows || pass == Pass::heavy_link_rows) continue;
    EXPECT_THAT(jit::compile(small_source(pass, true), turing.architecture), elf);
  }
  unrolled<std::variant_size_v<Link>>([&](auto i) {
    EXPECT_THAT(jit::compile(small_source(Pass::link_rows, i % 2 == 0,
                                          std::variant_alternative_t<i, Link>::name),
                             120),
                elf);
  });
}

struct LongAxis {
  int axis;
  Index length;
  int shared_kib;  // 0 for all that the card has
};

class FusedOnTheGpu : public DeviceTest, public ::testing::WithParamInterface<LongAxis> {
 protected:
  void SetUp() override {
    const int kib = GetParam().shared_kib;
    open("cuda_compiled",
         {.shared_memory_limit = kib > 0 ? std::optional(Bytes(1024) * kib) : std::nullopt});
  }
};

TEST_P(FusedOnTheGpu, MatchesFloat64) {
  Int3 size{6, 6, 6};
  size.at(GetParam().axis) = GetParam().length;
  const Grid image = random_grid(size, 1);
  const Grid psf = random_grid({3, 4, 5}, 2);
  const Grid blurred = run("convolve", image, {{"kernel", volume_of({psf})}, {"boundary", "wrap"}});
  EXPECT_LE(reference::relative_l2({blurred}, {reference::convolve(image, psf, "wrap")}), 2e-6);
  // Only the x passes differ with the links.
  if (GetParam().axis != 2) return;
  const Grid restored = run("deconvolve", image,
                            {{"psf", volume_of({psf})}, {"iterations", "3"}, {"boundary", "wrap"}});
  EXPECT_LE(reference::relative_l2({restored},
                                   {reference::deconvolve(image, psf, {"accelerated", "wrap", 3})}),
            2e-6);
}

std::vector<LongAxis> long_axes() {
  std::vector<LongAxis> cases;
  for (int axis = 0; axis < 3; ++axis) {
    for (const Index length : {243, 512, 1031, 2401, 4096}) cases.push_back({axis, length, 0});
    // As on Turing, and then too little for any tile, which leaves the work to cuFFT.
    cases.push_back({axis, 1000, 64});
    cases.push_back({axis, 1000, 4});
  }
  return cases;
}

INSTANTIATE_TEST_SUITE_P(, FusedOnTheGpu, ::testing::ValuesIn(long_axes()), [](const auto& test) {
  return fmt::format("{}{}_{}KiB", "zyx"[test.param.axis], test.param.length,
                     test.param.shared_kib);
});

}  // namespace
}  // namespace voxmill::internal::testing

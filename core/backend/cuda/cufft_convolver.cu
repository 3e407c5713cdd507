#include "backend/cuda/block_sums.cuh"
#include "backend/cuda/cufft_convolver.hpp"
#include "backend/cuda/cufft_plan.hpp"
#include "backend/cuda/link_totals.hpp"
#include "backend/cuda/loops.cuh"

namespace voxmill::internal::backend::cuda {
namespace {

// The padding in the part of the grid that starts at `corner`.
struct Pad {
  static constexpr int batch = 1;

  ConstField data;
  PerAxis<PaddedAxis> padding;
  Point corner;

  VOXMILL_SHARED float operator()(Point p) const {
    const Point from{padding.z.source(corner.z + p.z), padding.y.source(corner.y + p.y),
                     padding.x.source(corner.x + p.x)};
    return from.z == outside || from.y == outside || from.x == outside ? 0 : data[from];
  }
};

struct Read {
  ConstField field;

  VOXMILL_SHARED float operator()(Point p) const { return field[p]; }
};

// Spectra share one layout, so they multiply as flat arrays.
__global__ void multiply_kernel(Complex* data, const Complex* __restrict__ kernel, Index count,
                                Complex scale) {
  const Index first = Index{blockIdx.x} * blockDim.x * 2 + threadIdx.x;
  const Index second = first + blockDim.x;
  if (first >= count) return;
  const auto product = [&](Index i) {
    return data[i] * Complex{kernel[i].re * scale.re, kernel[i].im * scale.im};
  };
  const bool both = second < count;
  const Complex products[2] = {product(first), product(both ? second : first)};
  data[first] = products[0];
  if (both) data[second] = products[1];
}

template <class AnyLink>
struct Fetch {
  using Inputs = decltype(AnyLink{}.fetch(Point{}));
  struct Fetched {
    Inputs inputs;
    float convolved;
  };

  const AnyLink& link;
  const Field& result;

  __device__ Fetched operator()(Point p) const { return {link.fetch(p), result[p]}; }
};

template <class AnyLink>
__global__ void __launch_bounds__(tile_threads)
    link_kernel(Tiling tiling, Field result, AnyLink link, LinkSums* totals) {
  LinkSumsOf<float> sums;
  visit_tile(tiling.corner(blockIdx.x), result.extent, Fetch<AnyLink>{link, result},
             [&](Point p, const auto& fetched) {
               result[p] = link.apply(p, fetched.inputs, fetched.convolved, sums);
             });
  if constexpr (AnyLink::sums) add_block_sums(sums, totals);
}

// A field that has the grid's own extent and pitch is transformed where it lies. Anything else goes
// through a padded copy.
class CufftConvolver final : public Convolver {
 public:
  CufftConvolver(CudaDevice& device, const ConvolutionGrid& grid)
      : Convolver(grid),
        device_(device),
        padded_(device.allocate(grid.size)),
        work_(make_spectrum()),
        forward_(CUFFT_R2C, grid.size, padded_.field().row_stride, work_.field().row_stride,
                 device.stream()),
        inverse_(CUFFT_C2R, grid.size, padded_.field().row_stride, work_.field().row_stride,
                 device.stream()),
        totals_(device) {
    const Bytes size = std::max({forward_.work_size(), inverse_.work_size(), Bytes(1)});
    fft_area_ = device.allocate<std::byte>({1, 1, size.count()}, Bytes(256));
    forward_.set_work_area(fft_area_.field().data);
    inverse_.set_work_area(fft_area_.field().data);
  }

  Spectrum make_spectrum() override {
    return {device_.allocate<Complex>(grid().spectrum_extent(), bytes_of<Complex>)};
  }

  void transform(ConstField input, const Spectrum& spectrum) override {
    forward_.forward(on_grid(input, grid().zero_padded()), spectrum.field().data);
  }

  void load(ConstField input) override { loaded_ = input; }

  void filter(const Spectrum& kernel, Direction direction, Extent output) override {
    forward_.forward(on_grid(loaded_, grid()), work_.field().data);
    const float scale = 1 / static_cast<float>(grid().size.count());
    const Index count = work_.extent().count();
    multiply_kernel<<<static_cast<unsigned>(divide_up(count, Index{2} * tile_threads)),
                      tile_threads, 0, device_.stream()>>>(
        work_.field().data, kernel.field().data, count,
        {scale, direction == Direction::adjoint ? -scale : scale});
    check(cudaGetLastError(), "multiplying spectra");
    result_ = padded_.field().crop({{}, output});
  }

  void relink(const Link& link) override {
    inverse_.inverse(work_.field().data, result_.data);
    std::visit([&]<class AnyLink>(const AnyLink& any) { run_link(any); }, link);
    loaded_ = result_;
  }

  void store(Field output) override {
    const bool direct = has_grid_layout(output);
    inverse_.inverse(work_.field().data, direct ? output.data : result_.data);
    if (!direct) cuda::generate(device_, output, Read{result_});
  }

  LinkSums sums() override { return totals_.latest(); }

 private:
  template <class AnyLink>
  void run_link(const AnyLink& link) {
    totals_.collect(AnyLink::sums, [&](LinkSums* totals) {
      const Tiling tiling = tiling_for<Fetch<AnyLink>>(result_.extent);
      link_kernel<<<tiling.blocks, tile_threads, 0, device_.stream()>>>(tiling, result_, link,
                                                                        totals);
      check(cudaGetLastError(), "starting a kernel");
    });
  }

  bool has_grid_layout(ConstField field) const {
    const Field padded = padded_;
    return field.extent == padded.extent && field.row_stride == padded.row_stride &&
           field.plane_stride == padded.plane_stride &&
           reinterpret_cast<std::uintptr_t>(field.data) % alignof(Complex) == 0;
  }

  const float* on_grid(ConstField data, const ConvolutionGrid& layout) {
    if (has_grid_layout(data)) return data.data;
    const Field padded = padded_;
    if (data.data != padded.data)
      cuda::generate(device_, padded.crop({{}, data.extent}), Read{data});
    // The padding is three slabs: behind the data, below it, and beside it.
    Box slab{{}, padded.extent};
    for (int axis = 0; axis < 3; ++axis) {
      slab.corner[axis] = data.extent[axis];
      slab.extent[axis] = padded.extent[axis] - data.extent[axis];
      if (slab.extent[axis] > 0)
        cuda::generate(device_, padded.crop(slab),
                       Pad{data, layout.padding(data.extent), slab.corner});
      slab.corner[axis] = 0;
      slab.extent[axis] = data.extent[axis];
    }
    return padded.data;
  }

  CudaDevice& device_;
  Buffer padded_;
  Spectrum work_;
  CufftPlan forward_;
  CufftPlan inverse_;
  LinkTotals totals_;
  PitchedBuffer<std::byte> fft_area_;
  ConstField loaded_;
  Field result_;
};

}  // namespace

std::unique_ptr<Convolver> make_cufft_convolver(CudaDevice& device, const ConvolutionGrid& grid) {
  return std::make_unique<CufftConvolver>(device, grid);
}

}  // namespace voxmill::internal::backend::cuda

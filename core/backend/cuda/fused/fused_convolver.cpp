#include "backend/cuda/fused/fused_convolver.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "backend/cuda/fused/passes.hpp"
#include "backend/cuda/jit/compiler.hpp"
#include "backend/cuda/link_totals.hpp"

// Five passes over memory: x, y, then z with the multiplication and back, then y, x. Each applies
// the boundary rule of its own axis as it reads, so rows and planes that are only padding are never
// touched. A link joins the last pass of one convolution to the first of the next.

namespace voxmill::internal::backend::fused {
namespace {

using cuda::check;

struct Role {
  Pass pass;
  int axis;
};

enum Step : std::size_t {
  forward_x,
  forward_y,
  forward_z,
  filter_z,
  inverse_y,
  inverse_x,
  link_x,
  heavy_link_x
};

constexpr std::array<Role, 8> roles{{{Pass::forward_rows, 2},
                                     {Pass::forward_columns, 1},
                                     {Pass::forward_columns, 0},
                                     {Pass::filter_columns, 0},
                                     {Pass::inverse_columns, 1},
                                     {Pass::inverse_rows, 2},
                                     {Pass::link_rows, 2},
                                     {Pass::heavy_link_rows, 2}}};

using Plans = std::array<Plan, roles.size()>;

// Only a pass that reads positions needs a table of where its padding comes from.
bool is_mapped(std::size_t step, const ConvolutionGrid& grid) {
  return grid.margin[roles.at(step).axis] > 0 && step != inverse_x && step != inverse_y;
}

std::string source_of(std::size_t step, const Plans& plans, const ConvolutionGrid& grid,
                      const LinkUse& link = {}) {
  return kernel_source(roles.at(step).pass, plans.at(step), is_mapped(step, grid), link);
}

Step step_of(const SourceLink& link) { return link.is_heavy ? heavy_link_x : link_x; }

template <class AnyLink>
SourceLink named(const AnyLink& link) {
  return {link.name, "", sizeof(link.fetch({})) > sizeof(float)};
}

class FusedConvolver final : public Convolver {
 public:
  FusedConvolver(cuda::CudaDevice& device, const ConvolutionGrid& grid, const Plans& plans)
      : Convolver(grid), device_(device), plans_(plans), totals_(device) {
    for (std::size_t step = 0; step < link_x; ++step)
      kernels_.at(step) = device.kernels().request(source_of(step, plans, grid));
    work_ = make_spectrum();
    std::vector<TwiddlePair> twiddles;
    for (std::size_t step = 0; step < roles.size(); ++step) {
      twiddle_starts_.at(step) = std::ssize(twiddles);
      for (const TwiddlePair& pair : twiddles_for(plans.at(step).shape)) twiddles.push_back(pair);
    }
    twiddles_ = device.allocate<TwiddlePair>({1, 1, std::ssize(twiddles) + 1});
    send(twiddles, twiddles_.field().data);
    sources_ = device.allocate<int>({1, 3, std::max({grid.size.z, grid.size.y, grid.size.x})});
  }

  void expect(const Link& link, Extent result) override {
    std::visit([&](const auto& any) { link_kernel(named(any), result); }, link);
  }

  std::shared_ptr<jit::Kernel> compile(const SourceLink& link, Extent result) override {
    return device_.kernels().request(
        source_of(step_of(link), plans_, grid(), {link.name, result.x, link.definition}));
  }

  Spectrum make_spectrum() override {
    return device_.allocate<Complex>(grid().spectrum_extent(), bytes_of<Complex> * row_alignment);
  }

  void transform(ConstField input, const Spectrum& spectrum) override {
    load_padded(input, grid().zero_padded());
    run_columns(forward_y, along_y(work_, extent_.z));
    run_columns(forward_z, along_z(work_, spectrum.field().data));
  }

  void load(ConstField input) override { load_padded(input, grid()); }

  void filter(const Spectrum& kernel, Direction direction, Extent output) override {
    run_columns(forward_y, along_y(work_, extent_.z));
    ColumnPass pass = along_z(work_, kernel.field().data);
    const float scale = 1 / static_cast<float>(grid().size.count());
    pass.scale = {scale, direction == Direction::adjoint ? -scale : scale};
    run_columns(filter_z, pass, output.z);
    run_columns(inverse_y, along_y(work_, output.z), output.y);
    extent_ = output;
  }

  void relink(const Link& link) override {
    std::visit(
        [&](auto any) {
          totals_.collect(any.sums, [&](LinkSums* totals) {
            run_link(named(any), link_kernel(named(any), extent_), &any, totals);
          });
        },
        link);
  }

  void relink_by(const SourceLink& link, jit::Kernel& kernel, void* members) override {
    run_link(link, kernel, members, nullptr);
  }

  void store(Field output) override {
    launch(inverse_x, RowPass{.data = output, .work = work_, .not_finite = &device_.alarm()});
  }

  bool raises_alarm() const override { return true; }

  LinkSums sums() override { return totals_.latest(); }

 private:
  // A copy from pageable memory has left the vector by the time it returns.
  template <class T>
  void send(const std::vector<T>& values, T* target) {
    check(cudaMemcpyAsync(target, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice,
                          device_.stream()),
          "copying");
  }

  void set_padding(const ConvolutionGrid& layout) {
    if (padded_ == std::pair(extent_, layout)) return;
    for (int axis = 0; axis < 3; ++axis) {
      if (grid().margin[axis] > 0)
        send(sources_for(layout.padding(extent_)[axis]), sources_.field().row(0, axis));
    }
    padded_ = {extent_, layout};
  }

  void load_padded(ConstField input, const ConvolutionGrid& layout) {
    extent_ = input.extent;
    set_padding(layout);
    const Field data{const_cast<float*>(input.data), input.extent, input.row_stride,
                     input.plane_stride};
    launch(forward_x, RowPass{.data = data, .work = work_});
  }

  void run_columns(Step step, ColumnPass pass, Index kept = 0) {
    pass.loaded = static_cast<int>(extent_[roles.at(step).axis]);
    pass.kept = static_cast<int>(kept);
    launch(step, pass);
  }

  jit::Kernel& link_kernel(const SourceLink& link, Extent result) {
    std::shared_ptr<jit::Kernel>& kernel = link_kernels_[{link.name, result.x}];
    if (!kernel) kernel = compile(link, result);
    return *kernel;
  }

  void run_link(const SourceLink& link, jit::Kernel& kernel, void* members, LinkSums* totals) {
    set_padding(grid());
    launch(step_of(link), RowPass{.data = {.extent = extent_}, .work = work_, .totals = totals},
           &kernel, members);
  }

  template <class Arguments>
  void launch(Step step, Arguments arguments, jit::Kernel* own = nullptr, void* link = nullptr) {
    const Plan& plan = plans_.at(step);
    auto* const kernel = (own ? *own : *kernels_.at(step)).loaded(plan.shared_memory());
    arguments.twiddles = twiddles_.field().data + twiddle_starts_.at(step);
    arguments.sources = sources_.field().row(0, roles.at(step).axis);
    std::array<void*, 2> parameters{&arguments, link};
    check(cudaLaunchKernel(kernel, blocks_for(arguments, plan.shape), plan.shape.threads(),
                           parameters.data(), plan.shared_memory().as_size_t(), device_.stream()),
          "starting an FFT");
  }

  cuda::CudaDevice& device_;
  Plans plans_;
  cuda::LinkTotals totals_;
  Spectrum work_;
  PitchedBuffer<TwiddlePair> twiddles_;
  std::array<Index, roles.size()> twiddle_starts_{};
  PitchedBuffer<int> sources_;                 // a row per axis
  std::pair<Extent, ConvolutionGrid> padded_;  // what the sources are for
  std::array<std::shared_ptr<jit::Kernel>, link_x> kernels_;
  std::map<std::pair<std::string_view, Index>, std::shared_ptr<jit::Kernel>> link_kernels_;
  Extent extent_;  // of what is loaded, or of the result
};

}  // namespace

std::unique_ptr<Convolver> make_convolver(cuda::CudaDevice& device, const ConvolutionGrid& grid,
                                          bool wait) {
  Plans plans;
  for (std::size_t step = 0; step < roles.size(); ++step) {
    const auto plan =
        plan_for(roles.at(step).pass, grid.size[roles.at(step).axis], device.limits());
    if (!plan) return nullptr;
    plans.at(step) = *plan;
  }
  if (!jit::why_no_compiler(device.limits().architecture).empty()) return nullptr;
  bool ready = true;
  for (std::size_t step = 0; step < link_x; ++step)
    ready &= device.kernels().prepare(source_of(step, plans, grid));
  if (!ready && !wait) return nullptr;
  return std::make_unique<FusedConvolver>(device, grid, plans);
}

}  // namespace voxmill::internal::backend::fused

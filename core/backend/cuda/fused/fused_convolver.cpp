#include "backend/cuda/fused/fused_convolver.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "backend/cuda/fused/general_kernels.hpp"
#include "backend/cuda/fused/passes.hpp"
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
  Ways ways;
};

enum Step : std::size_t {
  forward_x,
  forward_y,
  forward_z,
  filter_z,
  filter_z_by_planes,
  inverse_y,
  inverse_x,
  link_x,
  heavy_link_x
};

constexpr std::array<Role, 9> roles{{{Pass::forward_rows, 2, {true, false}},
                                     {Pass::forward_columns, 1, {true, false}},
                                     {Pass::forward_columns, 0, {true, false}},
                                     {Pass::filter_columns, 0, {true, true}},
                                     {Pass::filter_by_planes, 0, {true, true}},
                                     {Pass::inverse_columns, 1, {false, true}},
                                     {Pass::inverse_rows, 2, {false, true}},
                                     {Pass::link_rows, 2, {true, true}},
                                     {Pass::heavy_link_rows, 2, {true, true}}}};

// The two ways to take a step. They share a layout, so one can take over from the other at any
// time.
struct Kernels {
  std::optional<GeneralShape> general;
  std::optional<Plan> plan;
  const TwiddlePair* twiddles = nullptr;
  std::optional<jit::FasterKernel> compiled;
};

using Steps = std::array<Kernels, roles.size()>;

Step step_of(const SourceLink& link) { return link.is_heavy ? heavy_link_x : link_x; }

template <class AnyLink>
SourceLink named(const AnyLink& link) {
  return {link.name, "", sizeof(link.fetch({})) > sizeof(float)};
}

class FusedConvolver final : public Convolver {
 public:
  FusedConvolver(cuda::CudaDevice& device, const ConvolutionGrid& grid, Steps steps)
      : Convolver(grid), device_(device), steps_(std::move(steps)), totals_(device) {
    for (const Step step : {forward_x, forward_y, inverse_y, inverse_x}) ask_for(step);
    work_ = allocate_planes(grid.size.z);
    sources_ = device.allocate<int>({1, 3, std::max({grid.size.z, grid.size.y, grid.size.x})});
    send_tables();
  }

  void expect(const Link& link, Extent result) override {
    std::visit([&](const auto& any) { link_kernel(named(any), result); }, link);
  }

  std::shared_ptr<jit::Kernel> compile(const SourceLink& link, Extent result) override {
    return faster(step_of(link), {link.name, result.x, link.definition}).get();
  }

  Spectrum make_spectrum() override {
    ask_for(forward_z);
    ask_for(filter_z);
    return {allocate_planes(grid().size.z)};
  }

  Spectrum make_kernel_spectrum(Extent kernel, Index centre_plane) override {
    // A whole one saves a transform at each use, which is a tenth of a large convolution's time.
    const MemoryLedger& ledger = device_.ledger();
    const Bytes free = device_.free_memory();
    const Bytes room = ledger.limit ? std::min(free, *ledger.limit - ledger.in_use()) : free;
    const bool is_affordable =
        repays_compiling(grid().size) && float_volumes(grid().size, 8) < room;
    if (is_affordable || !stays_in_planes(kernel, grid().size) ||
        !steps_[filter_z_by_planes].general)
      return make_spectrum();
    ask_for(filter_z_by_planes);
    return {allocate_planes(kernel.z), centre_plane};
  }

  void transform(ConstField input, const Spectrum& spectrum) override {
    load_padded(input, grid().zero_padded());
    ColumnPass pass = along_y(work_, extent_.z);
    if (spectrum.centre_plane) pass.spectrum = spectrum.field().data;
    run_columns(forward_y, pass);
    if (!spectrum.centre_plane) run_columns(forward_z, along_z(work_, spectrum.field().data));
  }

  void load(ConstField input) override { load_padded(input, grid()); }

  void filter(const Spectrum& kernel, Direction direction, Extent output) override {
    run_columns(forward_y, along_y(work_, extent_.z));
    ColumnPass pass = along_z(work_, kernel.field().data);
    const float scale = 1 / static_cast<float>(grid().size.count());
    pass.scale = {scale, direction == Direction::adjoint ? -scale : scale};
    pass.planes = kernel.centre_plane ? static_cast<int>(kernel.extent().z) : 0;
    pass.centre_plane = static_cast<int>(kernel.centre_plane.value_or(0));
    run_columns(kernel.centre_plane ? filter_z_by_planes : filter_z, pass, output.z);
    run_columns(inverse_y, along_y(work_, output.z), output.y);
    extent_ = output;
  }

  void relink(const Link& link) override {
    std::visit(
        [&](auto any) {
          totals_.collect(any.sums, [&](LinkSums* totals) {
            launch(step_of(named(any)), link_pass(totals),
                   link_kernel(named(any), extent_).get().get(), &any, link);
          });
        },
        link);
  }

  void relink_by(const SourceLink& link, jit::Kernel& kernel, void* members) override {
    launch(step_of(link), link_pass(nullptr), &kernel, members);
  }

  void store(Field output) override {
    launch(inverse_x, RowPass{.data = output, .work = work_, .not_finite = &device_.alarm()});
  }

  bool raises_alarm() const override { return true; }

  LinkSums sums() override { return totals_.latest(); }

 private:
  PitchedBuffer<Complex> allocate_planes(Index count) {
    const Extent sides = grid().spectrum_extent();
    return device_.allocate<Complex>({count, sides.y, sides.x}, bytes_of<Complex> * row_alignment);
  }

  // Only a pass that reads positions needs a table of where its padding comes from.
  bool is_mapped(Step step) const {
    return grid().margin[roles.at(step).axis] > 0 && roles.at(step).ways.forward;
  }

  jit::FasterKernel faster(Step step, const LinkUse& link = {}) {
    const std::optional<Plan>& plan = steps_.at(step).plan;
    if (!plan) return {};
    return device_.faster_kernel(kernel_source(roles.at(step).pass, *plan, is_mapped(step), link),
                                 Patience::all);
  }

  void ask_for(Step step) {
    if (!steps_.at(step).compiled) steps_.at(step).compiled = faster(step);
  }

  jit::FasterKernel& link_kernel(const SourceLink& link, Extent result) {
    const auto [found, is_new] = link_kernels_.try_emplace({link.name, result.x});
    // Over the bus, the general kernel's whole, aligned reads are more than twice as fast.
    if (is_new && !device_.room_before_spilling)
      found->second = faster(step_of(link), {link.name, result.x});
    return found->second;
  }

  // A copy from pageable memory has left the vector by the time it returns.
  template <class T>
  void send(const std::vector<T>& values, T* target) {
    check(cudaMemcpyAsync(target, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice,
                          device_.stream()),
          "copying");
  }

  void send_tables() {
    // A step's roots, places and twiddle factors take less than four values for each position.
    const Index positions = 5 * grid().size.x + 3 * (grid().size.y + grid().size.z) + 32;
    tables_ = device_.allocate<std::byte>({1, 1, (bytes_of<Complex> * 4 * positions).count()});
    std::vector<std::byte> bytes;
    const auto add = [&]<class T>(const std::vector<T>& table) {
      const std::size_t start = bytes.size();
      const auto own = std::as_bytes(std::span(table));
      bytes.insert(bytes.end(), own.begin(), own.end());
      bytes.resize(round_up(std::ssize(bytes), 16));
      return reinterpret_cast<const T*>(tables_.field().data + start);
    };
    PerAxis<const Complex*> roots;
    for (int axis = 0; axis < 3; ++axis) roots[axis] = add(roots_for(grid().size[axis]));
    for (std::size_t step = 0; step < roles.size(); ++step) {
      Kernels& kernels = steps_.at(step);
      if (kernels.plan) kernels.twiddles = add(twiddles_for(kernels.plan->shape));
      if (!kernels.general) continue;
      kernels.general->roots = roots[roles.at(step).axis];
      kernels.general->places = add(places_for(*kernels.general));
    }
    send(bytes, tables_.field().data);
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

  RowPass link_pass(LinkSums* totals) {
    set_padding(grid());
    return {.data = {.extent = extent_},
            .work = work_,
            .totals = totals,
            .not_finite = &device_.alarm()};
  }

  // A link comes as its compiled kernel and that one's argument, or else as itself.
  template <class Arguments, class... AnyLink>
  void launch(Step step, Arguments arguments, jit::Kernel* kernel = nullptr,
              void* members = nullptr, const AnyLink&... link) {
    Kernels& kernels = steps_.at(step);
    if (kernels.compiled) kernel = kernels.compiled->get().get();
    arguments.twiddles = kernels.twiddles;
    arguments.sources = is_mapped(step) ? sources_.field().row(0, roles.at(step).axis) : nullptr;
    if (kernel != nullptr && kernels.plan) {
      const Plan& plan = *kernels.plan;
      std::array<void*, 2> parameters{&arguments, members};
      check(cudaLaunchKernel(kernel->loaded(plan.shared_memory()),
                             blocks_for(arguments, plan.shape.lines), plan.shape.threads(),
                             parameters.data(), plan.shared_memory().as_size_t(), device_.stream()),
            "starting an FFT");
    } else if (kernels.general) {
      launch_general(*kernels.general, arguments, roles.at(step).ways, device_.stream(), link...);
    }
  }

  cuda::CudaDevice& device_;
  Steps steps_;
  cuda::LinkTotals totals_;
  PitchedBuffer<Complex> work_;
  PitchedBuffer<std::byte> tables_;
  PitchedBuffer<int> sources_;                 // a row per axis
  std::pair<Extent, ConvolutionGrid> padded_;  // what the sources are for
  std::map<std::pair<std::string_view, Index>, jit::FasterKernel> link_kernels_;
  Extent extent_;  // of what is loaded, or of the result
};

}  // namespace

std::unique_ptr<Convolver> make_convolver(cuda::CudaDevice& device, const ConvolutionGrid& grid) {
  Steps steps;
  const bool compiles = device.compiles_for(grid.size);
  for (std::size_t step = 0; step < roles.size(); ++step) {
    const auto& [pass, axis, ways] = roles.at(step);
    steps.at(step).general = general_shape_for(pass, grid.size[axis], device.limits());
    if (!steps.at(step).general && step != filter_z_by_planes) return nullptr;
    if (compiles) steps.at(step).plan = plan_for(pass, grid.size[axis], device.limits());
  }
  return std::make_unique<FusedConvolver>(device, grid, std::move(steps));
}

}  // namespace voxmill::internal::backend::fused

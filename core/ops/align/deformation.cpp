#include "ops/align/deformation.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "backend/loops.hpp"
#include "kernels/deformation.hpp"

namespace voxmill::internal::ops {
namespace {

// The finest detail is this part of the volume's side unless it is given.
constexpr double usual_parts = 24;
// The prior's standard deviation at the widest scale, in finest widths. Each finer has a quarter.
constexpr double usual_shift = 0.5;
constexpr int solver_steps = 20;
constexpr double nodes_per_width = 1.5;
constexpr double widest = 1 << (PriorSpectrum::scales - 1);
// The least share of its volume that a cell keeps, and below which its samples are trusted less.
constexpr double least_volume = 0.1;
constexpr float doubtful_volume = 0.2F;

Extent stacked(Extent nodes, Index parts) { return {parts * nodes.z, nodes.y, nodes.x}; }

}  // namespace

Deformation::Plan::Plan(const Geometry& fixed, std::optional<double> smoothness)
    : nodes{fixed.shape.extent(), WorldMap::of_grid(fixed)} {
  double volume = 1;
  int axes = 0;
  for (int axis = 0; axis < 3; ++axis) {
    if (nodes.extent[axis] == 1) continue;
    volume *= static_cast<double>(nodes.extent[axis]) * nodes.spacing(axis);
    ++axes;
  }
  finest = smoothness.value_or(std::pow(volume, 1.0 / std::max(axes, 1)) / usual_parts);
  for (int axis = 0; axis < 3; ++axis) {
    const auto gaps = static_cast<double>(nodes.extent[axis] - 1);
    const double cells =
        std::min(std::ceil(gaps * nodes.spacing(axis) * nodes_per_width / finest), gaps);
    nodes.extent[axis] = std::llround(cells) + 1;
    for (WorldVector& row : nodes.to_world.rows) row.at(2 - axis) *= gaps > 0 ? gaps / cells : 1;
    // So much room keeps opposite edges nearly independent.
    const double room = std::min(2 * widest * finest / nodes.spacing(axis), 3 * cells);
    grid[axis] =
        fast_length_from(std::max<Index>(std::llround(cells + room) + 1, axis == 2 ? 2 : 1));
  }
}

Bytes Deformation::memory_for(const Geometry& fixed, std::optional<double> smoothness) {
  const Plan plan(fixed, smoothness);
  return float_volumes(plan.nodes.extent, 38) + float_volumes(plan.grid, 2);
}

Deformation::Deformation(Device& device, const Geometry& fixed, std::optional<double> smoothness)
    : device_(device),
      plan_(fixed, smoothness),
      convolver_(device.make_convolver({plan_.grid})),
      prior_(convolver_->make_spectrum()) {
  const auto buffer = [&](Index count) {
    return device.allocate(stacked(plan_.nodes.extent, count), Bytes(16));
  };
  for (Twins* twins : {&shifts_, &change_, &direction_, &residual_})
    *twins = {buffer(3), buffer(3)};
  resisted_ = buffer(3);
  stiffnesses_ = buffer(6);
  trust_ = buffer(1);
  jacobians_ = buffer(1);

  // Displacements are counted in the finest width, which keeps any unit within float32.
  PriorSpectrum spectrum{plan_.grid};
  double width = widest;
  double variance = std::pow(usual_shift, 2);
  for (float& height : spectrum.heights) {
    double area = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const double in_nodes = plan_.finest / plan_.nodes.spacing(axis);
      const auto side = static_cast<double>(plan_.grid[axis]);
      spectrum.width[axis] = static_cast<float>(2 * std::numbers::pi * widest * in_nodes / side);
      area *= std::clamp(std::sqrt(2 * std::numbers::pi) * width * in_nodes, 1.0, side);
    }
    height = static_cast<float>(variance * area);
    width /= 2;
    variance /= 16;
  }
  generate(device, prior_.field(), spectrum);
}

VectorField Deformation::parts(const Buffer& stacked) const {
  const Extent nodes = plan_.nodes.extent;
  const auto part = [&](Index k) { return stacked.field().crop({{k * nodes.z, 0, 0}, nodes}); };
  return {part(2), part(1), part(0)};
}

double Deformation::inner(const Buffer& a, const Buffer& b) const {
  return reduce(device_, a.extent(), InnerProduct{a, b}).sum;
}

void Deformation::set(const Buffer& target, const Buffer& base, double times,
                      const Buffer& other) const {
  generate(device_, target.field(), PlusMultiple{base, other, static_cast<float>(times)});
}

void Deformation::covariance(const Buffer& source, const Buffer& target) const {
  for (const auto part : {&VectorField::x, &VectorField::y, &VectorField::z})
    convolver_->convolve(parts(source).*part, prior_, Direction::forward, parts(target).*part);
}

void Deformation::reset() {
  fill(device_, shifts_.smooth, 0);
  fill(device_, shifts_.rough, 0);
  fill(device_, trust_, 1);
}

void Deformation::add_to(Look& look, const Level& level) const {
  look.nodes = parts(shifts_.smooth);
  for (int axis = 0; axis < 3; ++axis) {
    const double spacing = level.samples.spacing(axis);
    look.nodes_per_sample[axis] = static_cast<float>(spacing / plan_.nodes.spacing(axis));
    look.samples_per_length[axis] = static_cast<float>(plan_.finest / spacing);
  }
}

// From the forces in the residual, to the change.
void Deformation::solve() {
  set(residual_.rough, residual_.rough, -1, shifts_.rough);
  for (const Buffer* part :
       {&change_.smooth, &change_.rough, &direction_.smooth, &direction_.rough})
    fill(device_, *part, 0);
  double before = HUGE_VAL;
  for (int iteration = 0; iteration < solver_steps; ++iteration) {
    covariance(residual_.rough, residual_.smooth);
    const double size = inner(residual_.rough, residual_.smooth);
    if (!(size > 0)) return;
    set(direction_.smooth, residual_.smooth, size / before, direction_.smooth);
    set(direction_.rough, residual_.rough, size / before, direction_.rough);
    before = size;
    generate(device_, resisted_.field(),
             Resistance{stiffnesses_, direction_.smooth, direction_.rough});
    const double curvature = inner(direction_.smooth, resisted_);
    if (!(curvature > 0)) return;
    set(change_.smooth, change_.smooth, size / curvature, direction_.smooth);
    set(change_.rough, change_.rough, size / curvature, direction_.rough);
    set(residual_.rough, residual_.rough, -size / curvature, resisted_);
  }
}

double Deformation::least_jacobian(const Buffer& shifts) const {
  LeastJacobian rule{parts(shifts)};
  for (int axis = 0; axis < 3; ++axis)
    rule.nodes_per_length[axis] = static_cast<float>(plan_.finest / plan_.nodes.spacing(axis));
  generate(device_, jacobians_.field(), rule);
  const Summary all = summarise(device_, jacobians_);
  return all.not_finite > 0 ? -1 : all.min;
}

double Deformation::step(const Level& level, const Pulls& pulls) {
  GatherPulls gather{pulls, {}, {}, 1, trust_, residual_.rough, stiffnesses_};
  for (int axis = 0; axis < 3; ++axis) {
    const double spacing = level.samples.spacing(axis);
    gather.samples_per_node[axis] = static_cast<float>(plan_.nodes.spacing(axis) / spacing);
    gather.samples_per_length[axis] = static_cast<float>(plan_.finest / spacing);
    // Blurred samples share their noise.
    gather.weight /= static_cast<float>(
        std::max(2 * std::sqrt(std::numbers::pi) * level.samples.blur[axis], 1.0));
  }
  for_each(device_, plan_.nodes.extent.count(), gather);
  solve();
  const Buffer& tried = resisted_;
  for (int halvings = 0; halvings < 6; ++halvings) {
    const double share = std::ldexp(1, -halvings);
    set(tried, shifts_.smooth, share, change_.smooth);
    const double least = least_jacobian(tried);
    if (halvings == 0 && least < doubtful_volume)
      generate(device_, trust_.field(), DistrustFolds{trust_, jacobians_, doubtful_volume});
    if (least < least_volume) continue;
    std::swap(shifts_.smooth, resisted_);
    set(shifts_.rough, shifts_.rough, share, change_.rough);
    break;
  }
  const auto count = static_cast<double>(plan_.nodes.extent.count());
  return std::sqrt(inner(change_.smooth, change_.smooth) / count) * plan_.finest / level.size;
}

Warp Deformation::followed_by(const WorldMap& map) const {
  const Scale& nodes = plan_.nodes;
  const auto field = std::make_shared<Volume>(Geometry{Shape::of(nodes.extent, 3)}, DType::float32);
  const VectorField own = parts(shifts_.smooth);
  for (Index c = 0; const Field& part : {own.x, own.y, own.z})
    device_.download(part, field->view(0, c++));
  const std::span<float> values = field->floats();
  const Index count = nodes.extent.count();
  const WorldVector scale{plan_.finest / nodes.spacing(2), plan_.finest / nodes.spacing(1),
                          plan_.finest / nodes.spacing(0)};
  for (Index i = 0; i < count; ++i) {
    const auto [rows, x] = std::div(i, nodes.extent.x);
    const auto [z, y] = std::div(rows, nodes.extent.y);
    WorldVector node{static_cast<double>(x), static_cast<double>(y), static_cast<double>(z)};
    const WorldVector from = nodes.to_world(node);
    for (Index c = 0; c < 3; ++c) node[c] += values[c * count + i] * scale[c];
    const WorldVector to = map(nodes.to_world(node));
    for (Index c = 0; c < 3; ++c) values[c * count + i] = static_cast<float>(to[c] - from[c]);
  }
  return {field, nodes.to_world.inverse()};
}

}  // namespace voxmill::internal::ops

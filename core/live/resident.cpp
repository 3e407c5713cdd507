#include "live/resident.hpp"

#include "backend/cpu/host_view.hpp"

namespace voxmill::internal::live {
namespace {

class BufferSink final : public Sink {
 public:
  BufferSink(Device& device, const Geometry& geometry)
      : Sink(DType::float32), result{geometry}, device_(device) {
    for (Index c = 0; c < geometry.shape.c; ++c)
      result.buffers.push_back(device.allocate(geometry.shape.extent()));
  }

  void put(Device&, ConstField field, const Region& region) override {
    device_.copy(field, result.buffers.at(region.start[axis_c]).field().crop(region.box()));
  }
  void put(const ConstBlock&) override {
    throw std::logic_error("a host's result among time points");
  }

  Uploaded result;

 private:
  Device& device_;
};

}  // namespace

Resident::Resident(const Device& device, const Geometry& geometry, Index time_point,
                   Channels channels, Bring bring)
    : time_point_(time_point), channels_(std::move(channels)), bring_(std::move(bring)) {
  source_ = std::make_shared<Source>(geometry, DType::float32, [this](Index t, Index c) {
    return host_view<const std::byte>(field(t, c));
  });
  source_->on_gpu = device.info().kind == DeviceKind::cuda;
  source_->lending = Source::Lending::if_suitable;
}

ConstField Resident::field(Index time_point, Index channel) {
  if (time_point == time_point_) return channels_.at(channel);
  if (!others_.contains(time_point)) others_.emplace(time_point, bring_(time_point));
  return others_.at(time_point).buffers.at(channel);
}

Assignment tasks_at(const Node& step, Index time_point, Index first, Index count) {
  const Tasks tasks{step.geometry().shape, step.footprint.item_outputs};
  const Index each = tasks.count() / tasks.shape.t;
  const Index end = time_point * each + std::min(first + count, each);
  return {tasks, [tasks, end, next = time_point * each + first]() mutable {
            return next < end ? std::optional(tasks[next++]) : std::nullopt;
          }};
}

Uploaded computed_at(Executor& executor, StepId step, Index time_point, Monitor& monitor) {
  const Node& node = executor.settle(step, monitor);
  const auto sink = std::make_shared<BufferSink>(executor.device(), node.geometry());
  executor.run(step, sink, monitor, tasks_at(node, time_point, 0, node.geometry().shape.c));
  return std::move(sink->result);
}

}  // namespace voxmill::internal::live

#include "live/recording.hpp"

#include <algorithm>

namespace voxmill::internal::live {

bool Recording::add(Device& device, const Lockstep& step, Index iteration, bool regular,
                    Bytes memory) {
  drop_after(iteration - 1);
  std::erase_if(records_, [](const Record& record) { return !record.regular; });
  Record record{iteration, regular, downloaded(device, step.geometry(), step.channels())};
  for (const auto& [item, name, channel, field] : step.state())
    record.channels[{item, name}] = channel;
  const Bytes each = record.volume->size();
  records_.push_back(std::move(record));
  const auto most = static_cast<std::size_t>(std::max<Index>(memory / each, 2));
  const bool is_short = regular && records_.size() > most;
  while (is_short && records_.size() > most) records_.pop_front();
  return is_short;
}

void Recording::drop_after(Index iteration) {
  while (!records_.empty() && records_.back().iteration > iteration) records_.pop_back();
}

bool Recording::restore(Device& device, const Lockstep& step, Index iteration) const {
  const auto record = std::ranges::find(records_, iteration, &Record::iteration);
  if (record == records_.end()) return false;
  for (const auto& [item, name, channel, field] : step.state()) {
    const auto found = record->channels.find({item, name});
    if (found != record->channels.end())
      device.upload(record->volume->view(0, found->second), field);
  }
  return true;
}

std::vector<Index> Recording::iterations() const {
  std::vector<Index> all(records_.size());
  std::ranges::transform(records_, all.begin(), &Record::iteration);
  return all;
}

std::shared_ptr<Source> Recording::series() const {
  std::vector<VolumeArgument> states;
  for (const Record& record : records_) {
    if (record.regular && record.channels == records_.back().channels)
      states.push_back(record.volume);
  }
  if (states.empty()) return nullptr;
  Geometry geometry = states.back()->geometry();
  geometry.shape.t = std::ssize(states);
  geometry.seconds_per_time_point.reset();
  return std::make_shared<Source>(geometry, DType::float32,
                                  [states](Index t, Index c) { return states.at(t)->view(0, c); });
}

}  // namespace voxmill::internal::live

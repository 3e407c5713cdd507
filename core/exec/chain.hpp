#pragma once

#include "exec/process.hpp"

namespace voxmill::internal::exec {

// Runners in a row, each fed on the device by the one before it.
class Chain {
 public:
  using Emit = std::function<void(Index channel, ConstField result)>;

  // Dense memory on the device for a channel of the result.
  using Target = std::function<Field(Index channel)>;

  // With `in_tiles`, its input is only a part of a volume.
  explicit Chain(Device& device, bool in_tiles = false) : device_(device), in_tiles_(in_tiles) {}

  Device& device() const { return device_; }
  void add(const Footprint& footprint, Extent input, std::unique_ptr<Runner> runner);
  // Starts every runner once, so that all the memory that they will need is taken.
  void rehearse();

  // Fills a box of a channel's input, from the host or from the chain's device.
  void upload(Index channel, ConstStridedView part, Point corner);
  Field input(Index channel) const { return stages_.front().input(channel); }
  // Uses dense memory on the device as a channel's input until it is given back, if the first step
  // can. Its rows must start on 16-byte boundaries, as must a target's.
  bool borrow(Index channel, ConstField dense);
  void give_back(Index channel);
  // Once that input is full, runs the steps that have all their channels. What is emitted may be
  // the target itself.
  void run(Index time_point, Index channel, const ProcessOptions& options, Monitor& monitor,
           const std::function<void(double)>& progress, const Emit& emit,
           const Target& target = {});

 private:
  struct Stage {
    Footprint footprint;
    std::vector<Buffer> inputs;
    std::unique_ptr<Runner> runner;
    // The inputs, or what stands in for them.
    Channels fields;

    Field input(Index channel) const { return inputs[channel % std::ssize(inputs)]; }
    bool can_use(Extent dense) const;
  };
  struct Turn;

  void run_from(std::size_t index, Index channel, const Turn& turn);

  Device& device_;
  bool in_tiles_;
  std::vector<Stage> stages_;
};

}  // namespace voxmill::internal::exec

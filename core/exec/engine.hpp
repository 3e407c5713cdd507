#pragma once

#include "exec/chain.hpp"
#include "exec/plan.hpp"
#include "exec/streams.hpp"

namespace voxmill::internal::exec {

// How a job is to be done, whatever its files.
struct JobSettings {
  ReadOptions reading;
  WriteOptions writing;
  ProcessOptions processing;
  std::optional<Bytes> memory;
  Tiling tiling = Tiling::exact;
  // How many workers draw on this machine's memory, and how many on this one's GPU.
  Index host_sharers = 1;
  Index gpu_sharers = 1;

  Bytes host_memory() const;
  // The host memory for each of the four things that wait: two inputs, and what is read and
  // written meanwhile.
  Bytes buffer_allowance() const { return Bytes(host_memory().count() / 16); }
};

// Takes volumes of any size through some steps on one device. It keeps its runners, with their
// plans and spectra, for as long as the volumes are alike.
class Engine {
 public:
  Engine(Device& device, const Steps& steps, const JobSettings& settings);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() { device_.ledger().limit = own_limit_; }

  Device& device() const { return device_; }
  // Plans for inputs like this one. Where memory is short, or `always`, it proves the plan by
  // taking the memory. Throws OutOfMemory.
  const Plan& prepare(const Geometry& input, Extent chunk, Monitor& monitor, bool always = false);
  // Computes tasks of that input until `next` has no more. Scratch data goes in `folder`.
  // Returns the seconds that it spent, other than in waiting for files.
  double run(Source& source, const Tasks& tasks, const NextTask& next, Drain& drain,
             const std::shared_ptr<Sink>& sink, const std::filesystem::path& folder,
             Monitor& monitor, const std::function<void(const Task&)>& after_task = {});
  // The same for a whole volume in host memory. The two must not overlap.
  void run(const ConstBlock& input, const Block& output, Monitor& monitor);
  // The steps, for a caller that feeds them itself; null unless they all fit at once, untiled.
  Chain* whole_chain(Monitor& monitor);
  // Frees the device's memory.
  void forget();

 private:
  using Volumes = std::map<Index, Buffer>;  // by channel
  struct Trip;

  Bytes available() const;
  bool suits(Geometry input, Extent chunk) const;
  std::unique_ptr<Runner> tiled_runner(const Pass& pass, Monitor& monitor);
  Chain& chain_for(std::size_t index, Monitor& monitor);
  void rehearse(Monitor& monitor);
  Volumes run_pass(std::size_t index, const Volumes& before, const Trip& trip);

  Device& device_;
  std::optional<Bytes> own_limit_ = device_.ledger().limit;
  const Steps& steps_;
  const JobSettings& settings_;
  StoreRoom room_;
  std::unique_ptr<Device> host_ = open_host_store(room_);
  Plan plan_;
  Extent chunk_;
  bool uses_position_ = false;
  std::unique_ptr<Chain> chain_;
  std::size_t chain_index_ = 0;
};

// Like `process`, where the device has no room for a whole time point and channel.
Volume process_in_tiles(Device& device, const Operation& operation, const Volume& input,
                        const ProcessOptions& options, Monitor& monitor);

// "whole", or "12 tiles of 40 x 512 x 512" and how they meet.
std::string describe_tiles(const Pass& pass);

}  // namespace voxmill::internal::exec

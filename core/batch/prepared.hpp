#pragma once

#include "backend/devices.hpp"
#include "exec/array.hpp"
#include "exec/engine.hpp"

// Steps on arrays in a caller's memory: what the C++ library and the Python package stand on.

namespace voxmill::internal::batch {

// What they take beside an operation's own parameters.
struct ArrayFlags {
  std::optional<Lengths> spacing;
  bool check_finite = true;

  void parameters(auto& visit) {
    visit("spacing", spacing, "The input's voxel size, such as 0.3,0.1,0.1um",
          above(0).otherwise("the volume's own"));
    visit("check-finite", check_finite,
          "Refuse NaN, infinity and overflow; without it they can spoil the whole result");
  }
  Geometry calibrated(const Geometry& geometry) const;
};

// Those, --replace-nan, --memory and --tiling.
std::vector<Parameter> array_parameters();

// Steps and their options, validated, before any device is involved.
struct ArrayJob {
  Steps steps;
  ArrayFlags flags;
  JobSettings settings;

  // `arguments` are the operation's and the array_parameters.
  static ArrayJob of_operation(std::string_view name, const Arguments& arguments, Monitor& monitor);
  static ArrayJob of_recipe(const std::filesystem::path& path, const Arguments& options,
                            Monitor& monitor);
};

// The device is closed on whichever thread lets go last, with no effect on that thread's GPU.
std::shared_ptr<Device> open_for_caller(DeviceChoice choice, Monitor& monitor);

// A step that has just been taken.
struct Iterate {
  const Item& item;
  Runner& runner;
  // Where its result lies; null while the volume is tiled.
  Device* device;

  // A copy of that result.
  Volume result() const;
};
using Watcher = std::function<void(const Iterate&)>;

// Keeps plans, spectra and buffers for as long as the inputs are alike. Any thread may call it, one
// at a time, and the device must serve nothing else meanwhile.
class Prepared {
 public:
  Prepared(std::shared_ptr<Device> device, ArrayJob job);
  Prepared(const Prepared&) = delete;
  Prepared& operator=(const Prepared&) = delete;
  ~Prepared() { close(); }

  // Frees its memory and leaves the device to others. It cannot run after that.
  void close() noexcept;

  const Device& device() const { return *device_; }
  // Throws if the steps do not suit the input.
  const Geometry& output_for(const Geometry& input);
  // Returns once the output is complete. The arrays may overlap.
  void run(const Geometry& geometry, const Array& input, const Array& output,
           const Watcher& watcher, Monitor& monitor);

 private:
  void check(const Array& input, const Array& output, const Shape& wanted) const;
  void compute(const Array& input, const Array& output, const Watcher& watcher, Monitor& monitor);
  void run_whole(Chain& chain, const Array& input, const Array& output, Monitor& monitor);

  std::shared_ptr<Device> device_;
  ArrayJob job_;
  std::unique_ptr<Engine> engine_;
  std::optional<Geometry> given_;
  Geometry input_;
  Geometry output_;
};

}  // namespace voxmill::internal::batch

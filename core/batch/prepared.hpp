#pragma once

#include "backend/devices.hpp"
#include "exec/array.hpp"
#include "exec/executor.hpp"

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

// Further inputs that are read where they lie, by parameter. They must outlive the job.
using Loans = std::map<std::string, std::pair<Geometry, Array>>;

// Steps and their options, validated, before any device is involved.
struct ArrayJob {
  std::shared_ptr<const Program> program;
  std::shared_ptr<Files> files;
  ArrayFlags flags;
  Settings settings;
  Patience patience = Patience::all;

  // `arguments` are the operation's and the array_parameters.
  static ArrayJob of_operation(std::string_view name, const Arguments& arguments, Monitor& monitor,
                               const Loans& loans = {});
  // For a caller who may call just once, but whose job may be kept for a next call like it.
  static ArrayJob of_plain_call(std::string_view name, const Arguments& arguments, Monitor& monitor,
                                const Loans& loans);
  static ArrayJob of_recipe(const std::filesystem::path& path, const Arguments& options,
                            Monitor& monitor);
};

// The device is closed on whichever thread lets go last, with no effect on that thread's GPU.
std::shared_ptr<Device> open_for_caller(DeviceChoice choice, Monitor& monitor);

// Throws while the volume is tiled.
Volume copy_of(const Iterate& iterate);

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
  const OperationType& type() const { return *(*job_.program)[job_.program->last()].type; }
  // Without any voxels. Throws if the steps do not suit the input, or have to run to tell.
  Shape output_shape(const Shape& input);

  // A call is `begin`, and then `write` for a volume or `value` for anything else. The input must
  // stay as it is meanwhile, and may be null if no step reads it.
  const Node& begin(const Geometry& geometry, const Array* input, const Watcher& watcher,
                    Monitor& monitor);
  // Returns once the output is complete. It may overlap the input.
  void write(const Array& output, Monitor& monitor);
  // After either, `value` also gives the further outputs.
  Value value(std::size_t output, Monitor& monitor);

  // Of a plain call's job: the share of the device's spare memory that keeping it would take.
  // Nothing if keeping it would save little.
  std::optional<double> cost_of_keeping();
  // Says again what setting it up said. False, with nothing said, if its files have changed.
  bool resume(Monitor& monitor);

 private:
  void check_device(const Array& array) const;
  void on_device(const std::function<void()>& work);
  bool can_overwrite_input(const Sink& sink, Monitor& monitor);

  std::shared_ptr<Device> device_;
  ArrayJob job_;
  std::unique_ptr<Executor> executor_;
  std::optional<Array> input_;
  std::shared_ptr<Source> source_;
};

}  // namespace voxmill::internal::batch

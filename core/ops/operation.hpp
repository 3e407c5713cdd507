#pragma once

#include "backend/device.hpp"
#include "ops/declare/binder.hpp"
#include "ops/declare/selection.hpp"
#include "ops/footprint.hpp"
#include "ops/runner.hpp"

namespace voxmill::internal::ops {

struct Tiles;

// The extents that a runner is prepared for: of its first field, and of its result.
struct Window {
  Extent input;
  Extent output;
};

// What an operation gives: a value for each of its outputs, and lines that sum them up.
struct Results {
  std::vector<Value> values;
  std::vector<std::string> report;
};

// A step's inputs, numbered as in Need, for one that reads boxes of its own choosing.
class Inputs {
 public:
  virtual ~Inputs() = default;

  virtual std::size_t count() const = 0;
  virtual const Geometry& geometry(std::size_t input) const = 0;
  // The box lies within the input. Throws if it holds NaN that is not to be replaced.
  virtual void load(Device& device, const Need& need, Field target) const = 0;

  // The device memory that a study may take.
  Bytes room;
};

class Operation;

// An operation that has looked at its inputs, and the further outputs that this gave.
struct Study {
  std::shared_ptr<const Operation> operation;
  Results results;
};

// An operation with its parameters set.
class Operation {
 public:
  virtual ~Operation() = default;

  // The volume that it makes where it reads none. That then stands for its input, with no voxels.
  virtual std::optional<Geometry> own_grid() const = 0;
  // For one that `studies`. What it gives is asked for all the rest.
  virtual Study study(Device& device, const std::shared_ptr<const Inputs>& inputs,
                      Monitor& monitor) const = 0;
  // Throws if the parameters do not suit each other or this input, which may be only a window.
  virtual Footprint footprint(const Geometry& input) const = 0;
  // What may stand in for it where memory is too short; null if nothing may.
  virtual std::shared_ptr<const Operation> leaner(Monitor& monitor) const = 0;
  // Refuses, or warns of, what shows only beside the whole input.
  virtual void check(const Geometry& input, Monitor& monitor) const = 0;
  // The runner may outlive the operation, but not the device.
  virtual std::unique_ptr<Runner> prepare(Device& device, const Geometry& input,
                                          const Window& window, Monitor& monitor) const = 0;
  // A runner whose items and results are held by `host`, and that takes them through `device` one
  // tile at a time. Null if it has none of its own.
  virtual std::unique_ptr<Runner> prepare_tiled(Device& device, Device& host, const Tiles& tiles,
                                                const Geometry& input, Monitor& monitor) const = 0;
  // All that an operation `on_host` has. The input is null if it takes none.
  virtual Results compute(const Volume* input, Monitor& monitor) const = 0;
  // The kernel or PSF that it applies to this input, for showing; null if it has none.
  virtual VolumeArgument kernel(const Geometry& input, Monitor& monitor) const = 0;
};

enum class Family {
  deconvolution,
  filters,
  evolution,
  grids,
  alignment,
  segmentation,
  measurement
};
inline constexpr std::array family_names{"Deconvolution",      "Filters",   "Evolution",
                                         "Grids and channels", "Alignment", "Segmentation",
                                         "Measurement"};

// What the viewer plots against the iterations.
enum class Plot { change, misfit, own };

// An output that is saved only on request, with --save-NAME.
struct FurtherOutput {
  std::string name;
  ValueKind kind = ValueKind::table;
  std::string help;
  // In place of save-NAME.
  std::string flag{};
  // Its rows are about all the channels together, so they do not say which.
  bool spans_channels = false;
};

struct Traits {
  Family family = Family::filters;
  ValueKind gives = ValueKind::volume;
  // Each channel of the result lies on its input's grid, so it takes --only-channels.
  bool keeps_grid = gives == ValueKind::volume;
  // Unless told otherwise, the result has the type of its inputs and not float32.
  bool keeps_type = false;
  // Its table always has one row, which JSON shows without a list around it.
  bool gives_one_row = false;
  Plot plots = Plot::change;
  // Its iterations are a course in time, and its runner is a ResumableRunner. So it takes
  // --record-every, and the viewer goes on from its present state when a setting changes.
  bool carries_on = false;
  // Of a file that holds several images, and with no --series, it takes all as its inputs.
  bool takes_all_series = false;
  // What the command line calls the first input.
  std::string input_name = "IN";
  std::string input_help = "The volume to read";
  std::vector<FurtherOutput> further_outputs;
};

// All that a front end knows of an operation.
struct OperationType : Traits {
  std::string name;
  std::string summary;
  std::string example;  // the flags of a typical call
  std::vector<Parameter> parameters;
  std::unique_ptr<Operation> (*configure)(const Arguments& arguments, const VolumeLoader& load);
  // It works on whole volumes in host memory, and the shape of its result is known only then.
  bool on_host = false;
  bool takes_input = true;
  // Its footprint follows from the values of its inputs.
  bool studies = false;

  bool reads_input(const Arguments& arguments) const;
  // Whether some call of it reads no input.
  bool can_start_alone() const;
  // Null if there is none.
  const Parameter* parameter(std::string_view called) const;
  // The parameter that counts its iterations; null if it does not iterate.
  const Parameter* step_count() const;
  std::vector<const Parameter*> operands() const;
  // The example, after files for its operands.
  std::string example_call() const;
  // Outputs are numbered: 0 is the result, and the further ones follow.
  std::size_t outputs() const { return 1 + further_outputs.size(); }
  ValueKind kind_of(std::size_t output) const;
  // "" names the result. Throws UsageError if it has no such output.
  std::size_t output_named(std::string_view called) const;
};

}  // namespace voxmill::internal::ops

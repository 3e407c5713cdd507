#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "voxmill/error.hpp"
#include "voxmill/view.hpp"

namespace voxmill {

// A parameter's value: a number, {z, y, x}, a bool, text as on the command line, or a volume.
class Value {
 public:
  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  Value(T number) : numbers_{static_cast<double>(number)} {}
  Value(std::initializer_list<double> numbers) : numbers_(numbers) {}
  Value(bool flag) : text_(flag ? "true" : "false") {}
  Value(const char* text) : text_(text) {}
  Value(std::string text) : text_(std::move(text)) {}
  // The operation that it is given to keeps a copy.
  Value(const ConstView& volume) : volume_(volume) {}

 private:
  friend class Operation;

  std::vector<double> numbers_;
  std::string text_;
  std::optional<ConstView> volume_;
};

// By the names of the operation's flags, without the dashes. Every operation also takes "device",
// "spacing", "replace-nan", "check-finite", "memory" and "tiling".
using Parameters = std::map<std::string, Value>;

// Columns by name. Those of text are left out.
using Table = std::map<std::string, std::vector<double>>;

// A step that has just been taken. It is valid only during the call that it is passed to.
class Iteration {
 public:
  virtual ~Iteration() = default;

  // Counted from 1, for each channel and time point.
  virtual std::int64_t number() const = 0;
  virtual std::int64_t channel() const = 0;
  virtual std::int64_t time_point() const = 0;
  // How far a deconvolution is from explaining the data.
  virtual std::optional<double> misfit() const = 0;
  // Makes this iterate the result for its channel and time point.
  virtual void stop() = 0;
  // The values of a rule's `plot` lines at this step, by name.
  virtual std::map<std::string, double> plots() const { return {}; }
};

// An operation with its parameters. It keeps its plans and device memory for as long as the inputs
// have one shape. Any thread may use it, but only one at a time.
class VOXMILL_API Operation {
 public:
  // Checks the parameters, reads any files that they name, and opens the device.
  explicit Operation(const std::string& name, const Parameters& parameters = {});
  Operation(Operation&&) noexcept;
  Operation& operator=(Operation&&) noexcept;
  ~Operation();

  // Replaces the voxels with the result, which must have the same shape.
  void operator()(const View& volume);
  // Integers are rounded and clipped, with a warning. The two may overlap.
  void operator()(const ConstView& input, const View& output);

  // For an operation that gives a table, such as "measure".
  Table table(const ConstView& input);
  // Further outputs of the latest call, such as "drift". The names are those of its --save- flags.
  Table further_table(const std::string& name);
  // Writes the latest call's transform to a file, which the parameter "transform" then takes. The
  // name must be free.
  void save_transform(const std::string& path);

  Shape output_shape(const Shape& input);
  // "cpu" or "cuda:N".
  std::string device() const;

  // Called after every step. What it throws ends the call, and passes through.
  void on_iteration(std::function<void(Iteration&)> callback);
  // Warnings go to standard error unless this is set.
  void on_warning(std::function<void(const std::string&)> callback);
  // For what was decided on the caller's behalf, such as the count of iterations.
  void on_notice(std::function<void(const std::string&)> callback);

 private:
  struct State;
  State& state() const;

  std::unique_ptr<State> state_;
};

// Runs an operation once, in place.
inline void apply(const std::string& name, const View& volume, const Parameters& parameters = {}) {
  Operation(name, parameters)(volume);
}

// Such as "0.1.0".
VOXMILL_API std::string version();

}  // namespace voxmill

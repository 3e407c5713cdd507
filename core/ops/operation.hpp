#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backend/device.hpp"
#include "ops/declare/binder.hpp"
#include "ops/runner.hpp"

namespace voxmill::internal::ops {

struct Tiles;

// What an operation makes of an input, known before any work is done.
struct Footprint {
  Geometry output;
  // How far one step reads from the voxel that it writes; nothing if there is no bound.
  std::optional<Extent> reach;
  // The least device memory that a runner takes, not counting its input.
  Bytes memory;
  // One NaN or infinity in the input would spoil the whole result, or leave it undefined.
  bool needs_finite_input = false;
  Index item_inputs = 1;
  Index item_outputs = 1;
  // For an operation that iterates: the most steps that a tile can take before it needs news of its
  // neighbours. Its runner is a ResumableRunner, or it has `prepare_tiled`.
  Index steps_alone = 0;
  // The margin for tiles that are each run alone, where that only approximates the whole.
  std::optional<Extent> margin;
  // Each edge is continued by the opposite one. It follows from the parameter `boundary`.
  bool wraps = false;
  // Its runner suits only inputs at one place in the world.
  bool uses_position = false;
  // Its results lie between values of the input, so they cannot overflow.
  bool keeps_range = false;
  // Its runner does not need the input and the targets to have the pitch of its own buffers.
  bool takes_any_pitch = false;
};

// An operation with its parameters set.
class Operation {
 public:
  virtual ~Operation() = default;

  // Throws if the parameters do not suit each other or this input. Call it before `prepare`.
  virtual Footprint footprint(const Geometry& input) const = 0;
  // The runner may outlive the operation, but not the device.
  virtual std::unique_ptr<Runner> prepare(Device& device, const Geometry& input,
                                          Monitor& monitor) const = 0;
  // A runner whose items and results are held by `host`, and that takes them through `device` one
  // tile at a time. Null if it has none of its own.
  virtual std::unique_ptr<Runner> prepare_tiled(Device& /*device*/, Device& /*host*/, const Tiles&,
                                                const Geometry& /*input*/, Monitor&) const {
    return nullptr;
  }
  // The kernel or PSF that it applies to this input, for showing; null if it has none.
  virtual VolumeArgument kernel(const Geometry& /*input*/, Monitor&) const { return nullptr; }
};

// All that a front end knows of an operation.
struct OperationType {
  std::string name;
  std::string summary;
  std::string example;  // the flags of a typical call
  std::vector<Parameter> parameters;
  std::unique_ptr<Operation> (*configure)(const Arguments& arguments, const VolumeLoader& load);
  // Its runners report a misfit, if they iterate.
  bool measures_misfit = false;
};

// A declaration is a struct with `name`, `summary`, `example`, its parameters as members, and the
// methods `parameters`, `footprint` and `prepare`, and `used_kernel` if it has one to show.
template <class Declaration>
OperationType declare() {
  class Declared final : public Operation {
   public:
    explicit Declared(Declaration declaration) : declaration_(std::move(declaration)) {}
    Footprint footprint(const Geometry& input) const override {
      Footprint footprint = declaration_.footprint(input);
      if constexpr (requires { declaration_.boundary; })
        footprint.wraps = declaration_.boundary == decltype(declaration_.boundary)::wrap;
      return footprint;
    }
    std::unique_ptr<Runner> prepare(Device& device, const Geometry& input,
                                    Monitor& monitor) const override {
      return declaration_.prepare(device, input, monitor);
    }
    std::unique_ptr<Runner> prepare_tiled(Device& device, Device& host, const Tiles& tiles,
                                          const Geometry& input, Monitor& monitor) const override {
      if constexpr (requires { &Declaration::prepare_tiled; }) {
        return declaration_.prepare_tiled(device, host, tiles, input, monitor);
      } else {
        return nullptr;
      }
    }
    VolumeArgument kernel(const Geometry& input, Monitor& monitor) const override {
      if constexpr (requires { declaration_.used_kernel(input, monitor); }) {
        return declaration_.used_kernel(input, monitor);
      } else {
        return nullptr;
      }
    }

   private:
    Declaration declaration_;
  };
  return {Declaration::name, Declaration::summary, Declaration::example,
          parameters_of<Declaration>(),
          [](const Arguments& arguments, const VolumeLoader& load) -> std::unique_ptr<Operation> {
            return std::make_unique<Declared>(configured<Declaration>(arguments, load));
          }};
}

}  // namespace voxmill::internal::ops

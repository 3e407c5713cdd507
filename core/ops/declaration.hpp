#pragma once

#include "ops/operation.hpp"

namespace voxmill::internal::ops {

void pass_others_through(Footprint& footprint, const Picks& chosen, const Geometry& input);
void record_states(Footprint& footprint, Index iterations, Index every);

// A declaration is a struct with `name`, `summary`, `example`, its parameters as members, and the
// method `parameters`. It then has either `footprint` and `prepare`, or `compute`. It may have
// `traits`, `check`, `own_grid`, `study`, `prepare_tiled` and `used_kernel`. docs/extending.md
// walks through one.
template <class Declaration>
class Declared final : public Operation {
 public:
  static constexpr bool on_host = requires { &Declaration::compute; };
  static constexpr bool studies = requires { &Declaration::study; };
  static constexpr bool takes_input = !requires(Declaration own, Monitor monitor) {
    own.compute(monitor);
  } && !requires { Declaration::takes_no_input; };

  static Traits traits() {
    if constexpr (requires { Declaration::traits(); }) return Declaration::traits();
    return {};
  }

  void parameters(Binder& visit) {
    own_.parameters(visit);
    if (traits().carries_on) {
      visit("record-every", record_every_, "Give the state after every Nth step, as time points",
            at_least(1).otherwise("only the last"));
    }
    if (on_host || !traits().keeps_grid) return;
    visit("only-channels", only(*this), "Indices, names or ranges; the other channels pass through",
          otherwise("all"));
  }

  std::optional<Geometry> own_grid() const override {
    if constexpr (requires { own_.own_grid(); }) return own_.own_grid();
    return std::nullopt;
  }

  Study study(Device& device, const std::shared_ptr<const Inputs>& inputs,
              Monitor& monitor) const override {
    if constexpr (studies) {
      const auto copy = std::make_shared<Declared>(*this);
      return {copy, copy->own_.study(device, inputs, monitor)};
    }
    return {};
  }

  Footprint footprint(const Geometry& input) const override {
    Footprint footprint;
    if constexpr (!on_host) footprint = own_.footprint(input);
    if constexpr (requires { own_.boundary; })
      footprint.wraps = own_.boundary == decltype(own_.boundary)::wrap;
    if (!footprint.moves_values && !footprint.dtype) footprint.output.labels = false;
    if (const auto& chosen = only(*this)) pass_others_through(footprint, *chosen, input);
    if (record_every_) record_states(footprint, iterations(), *record_every_);
    return footprint;
  }

  std::shared_ptr<const Operation> leaner(Monitor& monitor) const override {
    if constexpr (requires { &Declaration::make_leaner; }) {
      const auto copy = std::make_shared<Declared>(*this);
      if (copy->own_.make_leaner(monitor)) return copy;
    }
    return nullptr;
  }

  void check(const Geometry& input, Monitor& monitor) const override {
    if constexpr (requires { own_.check(input, monitor); }) own_.check(input, monitor);
    if (record_every_ && iterations() > *record_every_ && iterations() % *record_every_ != 0) {
      monitor.warning(fmt::format("the run ends at step {}, the last that --record-every records",
                                  iterations() / *record_every_ * *record_every_));
    }
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, const Window& window,
                                  Monitor& monitor) const override {
    if constexpr (requires { own_.prepare(device, input, window); }) {
      return own_.prepare(device, input, window);
    } else if constexpr (!on_host) {
      // To one that keeps the grid, a window is a volume like any other.
      return own_.prepare(device, with_extent(input, window.input), monitor);
    }
    return nullptr;
  }

  std::unique_ptr<Runner> prepare_tiled(Device& device, Device& host, const Tiles& tiles,
                                        const Geometry& input, Monitor& monitor) const override {
    if constexpr (requires { &Declaration::prepare_tiled; })
      return own_.prepare_tiled(device, host, tiles, input, monitor);
    return nullptr;
  }

  Results compute(const Volume* input, Monitor& monitor) const override {
    if constexpr (on_host && !takes_input) {
      return own_.compute(monitor);
    } else if constexpr (on_host) {
      return own_.compute(*input, monitor);
    }
    return {};
  }

  VolumeArgument kernel(const Geometry& input, Monitor& monitor) const override {
    if constexpr (requires { &Declaration::used_kernel; }) return own_.used_kernel(input, monitor);
    return nullptr;
  }

 private:
  // A declaration that needs to know has it as a member.
  static auto& only(auto& self) {
    if constexpr (requires { self.own_.only_channels; }) {
      return self.own_.only_channels;
    } else {
      return self.only_;
    }
  }

  Index iterations() const {
    if constexpr (requires { Index{own_.iterations}; }) return own_.iterations;
    return 0;
  }

  Declaration own_;
  std::optional<Index> record_every_;
  std::optional<Picks> only_;
};

template <class Declaration>
OperationType declare() {
  using Made = Declared<Declaration>;
  return {Made::traits(),
          Declaration::name,
          Declaration::summary,
          Declaration::example,
          parameters_of<Made>(),
          [](const Arguments& arguments, const VolumeLoader& load) -> std::unique_ptr<Operation> {
            return std::make_unique<Made>(configured<Made>(arguments, load));
          },
          Made::on_host,
          Made::takes_input,
          Made::studies};
}

}  // namespace voxmill::internal::ops

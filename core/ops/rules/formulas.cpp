#include <algorithm>

#include "backend/field_tools.hpp"
#include "backend/loops.hpp"
#include "base/text.hpp"
#include "kernels/rule_terms.hpp"
#include "ops/declaration.hpp"
#include "ops/rules/machine.hpp"

namespace voxmill::internal::ops {
namespace {

// The letters up to p, which leaves r, x, y and z to the position.
constexpr std::size_t most_inputs = 16;

class FormulaRunner final : public Runner {
 public:
  FormulaRunner(Device& device, const RuleSetup& setup, Extent window, const expression::Plan& plan)
      : device_(device), window_(window), machine_(device, setup, window, {plan}, plan.volumes) {}

  Channels result() override { return result_; }

 private:
  // An input that is one voxel long on an axis is repeated along it.
  void begin(Monitor& monitor) override {
    inputs_ = item().channels;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (inputs_[i].extent == window_) continue;
      Buffer& repeated = repeated_[i];
      if (!repeated) repeated = device_.allocate(window_);
      generate(device_, repeated.field(), Continued{inputs_[i], Boundary::nearest});
      inputs_[i] = repeated;
    }
    machine_.wait(0, monitor);
  }

  void advance(Monitor&) override {
    const auto number = static_cast<Index>(next_key(item().time_point, item().first_channel) >> 1U);
    const bool is_first = item().time_point == 0 && item().first_channel == 0;
    result_ = machine_.run(0, inputs_,
                           {item().origin, item().core, 0, is_first ? 0 : number, item().targets});
    if (!item().checks_finite || !machine_.take_failure()) return;
    // What was not finite before may stay so.
    if (std::ranges::all_of(inputs_,
                            [&](ConstField one) { return count_not_finite(device_, one) == 0; })) {
      throw Error(
          "--formula gives NaN or infinity. Guard a division, root or logarithm, as in "
          "'r > 0 ? 1 / r : 0'");
    }
  }

  Device& device_;
  Extent window_;
  RuleMachine machine_;
  std::map<std::size_t, Buffer> repeated_;
  Channels inputs_;
  Channels result_;
};

// `channels` of the first input give one item.
Footprint formula_footprint(const RuleSetup& setup, const Geometry& input, Index channels) {
  const std::array plans{setup.plan(setup.whole)};
  const Index outputs = std::ssize(setup.rule.next);
  Geometry output = input;
  output.shape.c = input.shape.c / std::max<Index>(channels, 1) * outputs;
  if (outputs != channels) {
    output.forget_channels();
    output.vector_field = outputs == 3 && output.shape.c == 3;
  }
  Footprint footprint{.output = output,
                      .memory = float_volumes(setup.whole, std::max<Index>(plans[0].volumes, 1)),
                      .item_inputs = channels,
                      .item_outputs = outputs,
                      // Its passes check what they write.
                      .keeps_range = true};
  setup.complete(footprint, plans);
  return footprint;
}

std::unique_ptr<Runner> formula_runner(Device& device, const RuleSetup& setup, Extent window) {
  return std::make_unique<FormulaRunner>(device, setup, window, setup.plan(window));
}

struct Generate {
  static constexpr auto name = "generate";
  static constexpr auto summary = "Make a volume or a vector field from a formula";
  static constexpr auto example = "--size 128 --formula 'r < 40 ? 100 + 5 * normal() : 0'";
  static constexpr bool takes_no_input = true;
  static Traits traits() { return {.family = Family::evolution, .keeps_grid = false}; }

  FormulaScript formula;
  Counts size{1, 1, 1};
  RuleOptions options;

  void parameters(auto& visit) {
    visit("formula", formula, "Its value at x, y, z, in voxels from index n/2",
          required().starting_at("noise(position / 12) * (r < 28)"));
    visit("size", size, "The sides", at_least(1).unit("voxels").required().starting_at("64"));
    options.parameters(visit);
  }

  std::optional<Geometry> own_grid() const { return Geometry{Shape::of({size.z, size.y, size.x})}; }
  RuleSetup setup(const Geometry& input) const {
    return {formula, formula.as_formula({}), options, input};
  }

  Footprint footprint(const Geometry& input) const {
    return formula_footprint(setup(input), input, 0);
  }
  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input,
                                  const Window& window) const {
    return formula_runner(device, setup(input), window.output);
  }
};

struct Calculate {
  static constexpr auto name = "calculate";
  static constexpr auto summary = "Work out a formula of one or more volumes";
  static constexpr auto example = "--formula '(a - b) / max(c - b, 1)'";
  static Traits traits() {
    return {.keeps_grid = false, .input_name = "A", .input_help = "The volume called a"};
  }

  VolumeInputs others;
  FormulaScript formula;
  std::optional<std::string> vectors;
  RuleOptions options;

  void parameters(auto& visit) {
    visit("others", others, "The volumes called b, c and so on", Terms{}.optional_operand("B"));
    visit("formula", formula, "The value at each voxel, channel by channel",
          required().starting_at("a - mean(a)"));
    visit("vectors", vectors, "The inputs whose three channels are one vector, such as a,b",
          otherwise("those marked as vector fields"));
    options.parameters(visit);
  }

  std::vector<expression::Variable> variables(const Geometry& input) const {
    if (others.size() >= most_inputs)
      throw UsageError("calculate takes at most {} volumes", most_inputs);
    std::vector<std::string_view> named =
        vectors ? split(*vectors, ',') : std::vector<std::string_view>();
    std::erase(named, "");
    std::vector<expression::Variable> all;
    for (std::size_t i = 0; i <= others.size(); ++i) {
      const Geometry& own = i == 0 ? input : *others[i - 1];
      const std::string letter(1, static_cast<char>('a' + i));
      all.push_back({letter, vectors ? std::erase(named, letter) > 0 : own.vector_field});
      if (all[i].is_vector && own.shape.c != 3)
        throw Error("{} cannot be a vector, since it has {} channels and not 3", letter,
                    own.shape.c);
      if (i > 1 && all[i].is_vector != all[1].is_vector) {
        throw Error(
            "the inputs after the first must be all vectors or all scalars, and b and {} "
            "differ. Put the odd one first, or calculate in two steps",
            letter);
      }
    }
    if (!named.empty()) throw UsageError("--vectors names '{}', which is not an input", named[0]);
    return all;
  }

  RuleSetup setup(const Geometry& input) const {
    return {formula, formula.as_formula(variables(input)), options, input};
  }

  Footprint footprint(const Geometry& input) const {
    const RuleSetup made = setup(input);
    const auto& inputs = made.rule.fields;
    Footprint footprint = formula_footprint(made, input, static_cast<Index>(inputs[0].channels()));
    footprint.item_others = static_cast<Index>(inputs.back().channels());
    for (const VolumeInput& other : others) {
      if (other->shape.extent() != made.whole &&
          other->shape.extent().count() <= made.whole.count())
        footprint.memory = footprint.memory + float_volumes(made.whole, footprint.item_others);
    }
    return footprint;
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input,
                                  const Window& window) const {
    return formula_runner(device, setup(input), window.output);
  }
};

}  // namespace

OperationType generate_operation() { return declare<Generate>(); }
OperationType calculate_operation() { return declare<Calculate>(); }

}  // namespace voxmill::internal::ops

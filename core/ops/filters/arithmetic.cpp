#include "kernels/arithmetic.hpp"

#include <algorithm>

#include "backend/loops.hpp"
#include "base/text.hpp"
#include "kernels/butterflies.hpp"
#include "ops/declaration.hpp"

namespace voxmill::internal::ops {
namespace {

struct Operand {
  VolumeInput volume;
  std::optional<double> number;
};

void describe(const Operand&, Parameter& parameter) {
  ops::describe(VolumeInput(), parameter);
  parameter.form = "VALUE|FILE";
  parameter.is_path = [](const std::string& text) { return !parse_real(text); };
}

void read(const Given& given, Operand& operand) {
  if (given.argument.geometry || !parse_real(given.argument.text)) {
    ops::read(given, operand.volume);
  } else {
    operand.number = given.real(given.argument.text);
  }
}

class ArithmeticRunner final : public Runner {
 public:
  ArithmeticRunner(Device& device, Extent extent, Operator kind, Operand operand)
      : device_(device), extent_(extent), kind_(kind), operand_(std::move(operand)) {}

  Channels result() override { return {result_}; }
  bool raises_alarm() const override { return true; }

 private:
  ConstField operand() const { return operand_.volume ? item().channels.at(1) : ConstField(); }

  void begin(Monitor& monitor) override {
    if (item().targets.empty() && !output_) output_ = device_.allocate(extent_);
    result_ = item().targets.empty() ? output_.field() : item().targets[0];
    if (kind_ != Operator::divide || !item().others_changed || warned_) return;
    const Index zeros = reduce(device_, operand().extent, CountZeros{operand()}).count;
    if (zeros == 0) return;
    const bool seen_whole = operand().extent.count() == operand_.volume->shape.count();
    monitor.warning(fmt::format("--divide is 0 in {}{} voxels, where the result is 0",
                                seen_whole ? "" : "at least ", zeros));
    warned_ = true;
  }

  void advance(Monitor&) override {
    unrolled<static_cast<int>(Operator::at_most) + 1>([&](auto number) {
      constexpr auto kind = static_cast<Operator>(decltype(number)::value);
      if (kind != kind_) return;
      if (const auto constant = operand_.number) {
        generate(device_, result_,
                 Combine<kind, float>{item().field(), static_cast<float>(*constant)});
      } else {
        generate(device_, result_, Combine<kind, ConstField>{item().field(), operand()});
      }
    });
  }

  Device& device_;
  Extent extent_;
  Operator kind_;
  Operand operand_;
  bool warned_ = false;
  Buffer output_;
  Field result_;
};

struct OperatorFlag {
  std::string_view name;
  std::string_view help;
};

// In the order of Operator.
constexpr std::array<OperatorFlag, 6> flags{{
    {"add", "Add this number or volume"},
    {"subtract", "Subtract this"},
    {"multiply", "Multiply by this"},
    {"divide", "Divide by this; where a volume is 0, so is the result"},
    {"at-least", "Raise lower values to this"},
    {"at-most", "Lower higher values to this"},
}};

struct Arithmetic {
  static constexpr auto name = "arithmetic";
  static constexpr auto summary =
      "Add, subtract, multiply, divide or clamp, by a number or a volume";
  static constexpr auto example = "--subtract dark.tif";

  std::array<Operand, flags.size()> operands;

  void parameters(auto& visit) {
    for (std::size_t i = 0; i < flags.size(); ++i)
      visit(flags.at(i).name, operands.at(i), flags.at(i).help);
  }

  // Flags have no order, so two of them could mean two things.
  std::size_t chosen() const {
    const auto given = [](const Operand& operand) { return operand.volume || operand.number; };
    if (std::ranges::count_if(operands, given) != 1) {
      throw UsageError(
          "give exactly one of --add, --subtract, --multiply, --divide, --at-least and --at-most");
    }
    return static_cast<std::size_t>(std::ranges::find_if(operands, given) - operands.begin());
  }

  Footprint footprint(const Geometry& input) const {
    const auto kind = static_cast<Operator>(chosen());
    if (kind == Operator::divide && operands.at(chosen()).number == 0)
      throw UsageError("--divide must not be 0");
    return {.output = input,
            .reach = Extent(),
            .memory = float_volumes(input.shape.extent(), 1),
            .keeps_range = kind == Operator::at_least || kind == Operator::at_most,
            .takes_any_pitch = true};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    return std::make_unique<ArithmeticRunner>(
        device, input.shape.extent(), static_cast<Operator>(chosen()), operands.at(chosen()));
  }
};

}  // namespace

OperationType arithmetic_operation() { return declare<Arithmetic>(); }

}  // namespace voxmill::internal::ops

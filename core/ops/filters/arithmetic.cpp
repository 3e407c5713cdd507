#include "kernels/arithmetic.hpp"

#include <algorithm>

#include "backend/loops.hpp"
#include "base/text.hpp"
#include "ops/companion.hpp"
#include "ops/operation.hpp"

namespace voxmill::internal::ops {
namespace {

// A number is held as a volume of one voxel.
struct Operand {
  VolumeArgument volume;
};

void describe(const Operand&, Parameter& parameter) {
  parameter.kind = ParameterKind::volume;
  parameter.form = "VALUE|FILE";
  parameter.is_path = [](const std::string& text) { return !parse_real(text); };
}

void read(const Given& given, Operand& operand) {
  if (given.argument.volume || !parse_real(given.argument.text)) {
    operand.volume = given.volume();
    return;
  }
  const std::array value{static_cast<float>(given.real(given.argument.text))};
  operand.volume = std::make_shared<const Volume>(Geometry{}, value);
}

Index count_zeros(const Volume& volume) {
  Monitor silent;
  const Volume values = converted(volume, DType::float32, silent);
  return std::ranges::count(values.floats(), 0.0F);
}

class ArithmeticRunner final : public Runner {
 public:
  ArithmeticRunner(Device& device, Extent extent, Operator kind, VolumeArgument operand)
      : device_(device),
        kind_(kind),
        host_operand_(std::move(operand)),
        operand_(device.allocate(host_operand_->extent())),
        output_(device.allocate(extent)) {}

  Channels result() override { return {output_}; }

 private:
  void begin(Monitor&) override {
    const Shape& shape = host_operand_->shape();
    const std::pair wanted{shape.t == 1 ? 0 : item().time_point,
                           kernel_channel(*host_operand_, item())};
    if (wanted == loaded_) return;
    device_.upload(host_operand_->view(wanted.first, wanted.second), operand_);
    loaded_ = wanted;
  }

  void advance(Monitor&) override {
    generate(device_, output_.field(), Combine{item().field(), operand_, kind_});
  }

  Device& device_;
  Operator kind_;
  VolumeArgument host_operand_;
  std::optional<std::pair<Index, Index>> loaded_;
  Buffer operand_;
  Buffer output_;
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
    const auto given = [](const Operand& operand) { return operand.volume != nullptr; };
    if (std::ranges::count_if(operands, given) != 1) {
      throw UsageError(
          "give exactly one of --add, --subtract, --multiply, --divide, --at-least and --at-most");
    }
    return static_cast<std::size_t>(std::ranges::find_if(operands, given) - operands.begin());
  }

  Footprint footprint(const Geometry& input) const {
    const Volume& operand = *operands.at(chosen()).volume;
    const std::string_view flag = flags.at(chosen()).name;
    for (const auto side : {&Shape::t, &Shape::c, &Shape::z, &Shape::y, &Shape::x}) {
      if (operand.shape().*side == 1 || operand.shape().*side == input.shape.*side) continue;
      throw Error("--{} is {} and the input is {}, but each of its sides must be the input's or 1",
                  flag, to_string(operand.shape()), to_string(input.shape));
    }
    require_finite(operand, flag);
    if (flag == "divide" && operand.shape().count() == 1 && count_zeros(operand) == 1)
      throw UsageError("--divide must not be 0");
    // A tile would not know which part of a volume is its own, so only its flat axes can be cut.
    Extent reach = operand.extent();
    for (int axis = 0; axis < 3; ++axis) reach[axis] = reach[axis] > 1 ? reach[axis] : 0;
    return {.output = input,
            .reach = reach,
            .memory = float_volumes(input.shape.extent(), 1) + float_volumes(operand.extent(), 1),
            .uses_position = operand.geometry().calibrated()};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor& monitor) const {
    const auto kind = static_cast<Operator>(chosen());
    const VolumeArgument& operand = operands.at(chosen()).volume;
    warn_if_misaligned(input, operand->geometry(), monitor);
    if (const Index zeros = kind == Operator::divide ? count_zeros(*operand) : 0; zeros > 0)
      monitor.warning(fmt::format("--divide is 0 in {} voxels, where the result is 0", zeros));
    return std::make_unique<ArithmeticRunner>(device, input.shape.extent(), kind, operand);
  }
};

}  // namespace

OperationType arithmetic_operation() { return declare<Arithmetic>(); }

}  // namespace voxmill::internal::ops

// The libFuzzer target for rules and formulas, from their text to CUDA source. scripts/fuzz runs
// it.
#include <cstdint>

#include "expression/cuda_source.hpp"

namespace voxmill::internal::expression {
namespace {

void compile(const Rule& rule, const PlanRequest& request) {
  const Plan plan = make_plan(rule, request);
  if (plan.suits_double_steps) kernel_source(plan, DoubleWalking(plan, request.extent));
  for (const Stage& stage : plan.stages) {
    if (stage.op == Op::copy) kernel_source(stage, Walking(stage.pass, request.extent));
  }
}

// A Mistake within the text is a right answer. Anything else that ends the work is a finding.
void try_text(std::string_view text) {
  const auto boundary = static_cast<Boundary>(text.size() % 5);
  for (int dialect = 0; dialect < 3; ++dialect) {
    try {
      if (dialect == 0) compile(parse_kernel_formula(text), {{3, 3, 3}});
      if (dialect == 1) compile(parse_formula(text, {{"a"}, {"b", true}}), {{1, 2, 7}, boundary});
      if (dialect < 2) continue;
      const Rule rule = parse_rule(text);
      compile(rule, {{256, 256, 256}, boundary});
      compile(rule, {{2, 1, 5}, boundary, text.size() % 2});
    } catch (const Mistake& mistake) {
      if (mistake.place.start + mistake.place.length > text.size()) throw;
    }
  }
}

}  // namespace
}  // namespace voxmill::internal::expression

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer sets the name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  voxmill::internal::expression::try_text({reinterpret_cast<const char*>(data), size});
  return 0;
}

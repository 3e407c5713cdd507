#include <gmock/gmock.h>

#include <random>

#include "expression/cuda_source.hpp"
#include "ops/rules/gallery.hpp"
#include "support/layers.hpp"

namespace voxmill::internal::testing {
namespace {

using expression::Mistake;
using ::testing::HasSubstr;

std::string mistake_in(const std::string& rule) {
  try {
    expression::parse_rule(rule);
  } catch (const Mistake& mistake) {
    return mistake.what();
  }
  return "";
}

std::string repeated(std::string_view text, int count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

expression::Plan plan_of(std::string_view rule, Extent extent = {32, 32, 32}) {
  return make_plan(expression::parse_rule(rule), {extent});
}

TEST(Rules, AMistakeHasItsPlaceAndTheNearestName) {
  for (const auto& [rule, wanted] : std::vector<std::pair<std::string, std::string>>{
           {"field u\nu = laplacain(u)", "line 2, column 5: there is no function 'laplacain'"},
           {"field u\nu = laplacain(u)", "'laplacian'"},
           {"field heat\r\n\r\nheat = heet + 1", "line 3, column 8"},
           {"field heat; heat = heet", "'heat'"},
           {"feild u", "'field'"},
           {"field u; u = (u + 1", "line 1"},
           {"field u; u = gradient(u)", "this is a vector"},
           {"field u; u = u[0, 0, x]", "constant whole number"},
           {"field u; plot p = u", "one number a step"},
           {"parameter a = 1; field u; a = 2", "is a parameter"},
           {"field u; x = 1", "built in"},
           {"u = 1", "needs a field"}})
    EXPECT_THAT(mistake_in(rule), HasSubstr(wanted)) << rule;
}

TEST(Rules, EachLimitIsStated) {
  EXPECT_THAT(mistake_in("field u" + repeated(" ", 70000)), HasSubstr("limit is 65536 bytes"));
  for (const char* opening : {"(", "-", "sin(", "u^", "u?u:"})
    EXPECT_THAT(mistake_in("field u; u = " + repeated(opening, 9000)),
                HasSubstr("limit is 100 levels"));
  EXPECT_THAT(mistake_in("field u" + repeated("; u = sin(u)", 3000)), HasSubstr("limit is 2000"));
  EXPECT_THAT(mistake_in("field u; u = u[0, 257, 0]"), HasSubstr("limit is 256 voxels"));
}

TEST(Rules, StatementsFuseAsFarAsTheyCan) {
  EXPECT_EQ(plan_of("field u; field v; t = u * v; u = laplacian(u) - t; v = laplacian(v) + t; "
                    "plot p = sum(v)")
                .stages.size(),
            1);
  EXPECT_EQ(plan_of("field u; u = laplacian(sin(laplacian(u)))").stages.size(), 2);
  EXPECT_TRUE(plan_of("field u; field v; t = u; u = v; v = t").stages.empty());

  const auto wave =
      plan_of("field u; field old; t = laplacian(u) - old; old = u; u = t", {512, 512, 512});
  EXPECT_EQ(wave.stages.at(0).writes.size(), 1);
  EXPECT_TRUE(wave.suits_double_steps);

  const auto lenia = plan_of("field u; u = clamp(u + exp(-convolve(u, 'ball:6')), 0, 1)");
  ASSERT_EQ(lenia.stages.size(), 2);
  EXPECT_TRUE(lenia.stages[1].can_link);
}

TEST(Rules, NoNameOrNumberReachesTheSource) {
  const auto source_of = [](std::string_view rule) {
    const expression::Stage stage = plan_of(rule).stages.at(0);
    return kernel_source(stage, expression::Walking(stage.pass, {32, 32, 32}));
  };
  EXPECT_EQ(source_of("parameter a = 1; field u; u = a * u[0,1,0] + 3"),
            source_of("parameter asm = 9; field goto # */\ngoto = asm * goto[0,1,0] + 1e-7"));
}

TEST(Rules, DamagedRulesAreRefusedOrPlanned) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same texts every time
  int planned = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    std::string text(gallery_rules()[trial % gallery_rules().size()].text);
    const std::string piece = text.substr(random() % text.size(), random() % 12);
    text.replace(random() % text.size(), random() % 6, piece);
    try {
      planned += plan_of(text, {1, 2, 5}).outputs.empty() ? 0 : 1;
    } catch (const Mistake& mistake) {
      ASSERT_LE(mistake.place.start + mistake.place.length, text.size()) << text;
    }
  }
  EXPECT_GT(planned, 400);
}

}  // namespace
}  // namespace voxmill::internal::testing

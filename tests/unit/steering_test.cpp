#include <gmock/gmock.h>

#include "live/stack.hpp"
#include "support/on_device.hpp"

namespace voxmill::internal::testing {
namespace {

using State = StepStatus::State;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Step counter(const char* rule = "parameter by = 1; field u; u = u + by; plot top = max(u)") {
  return {{"evolve", {{"rule", rule}, {"size", "4,5,6"}}}, 1, true, true};
}

class Steering : public OnEveryDevice {
 protected:
  void SetUp() override {
    OnEveryDevice::SetUp();
    if (IsSkipped()) return;
    stack_ = std::make_unique<Stack>(device(), files_, monitor);
    stack().set_input(upload_box(device(), *input, 0, {{}, input->extent()}), 0);
  }
  void TearDown() override {
    stack_.reset();
    OnEveryDevice::TearDown();
  }

  Stack& stack() { return *stack_; }
  StepStatus status(std::size_t step = 0) { return stack().statuses().at(step); }
  void settle() {
    while (!stack().idle()) stack().advance();
  }
  // Leaves the first step paused.
  void take_steps(int count) {
    stack().control(1, Control::pause);
    settle();
    for (int i = 0; i < count; ++i) {
      stack().control(1, Control::single_step);
      settle();
    }
  }
  Grids shown() {
    const Stack::Output output = stack().latest().value_or(stack().input());
    return grids_of(*downloaded(device(), output.geometry, output.channels));
  }
  double corner(std::size_t channel = 0) { return shown().at(channel).values.at(0); }

  VolumeArgument input =
      volume_of({reference::random_grid({4, 5, 6}, 1), reference::random_grid({4, 5, 6}, 2),
                 reference::random_grid({4, 5, 6}, 3)});

 private:
  Files files_;
  std::unique_ptr<Stack> stack_;
};

TEST_P(Steering, EditsCarryOnFromTheStateUntilReset) {
  Step step = counter();
  stack().set_steps({step});
  take_steps(3);
  EXPECT_FALSE(status().steered);
  EXPECT_EQ(stack().recipe()[0].arguments.at("iterations").text, "3");

  step.arguments["set"] = "by=10";
  stack().set_steps({step});
  take_steps(2);
  EXPECT_EQ(corner(), 23);
  EXPECT_TRUE(status().steered);
  EXPECT_THAT(status().curves.all.at(0).values, ElementsAre(1, 2, 3, 13, 23));

  step = counter("field fresh = 7; field u; u = u + step");
  stack().set_steps({step});
  take_steps(1);
  EXPECT_EQ(corner(0), 7);
  EXPECT_EQ(corner(1), 28);

  stack().control(1, Control::reset);
  settle();
  EXPECT_EQ(corner(1), 0);
  EXPECT_FALSE(status().steered);
}

TEST_P(Steering, TheOldRuleRunsOnPastAMistake) {
  stack().set_steps({counter()});
  take_steps(2);
  stack().set_steps({counter("field u\nu = v")});
  take_steps(2);
  EXPECT_EQ(corner(), 4);
  EXPECT_EQ(status().place.value_or(expression::Place{}).line, 2);
  EXPECT_EQ(stack().recipe()[0].arguments.at("rule"), counter().arguments.at("rule"));
  stack().set_steps({counter()});
  take_steps(1);
  EXPECT_EQ(corner(), 5);
  EXPECT_EQ(status().error, "");
  EXPECT_FALSE(status().steered);
}

TEST_P(Steering, ARuleThatBlowsUpPausesOnItsLastGoodState) {
  stack().set_steps({counter("field u; u = u + 1 + 0 / (u - 5)")});
  settle();
  EXPECT_EQ(status().state, State::paused);
  EXPECT_THAT(status().error, HasSubstr("'u' reached NaN or infinity in step 6"));
  EXPECT_EQ(corner(), 5);
  stack().set_steps({counter()});
  take_steps(1);
  EXPECT_EQ(corner(), 6);
}

TEST_P(Steering, BuiltInIterationsCarryOnUnlessTheyHaveFinished) {
  for (const auto& [operation, flag] :
       {std::pair{"diffuse", "dt"}, {"advect", "dt"}, {"gvf", "mu"}}) {
    stack().set_steps({});
    Step step{{operation, {{"iterations", "5"}, {flag, "0.1"}}}, 1};
    if (step.operation == "diffuse") step.arguments["kappa"] = "0.5";
    stack().set_steps({step});
    take_steps(2);
    const Grids wanted = grids_of(run(operation, *input, step.arguments));
    // The same number in other words, so that the result is known.
    step.arguments[flag] = "0.10";
    stack().set_steps({step});
    stack().control(1, Control::run);
    settle();
    EXPECT_TRUE(status().steered) << operation;
    EXPECT_EQ(reference::relative_l2(shown(), wanted), 0) << operation;

    stack().control(1, Control::replay);
    settle();
    step.arguments[flag] = "0.05";
    stack().set_steps({step});
    settle();
    EXPECT_FALSE(status().steered) << operation;
    EXPECT_EQ(reference::relative_l2(shown(), grids_of(run(operation, *input, step.arguments))), 0);
  }
}

TEST_P(Steering, StepsBelowFollowEachFrame) {
  Step leader = counter();
  leader.steps_per_frame = 3;
  Step endless = counter();
  endless.id = 3;
  endless.arguments.erase("size");
  stack().set_steps({leader, {{"arithmetic", {{"multiply", "2"}}}, 2}, endless});
  for (const double wanted : {6, 12, 18}) {
    do {
      stack().advance();
      stack().take_turns(false, false);
    } while (!stack().between_frames());
    EXPECT_EQ(corner(), wanted);
    EXPECT_EQ(status(0).state, State::running);
    EXPECT_EQ(status(2).state, State::waiting);
  }
}

TEST_P(Steering, TheBrushPaintsScalarsAndPushesVectors) {
  stack().set_steps({counter("field u; vector w")});
  take_steps(0);
  const std::vector<StateField> fields = status().fields;
  ASSERT_EQ(fields.size(), 2);
  for (const StateField& field : fields)
    stack().paint(1, {{Shape::of({4, 5, 6})}, {0, 0, 0}, {0, 2, 0}, field, 1, 5});
  take_steps(1);
  EXPECT_THAT((std::array{corner(0), corner(1), corner(2), corner(3)}), ElementsAre(5, 0, 5, 0));
  EXPECT_EQ(shown()[0].values.back(), 0);
  EXPECT_TRUE(stack().is_steered());
}

TEST_P(Steering, RecordedStatesCanBeVisitedGoneOnFromAndSaved) {
  Step step = counter("field u; u = u + step");
  step.arguments["record-every"] = "2";
  stack().set_steps({step});
  take_steps(7);
  stack().go_back_to(1, 2);
  EXPECT_EQ(corner(), 1);
  EXPECT_THAT(status().recorded, ElementsAre(2, 4, 6, 7));
  EXPECT_EQ(stack().recorded_series(1)->geometry().shape.t, 3);
  stack().go_back_to(1, 7);
  EXPECT_EQ(corner(), 21);

  stack().go_back_to(1, 4);
  take_steps(1);
  EXPECT_EQ(corner(), 10);
  EXPECT_THAT(status().recorded, ElementsAre(2, 4));
  EXPECT_EQ(value_at(stack().recorded_series(1)->view(1, 0), {}), 6);
  EXPECT_FALSE(status().steered);
}

VOXMILL_ON_EVERY_DEVICE(Steering);

TEST(Curves, ALongRunKeepsEvenlySpacedPointsAndTheLast) {
  Curves curves;
  for (Index i = 1; i <= 100000; ++i) curves.add(i, {{"twice", 2.0 * static_cast<double>(i)}});
  EXPECT_LE(curves.iterations.size(), 4096);
  EXPECT_EQ(curves.iterations[1] - curves.iterations[0],
            curves.iterations[3000] - curves.iterations[2999]);
  EXPECT_EQ(curves.all.at(0).values.back(), 200000);
}

}  // namespace
}  // namespace voxmill::internal::testing

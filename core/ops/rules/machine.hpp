#pragma once

#include "expression/pass.hpp"
#include "ops/rules/poisson.hpp"
#include "ops/rules/setup.hpp"

namespace voxmill::internal::ops {

// Where and when a plan is run.
struct Moment {
  Point origin;
  Box core;
  Index step = 0;
  // Sets the random numbers of one item apart from another's.
  Index item = 0;
  // Where the outputs are wanted, if that is known.
  std::span<const Field> targets{};
};

// Runs the plans of a rule on a device, for windows of one extent. A run never writes to the fields
// that it is given: it takes other buffers from a pool, so handing on a field costs nothing.
class RuleMachine {
 public:
  // The first value that was not finite.
  struct Failure {
    Index step;
    std::size_t channel;
  };

  RuleMachine(Device& device, RuleSetup setup, Extent window, std::vector<expression::Plan> plans,
              Index buffers);

  const RuleSetup& setup() const { return setup_; }
  const expression::Plan& plan(std::size_t number) const { return programs_.at(number).plan; }
  // Whether its kernels are compiled.
  bool ready() const;
  void wait(std::size_t number, const Monitor& monitor) const;

  // The outputs stay as they are until a run that is not given them.
  Channels run(std::size_t number, const Channels& fields, const Moment& moment);
  // Whether it can take two steps of the plan in one pass, and the same for that. It leaves the
  // first one's values in `earlier`.
  bool doubles(std::size_t number) const { return programs_.at(number).double_step != nullptr; }
  Channels run_twice(std::size_t number, const Channels& fields, Moment moment,
                     std::vector<double>& earlier);
  // Of the plan's latest run, by node. Only its uniform nodes have one.
  const std::vector<double>& values(std::size_t number) const {
    return programs_.at(number).values;
  }
  // Waits for the device. It tells of the runs since the last call, which may be at most 1000 steps
  // apart.
  std::optional<Failure> take_failure();
  Index unchecked_steps() const {
    return latest_step_ + 1 - first_unchecked_step_.value_or(latest_step_ + 1);
  }

  // Gives each field a buffer of its own, which the caller may change.
  std::vector<Field> make_writable(Channels& fields);
  Channels blank(std::size_t count) const {
    return {pool_.begin(), pool_.begin() + static_cast<Index>(count)};
  }

 private:
  struct Program {
    expression::Plan plan;
    // For each stage that is a pass.
    std::vector<std::unique_ptr<expression::CompiledPass>> passes{};
    std::vector<std::optional<expression::Linking>> links{};
    std::unique_ptr<expression::CompiledPass> double_step{};
    std::vector<double> values{};
  };

  void prepare(Program& program, std::size_t number);
  std::optional<expression::Linking> linking_for(const expression::Plan& plan, std::size_t number);
  Convolution& convolution(int kernel);
  Field unused_buffer(const Channels& fields);
  void begin(Program& program, const Channels& fields, const Moment& moment);
  void place_writes(const Program& program, const expression::Stage& stage, const Channels& held,
                    const Moment& moment);
  Channels end(const Program& program);
  void convolve(Program& program, std::size_t number);
  void advect(const expression::Stage& stage);
  void run_pass(Program& program, std::size_t number, const Moment& moment);
  void fill_call(expression::PassCall& call, const Program& program, const expression::Stage& stage,
                 const Moment& moment) const;
  void merge_totals(const expression::Plan& plan, const expression::Stage& stage, Index parts,
                    const Frame& frame, std::vector<double>& values);
  Field written(expression::NodeId node) const;

  Device& device_;
  RuleSetup setup_;
  Extent window_;
  std::vector<Buffer> pool_;
  std::vector<Program> programs_;
  Convolvers convolvers_{device_};
  std::map<int, std::unique_ptr<Convolution>> convolutions_;
  std::map<int, PoissonSolver> solvers_;
  std::unique_ptr<Texture<float>> scalar_texture_;
  std::unique_ptr<Texture<Texel4>> vector_texture_;
  PitchedBuffer<Texel4> texels_;
  PitchedBuffer<double> partial_totals_;
  // One int, as Frame has it.
  Buffer failure_;
  std::optional<Index> first_unchecked_step_;
  Index latest_step_ = 0;
  // The volume that a link has left loaded in a convolver.
  std::pair<const Convolver*, const float*> loaded_{};

  // Of the run under way.
  std::vector<ConstField> stored_;
  std::array<expression::PassCall, 2> calls_;
};

}  // namespace voxmill::internal::ops

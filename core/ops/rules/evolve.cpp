#include <algorithm>

#include "ops/declaration.hpp"
#include "ops/rules/machine.hpp"
#include "ops/tiles.hpp"

namespace voxmill::internal::ops {
namespace {

using expression::NodeId;
using expression::Op;

enum PlanNumber : std::size_t { start_plan, step_plan };

// Looking for a failure makes the device idle for a moment.
constexpr Index steps_between_checks = 64;

std::vector<std::string> channel_names(const expression::Rule& rule) {
  std::vector<std::string> names;
  for (const expression::Variable& field : rule.fields) {
    for (std::size_t part = 0; part < field.channels(); ++part)
      names.push_back(field.is_vector ? field.name + "." + "xyz"[part] : field.name);
  }
  return names;
}

Index buffers_for(std::span<const expression::Plan> plans) {
  return std::max(plans[start_plan].volumes,
                  std::ssize(plans[step_plan].outputs) + plans[step_plan].volumes);
}

// The totals behind the plots, step by step. Those of tiles add up.
class PlotLog {
 public:
  explicit PlotLog(const expression::Plan& plan) : plan_(plan) {
    const std::vector<bool> plotted = plan.tree.needed_by(plan.plots);
    for (NodeId id = 0; id < plan.tree.size(); ++id) {
      if (plotted[id] && is_total(plan.tree[id].op)) nodes_.push_back(id);
    }
  }

  void add(Index step, const std::vector<double>& values) {
    if (plan_.plots.empty()) return;
    std::vector<double> tally{static_cast<double>(step)};
    for (const NodeId id : nodes_) tally.push_back(values[id]);
    add_tallies(tally);
  }

  // Each step's number, followed by its totals.
  std::vector<double> take_tallies() {
    std::vector<double> tallies;
    for (const auto& [step, totals] : std::exchange(totals_, {})) {
      tallies.push_back(static_cast<double>(step));
      tallies.insert(tallies.end(), totals.begin(), totals.end());
    }
    return tallies;
  }

  void add_tallies(std::span<const double> tallies) {
    for (; !tallies.empty(); tallies = tallies.subspan(1 + nodes_.size())) {
      const auto [entry, is_new] =
          totals_.try_emplace(static_cast<Index>(tallies[0]), nodes_.size());
      for (std::size_t i = 0; i < nodes_.size(); ++i) {
        const Op op = plan_.tree[nodes_[i]].op;
        const double own = tallies[1 + i];
        double& total = entry->second[i];
        const double extreme = op == Op::least ? min_of(total, own) : max_of(total, own);
        const double joined = op == Op::sum ? total + own : extreme;
        total = is_new ? own : joined;
      }
    }
  }

  Row row_of(const RuleSetup& setup, const std::vector<double>& values) const {
    Row row;
    for (std::size_t i = 0; i < plan_.plots.size(); ++i)
      row.emplace_back(setup.rule.plots[i].name, values[plan_.plots[i]]);
    return row;
  }

  Table take(const RuleSetup& setup) {
    Table table;
    std::vector<double> given = setup.given;
    std::vector<double> values(plan_.tree.size());
    for (const auto& [step, totals] : std::exchange(totals_, {})) {
      given[expression::given_step] = static_cast<double>(step);
      for (std::size_t i = 0; i < nodes_.size(); ++i) values[nodes_[i]] = totals[i];
      plan_.tree.evaluate_uniform(given, values);
      Row row = row_of(setup, values);
      row.insert(row.begin(), {"iteration", step + 1});
      table.add(row);
    }
    return table;
  }

  void clear() { totals_.clear(); }

 private:
  const expression::Plan& plan_;
  std::vector<NodeId> nodes_;
  std::map<Index, std::vector<double>> totals_;
};

class EvolveRunner final : public ResumableRunner {
 public:
  EvolveRunner(Device& device, Index iterations, const RuleSetup& setup, Extent window,
               const std::vector<expression::Plan>& plans)
      : ResumableRunner(device, iterations),
        machine_(device, setup, window, plans, buffers_for(plans)),
        log_(machine_.plan(step_plan)),
        names_(channel_names(setup.rule)),
        fields_(machine_.blank(names_.size())) {}

  Channels result() override {
    check();
    return fields_;
  }
  std::vector<Field> state() override {
    check();
    return machine_.make_writable(fields_);
  }
  std::vector<std::string> state_names() override { return names_; }
  bool starts_with_state() const override { return true; }
  bool ready() const override { return machine_.ready(); }
  std::string failure() const override { return failure_; }

  std::vector<Value> take_values() override { return {log_.take(machine_.setup())}; }
  std::vector<double> take_tallies() override { return log_.take_tallies(); }
  void add_tallies(std::span<const double> tallies) override { log_.add_tallies(tallies); }
  Row plotted() override {
    check();
    return log_.row_of(machine_.setup(), machine_.values(step_plan));
  }

 private:
  Moment moment(Index step, std::span<const Field> targets = {}) const {
    return {item().origin, item().core, step, 0, targets};
  }

  std::string failure_text(const RuleMachine::Failure& failure, bool is_start) const {
    const std::string& name = names_.at(failure.channel);
    if (is_start)
      return fmt::format("field '{}' starts from NaN or infinity. Check its formula", name);
    return fmt::format(
        "field '{}' reached NaN or infinity in step {}. Take smaller steps, or guard a division, "
        "root or logarithm",
        name, failure.step + 1);
  }

  void throw_if_failed(bool is_start) {
    const auto failure = machine_.take_failure();
    if (failure && item().checks_finite) throw Error("{}", failure_text(*failure, is_start));
  }

  // Does the work that was put off, and looks for a failure.
  void check() {
    if (std::exchange(owes_start_, false)) {
      fields_ = machine_.run(start_plan, item().channels, moment(0));
      throw_if_failed(true);
    }
    if (std::exchange(owes_step_, false)) take_step(steps_done() - 1, {});
    throw_if_failed(false);
  }

  void set_out(Monitor& monitor) override {
    // What a run that was given up has left.
    machine_.take_failure();
    failure_.clear();
    owes_start_ = owes_step_ = false;
    fields_ = machine_.blank(names_.size());
    if (steps_done() > 0) return;
    if (item().origin + item().core.corner == Point{}) log_.clear();
    owes_start_ = true;
    if (item().is_steered) return;
    machine_.wait(start_plan, monitor);
    check();
    machine_.wait(step_plan, monitor);
  }

  void advance(Monitor& monitor) override {
    if (item().is_steered) {
      advance_safely(monitor);
      return;
    }
    const bool is_last = steps_done() + 1 == step_limit();
    const auto targets = is_last ? std::span(item().targets) : std::span<const Field>();
    if (std::exchange(owes_step_, false)) {
      take_two_steps(steps_done() - 1, targets);
    } else if (machine_.doubles(step_plan) && !is_last) {
      owes_step_ = true;
      return;
    } else {
      take_step(steps_done(), targets);
    }
    if (machine_.unchecked_steps() >= steps_between_checks) check();
  }

  void take_step(Index step, std::span<const Field> targets) {
    fields_ = machine_.run(step_plan, fields_, moment(step, targets));
    log_.add(step, machine_.values(step_plan));
  }

  void take_two_steps(Index step, std::span<const Field> targets) {
    fields_ = machine_.run_twice(step_plan, fields_, moment(step, targets), earlier_values_);
    log_.add(step, earlier_values_);
    log_.add(step + 1, machine_.values(step_plan));
  }

  // A step that fails is not taken.
  void advance_safely(const Monitor& monitor) {
    machine_.wait(step_plan, monitor);
    check();
    const Channels next = machine_.run(step_plan, fields_, moment(steps_done()));
    const auto failure = machine_.take_failure();
    failure_ = failure ? failure_text(*failure, false) : "";
    if (failure) {
      skip_to(steps_done() - 1);
    } else {
      fields_ = next;
    }
  }

  RuleMachine machine_;
  PlotLog log_;
  std::vector<std::string> names_;
  Channels fields_;
  std::string failure_;
  // A steered item starts without waiting for the compiler.
  bool owes_start_ = false;
  // The latest step waits to be taken in one pass with the next.
  bool owes_step_ = false;
  std::vector<double> earlier_values_;
};

struct Evolve {
  static constexpr auto name = "evolve";
  static constexpr auto summary = "Run an update rule that you type, or one from the gallery";
  static constexpr auto example = "--size 128 --rule gray-scott --iterations 4000 --set feed=0.037";
  static Traits traits() {
    return {.family = Family::evolution,
            .keeps_grid = false,
            .plots = Plot::own,
            .carries_on = true,
            .input_help = "The volume whose channels the first fields start from",
            .further_outputs = {{.name = "plots",
                                 .help = "the rule's plots, with a row for each step",
                                 .flag = "plot-csv",
                                 .spans_channels = true}}};
  }

  RuleScript rule;
  Index iterations = 100;
  std::optional<Counts> size;
  RuleOptions options;

  void parameters(auto& visit) {
    visit("rule", rule, "A file, a name from the gallery, or the rule itself",
          required().starting_at("field u\nparameter rate = 0.1 in 0 .. 0.16\n\n"
                                 "u = u + rate * laplacian(u)\nplot highest = max(u)\n"));
    visit("iterations", iterations, "How many steps to take", at_least(0).counts_steps());
    visit("size", size, "Start from the rule's own formulas on this grid, with no input",
          at_least(1).unit("voxels").otherwise("the input's").replaces_input());
    options.parameters(visit);
  }

  std::optional<Geometry> own_grid() const {
    if (!size) return std::nullopt;
    return Geometry{Shape::of({size->z, size->y, size->x})};
  }

  Index given_channels(const Geometry& input) const { return size ? 0 : input.shape.c; }

  std::vector<expression::Plan> plans(const RuleSetup& setup, const Geometry& input,
                                      Extent window) const {
    return {setup.plan(window, given_channels(input)), setup.plan(window)};
  }

  void check(const Geometry& input, Monitor& monitor) const {
    const expression::Rule parsed = rule.as_rule();
    for (const std::string& warning : parsed.warnings) monitor.warning(rule.label + ", " + warning);
    Index left = given_channels(input);
    for (const expression::Variable& field : parsed.fields) {
      if (field.is_vector && left > 0 && left < 3) {
        throw Error(
            "vector '{}' needs three of the input's channels, and only {} left for it. "
            "Declare the fields in the input's order, or use select",
            field.name, left == 1 ? "one is" : "two are");
      }
      left -= static_cast<Index>(field.channels());
    }
    if (left > 0) {
      throw Error(
          "the input has {} channels, and the rule's fields take {}. Declare more fields, "
          "or choose channels with select",
          input.shape.c, parsed.next.size());
    }
  }

  Footprint footprint(const Geometry& input) const {
    const RuleSetup setup(rule, rule.as_rule(), options, input);
    const std::vector<expression::Plan> both = plans(setup, input, setup.whole);
    Geometry output = input;
    output.forget_channels();
    output.channel_names = channel_names(setup.rule);
    output.shape.c = std::ssize(output.channel_names);
    output.vector_field = setup.rule.fields.size() == 1 && setup.rule.fields[0].is_vector;
    Footprint footprint{.output = output,
                        .memory = float_volumes(setup.whole, buffers_for(both)),
                        .needs_finite_input = true,
                        .item_inputs = given_channels(input),
                        .item_outputs = output.shape.c,
                        .steps_alone = iterations,
                        // Its passes check what they write.
                        .keeps_range = true};
    setup.complete(footprint, both);
    for (const NodeId id : both[step_plan].outputs) {
      const expression::Plan& plan = both[step_plan];
      if (plan.suits_double_steps && plan.tree[id].op != Op::field && plan.outlasts_next_step(id))
        footprint.gpu_scratch = footprint.gpu_scratch + float_volumes(setup.whole, 1);
    }
    return footprint;
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input,
                                  const Window& window) const {
    const RuleSetup setup(rule, rule.as_rule(), options, input);
    return std::make_unique<EvolveRunner>(device, iterations, setup, window.output,
                                          plans(setup, input, window.output));
  }
};

}  // namespace

OperationType evolve_operation() { return declare<Evolve>(); }

}  // namespace voxmill::internal::ops

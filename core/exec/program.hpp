#pragma once

#include "exec/files.hpp"
#include "ops/operation.hpp"

namespace voxmill::internal::exec {

using StepId = std::size_t;

// What "@ID", "@ID:OUTPUT" or "@input" stands for.
struct Link {
  std::optional<StepId> step;  // nothing for the program's input
  std::size_t output = 0;
};

inline constexpr std::string_view input_link = "@input";

// Whether a text could be an id: letters, digits, - and _.
bool is_id(std::string_view text);
// Whether a text has the form of a link, whatever it names.
bool looks_like_link(std::string_view text);

// Every port of a step holds a link, the path of a file or a volume.
struct ProgramStep {
  const OperationType* type = nullptr;
  Arguments arguments;
  Argument input{std::string(input_link)};
  std::string id{};
  // Set by Program::check, if no argument is a link.
  std::shared_ptr<const Operation> operation{};
};

// A graph of steps, of which the last gives the result.
class Program {
 public:
  // A link, and the parameter that holds it; null for the step's first input.
  struct Use {
    const Parameter* parameter;
    Link link;
  };

  // A step without an id is given one that no user could write.
  StepId add(ProgramStep step);
  // Of one step, checked.
  static std::shared_ptr<const Program> of(const OperationType& type, const Arguments& arguments,
                                           Files& files, Monitor& monitor);

  std::size_t size() const { return steps_.size(); }
  StepId last() const { return steps_.size() - 1; }
  const ProgramStep& operator[](StepId step) const { return steps_.at(step); }

  // Nothing if the argument is no link to a step of this program. Throws if it is one, but to an
  // output that the step lacks.
  std::optional<Link> link_of(const Argument& argument) const;
  std::vector<Use> uses_of(StepId step) const;
  // `goal` and all that it rests on, each after what it uses. The search stops at steps that are
  // `had`. Throws Cycle.
  std::vector<StepId> order(StepId goal, const std::function<bool(StepId)>& had = {}) const;
  // For each step, those that use it themselves.
  std::vector<std::vector<StepId>> users() const;
  // For each step, whether it rests on this one or, without one, on the program's input.
  std::vector<bool> dependents(std::optional<StepId> step) const;
  bool reads_input() const;
  // Whether a step has to be computed before the shape of the goal's result is known.
  bool settles_late(StepId goal) const;

  // Reads the step's files and validates its parameters, as far as that needs no other step.
  void check(StepId step, Files& files, Monitor& monitor);
  // `bring` gives an argument for a port what it stands for. Kernels and the like that are in files
  // are left to their parameters, which may not take the text for a path.
  std::shared_ptr<const Operation> configure(
      StepId step, Files& files, Monitor& monitor,
      const std::function<void(const Parameter&, Argument&)>& bring) const;

 private:
  void refuse_unknown_ids(StepId step) const;

  std::vector<ProgramStep> steps_;
  std::map<std::string, StepId, std::less<>> ids_;
};

class Cycle : public UsageError {
 public:
  Cycle(StepId closing, std::string_view id)
      : UsageError("the steps form a cycle: '{}' needs its own result", id), step(closing) {}

  StepId step;
};

// Whether the argument is a path or a link, and not a number or formula in its place.
bool names_port(const Parameter& parameter, const Argument& argument);

}  // namespace voxmill::internal::exec

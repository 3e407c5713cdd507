#include "exec/program.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace voxmill::internal::exec {
namespace {

ValueKind kind_taken(const Parameter* parameter) {
  const bool is_transform = parameter != nullptr && parameter->kind == ParameterKind::transform;
  return is_transform ? ValueKind::transform : ValueKind::volume;
}

}  // namespace

bool is_id(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c > 0x7F;
  });
}

bool looks_like_link(std::string_view text) {
  if (!text.starts_with('@')) return false;
  const std::size_t colon = text.find(':');
  return is_id(text.substr(1, colon - 1)) &&
         (colon == std::string_view::npos || is_id(text.substr(colon + 1)));
}

bool names_port(const Parameter& parameter, const Argument& argument) {
  return parameter.is_port() && !argument.text.empty() &&
         (parameter.is_path == nullptr || argument.text.starts_with('@') ||
          parameter.is_path(argument.text));
}

StepId Program::add(ProgramStep step) {
  if (step.id.empty()) step.id = fmt::format("step {}", steps_.size() + 1);
  ids_[step.id] = steps_.size();
  steps_.push_back(std::move(step));
  return last();
}

std::shared_ptr<const Program> Program::of(const OperationType& type, const Arguments& arguments,
                                           Files& files, Monitor& monitor) {
  auto program = std::make_shared<Program>();
  program->check(program->add({&type, arguments}), files, monitor);
  return program;
}

std::optional<Link> Program::link_of(const Argument& argument) const {
  const std::string_view text = argument.text;
  if (text == input_link) return Link{};
  if (!text.starts_with('@')) return std::nullopt;
  const std::size_t colon = text.find(':');
  const auto found = ids_.find(text.substr(1, colon - 1));
  if (found == ids_.end()) return std::nullopt;
  if (colon == std::string_view::npos) return Link{found->second};
  return Link{found->second, steps_[found->second].type->output_named(text.substr(colon + 1))};
}

std::vector<Program::Use> Program::uses_of(StepId step) const {
  const ProgramStep& own = steps_.at(step);
  std::vector<Use> uses;
  const auto consider = [&](const Parameter* parameter, const Argument& argument) {
    if (const auto link = link_of(argument)) uses.push_back({parameter, *link});
  };
  if (own.type->reads_input(own.arguments)) consider(nullptr, own.input);
  for (const auto& [name, argument] : own.arguments) {
    if (const Parameter* parameter = own.type->parameter(name); parameter && parameter->is_port())
      for_each_listed(argument, [&](const Argument& one) { consider(parameter, one); });
  }
  return uses;
}

std::vector<StepId> Program::order(StepId goal, const std::function<bool(StepId)>& had) const {
  std::vector<StepId> sorted;
  // Each step that has been entered, and whether it has been left.
  std::map<StepId, bool> visits;
  std::vector<std::pair<StepId, bool>> stack{{goal, false}};
  while (!stack.empty()) {
    const auto [step, leaving] = stack.back();
    stack.pop_back();
    if (leaving) {
      visits[step] = true;
      sorted.push_back(step);
      continue;
    }
    if (had && had(step)) continue;
    if (!visits.emplace(step, false).second) continue;
    stack.emplace_back(step, true);
    for (const auto& [parameter, link] : uses_of(step)) {
      if (!link.step) continue;
      if (const auto visit = visits.find(*link.step); visit != visits.end() && !visit->second)
        throw about(parameter ? parameter->name : "input", Cycle(step, steps_[*link.step].id));
      stack.emplace_back(*link.step, false);
    }
  }
  return sorted;
}

std::vector<std::vector<StepId>> Program::users() const {
  std::vector<std::vector<StepId>> all(size());
  for (StepId user = 0; user < size(); ++user) {
    for (const Use& use : uses_of(user)) {
      if (use.link.step) all[*use.link.step].push_back(user);
    }
  }
  return all;
}

std::vector<bool> Program::dependents(std::optional<StepId> step) const {
  std::multimap<std::optional<StepId>, StepId> users;
  for (StepId user = 0; user < size(); ++user) {
    for (const Use& use : uses_of(user)) users.emplace(use.link.step, user);
  }
  std::vector<bool> found(size());
  for (std::vector open{step}; !open.empty();) {
    const auto [first, end] = users.equal_range(open.back());
    open.pop_back();
    for (auto user = first; user != end; ++user) {
      if (!found[user->second]) open.emplace_back(user->second);
      found[user->second] = true;
    }
  }
  return found;
}

bool Program::reads_input() const { return std::ranges::count(dependents(std::nullopt), true) > 0; }

bool Program::settles_late(StepId goal) const {
  const auto is_whole = [](const Use& use) { return use.parameter && !use.parameter->by_parts; };
  return std::ranges::any_of(order(goal), [&](StepId step) {
    return steps_[step].type->on_host || steps_[step].type->studies ||
           std::ranges::any_of(uses_of(step), is_whole);
  });
}

void Program::refuse_unknown_ids(StepId step) const {
  const auto consider = [&](const std::string& name, const Argument& argument) {
    std::error_code unreadable;
    try {
      if (!looks_like_link(argument.text) || link_of(argument)) return;
    } catch (UsageError& error) {
      error.parameter = name;
      throw;
    }
    if (std::filesystem::exists(argument.text, unreadable)) return;
    std::vector<std::string> known{std::string(input_link)};
    for (const auto& [id, number] : ids_) {
      if (is_id(id)) known.push_back("@" + id);
    }
    throw about(name, UsageError("--{} is '{}', but no step has that id.{}", name, argument.text,
                                 suggestion(argument.text, known)));
  };
  consider("input", steps_[step].input);
  for (const auto& [name, argument] : steps_[step].arguments) {
    if (const Parameter* parameter = steps_[step].type->parameter(name);
        parameter && parameter->is_port())
      for_each_listed(argument, [&](const Argument& one) { consider(name, one); });
  }
}

void Program::check(StepId step, Files& files, Monitor& monitor) {
  refuse_unknown_ids(step);
  for (const auto& [name, argument] : steps_[step].arguments) {
    const Parameter* parameter = steps_[step].type->parameter(name);
    if (parameter != nullptr && parameter->spelt_out) files.note_text(argument.text);
  }
  bool has_links = false;
  for (const auto& [parameter, link] : uses_of(step)) {
    has_links = has_links || parameter != nullptr;
    const ValueKind given =
        link.step ? steps_[*link.step].type->kind_of(link.output) : ValueKind::volume;
    if (given == kind_taken(parameter)) continue;
    const std::string name = parameter ? parameter->name : "input";
    throw about(name, UsageError("--{} must be a {}, and is given a {}", name,
                                 name_of(kind_taken(parameter)), name_of(given)));
  }
  if (const Argument& input = steps_[step].input; !link_of(input) && !input.volume) {
    try {
      files.open(input.text, monitor);
    } catch (Error& error) {
      error.parameter = "input";
      throw;
    }
  }
  const auto operation =
      configure(step, files, monitor, [&](const Parameter& parameter, Argument& argument) {
        if (link_of(argument)) {
          argument.volume = std::make_shared<const Volume>(Geometry{}, std::array{1.0F});
          argument.transform = std::make_shared<const Transform>();
        }
        if (!parameter.by_parts) return;
        argument.geometry = std::make_shared<const Geometry>(
            argument.volume ? argument.volume->geometry()
                            : files.open(argument.text, monitor)->geometry());
      });
  if (!has_links) steps_[step].operation = operation;
}

std::shared_ptr<const Operation> Program::configure(
    StepId step, Files& files, Monitor& monitor,
    const std::function<void(const Parameter&, Argument&)>& bring) const {
  const OperationType& type = *steps_.at(step).type;
  Arguments arguments = steps_[step].arguments;
  for (const Parameter& parameter : type.parameters) {
    const auto found = arguments.find(parameter.name);
    if (found == arguments.end() || !parameter.is_port()) continue;
    try {
      for_each_listed(found->second, [&](Argument& one) {
        if (!one.volume && !names_port(parameter, one)) return;
        if (parameter.kind == ParameterKind::transform && !link_of(one))
          one.transform = files.transform(one.text, monitor);
        bring(parameter, one);
      });
    } catch (Error& error) {
      error.parameter = parameter.name;
      throw;
    }
  }
  return type.configure(arguments,
                        [&](const std::string& path) { return files.whole(path, monitor); });
}

}  // namespace voxmill::internal::exec

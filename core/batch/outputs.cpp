#include "batch/outputs.hpp"

#include <algorithm>

#include <ranges>
#include "io/formats/list.hpp"
#include "io/names.hpp"
#include "io/output_file.hpp"
#include "io/value_files.hpp"
#include "ops/operations.hpp"

namespace voxmill::internal::batch {

std::string without_extension(const std::string& name) {
  std::size_t longest = 0;
  const auto consider = [&](const auto& formats) {
    for (const auto* format : formats)
      longest = std::max(longest, matching_extension(name, format->extensions).size());
  };
  consider(input_formats());
  consider(output_formats());
  longest =
      std::max(longest, matching_extension(name, ".csv .json .tfm .ply .stl .glb .gltf").size());
  return name.substr(0, name.size() - longest);
}

std::vector<Destination> destinations_of(const Recipe& recipe,
                                         const std::filesystem::path& result) {
  const std::filesystem::path whole = without_slash(result);
  const auto beside = [&](const std::string& end) {
    return whole.parent_path() / (without_extension(whole.filename()) + "_" + end);
  };
  std::vector<Destination> all;
  for (StepId step = 0; step < recipe.size(); ++step) {
    const RecipeStep& own = recipe[step];
    for (const auto& [output, name] : own.saves) all.push_back({step, output, beside(name)});
    const ValueKind kind = operation_named(own.operation).gives;
    if (step + 1 < recipe.size() && !own.saves.contains(0) &&
        (kind == ValueKind::table || kind == ValueKind::mesh)) {
      const std::string name =
          own.label.empty() ? fmt::format("{}-{}", own.operation, step + 1) : own.label;
      all.push_back({step, 0, beside(name + usual_extension(kind))});
    }
  }
  all.push_back({recipe.size() - 1, 0, result});
  return all;
}

void warn_of_unwritten_saves(const Recipe& recipe, Monitor& monitor) {
  if (destinations_of(recipe, "result").size() > 1)
    monitor.warning("what the recipe's steps save is written only by 'voxmill run' and the viewer");
}

Outputs::Outputs(const Program& program, std::vector<Destination> destinations,
                 std::optional<DType> dtype, WriteOptions options, Monitor& monitor)
    : writing(std::move(options)),
      program_(program),
      destinations_(std::move(destinations)),
      dtype_(dtype),
      monitor_(monitor),
      sinks_(destinations_.size()),
      values_(destinations_.size()) {
  writing.commit = std::make_shared<Commit>();
}

void Outputs::claim() const {
  for (const Destination& one : std::views::reverse(destinations_)) {
    if (one.path.empty()) continue;
    (is_volume_file(one.path, kind_of(one)) ? claim_volume : claim_output)(one.path, writing);
  }
}

void Outputs::discard() {
  std::ranges::fill(sinks_, nullptr);
  writing.commit.reset();
}

WriteOptions Outputs::options_for(const Destination& one) const {
  WriteOptions options = writing;
  if (&one != &destinations_.back()) options.storage = {};
  return options;
}

void Outputs::check_names() const {
  for (const Destination& one : destinations_) {
    if (one.path.empty()) continue;
    check_value_name(one.path, kind_of(one));
    is_volume_file(one.path, kind_of(one)) ? check_output(one.path, options_for(one))
                                           : check_writable(one.path, writing);
  }
}

DType Outputs::dtype_for(std::size_t index, const Node& node) const {
  if (dtype_ && index + 1 == destinations_.size()) return *dtype_;
  return can_hold(destinations_[index].path, node.usual) ? node.usual : DType::float32;
}

void Outputs::create(const Node& result, const StoreRoom& room, Drain& drain) {
  create(destinations_.size() - 1, result, room, drain);
}

void Outputs::create(std::size_t index, const Node& node, const StoreRoom& room, Drain& drain) {
  const std::filesystem::path& path = destinations_[index].path;
  const DType dtype = dtype_for(index, node);
  const Shape& shape = node.geometry().shape;
  if (!dtype_ && dtype != node.usual && is_integer(node.usual) && is_wide(node.exact)) {
    monitor_.warning(fmt::format(
        "'{}' cannot hold {}, so it has float32, which merges labels above 2^24; .nrrd keeps them",
        path.native(), name_of(node.usual)));
  }
  double seconds = 0;
  {
    const Timed timed(seconds);
    auto writer = in_any_order(
        create_volume(path, node.geometry(), dtype, options_for(destinations_[index]), monitor_),
        shape, dtype, room, monitor_);
    sinks_[index] = std::make_shared<FileSink>(std::move(writer), shape, dtype, drain);
  }
  sinks_[index]->seconds = seconds;
  if (index + 1 < destinations_.size()) return;
  geometry = node.geometry();
  if (keeps_checksum) sinks_[index]->checksum = 0;
}

void Outputs::compute(Executor& executor, const StoreRoom& room, Drain& drain) {
  // A mistake in the last step should show before hours go into the first.
  executor.settle(destinations_.back().step, monitor_);
  const std::vector<std::vector<StepId>> users = program_.users();
  for (std::size_t i = 0; i < destinations_.size(); ++i) {
    const auto& [step, output, path] = destinations_[i];
    if (kind_of(destinations_[i]) != ValueKind::volume) {
      values_[i] = executor.value_of(step, output, monitor_);
      continue;
    }
    const Node& node = executor.settle(step, monitor_);
    if (!sinks_[i] && !are_written_elsewhere) create(i, node, room, drain);
    const bool is_needed_later =
        i + 1 < destinations_.size() && (step == destinations_[i + 1].step || !users[step].empty());
    if (is_needed_later) executor.keep(step, monitor_);
    std::shared_ptr<Sink> sink = sinks_[i];
    if (!sink) sink = std::make_shared<Unwritten>(DType::float32);
    executor.run(step, sink, monitor_);
  }
  results = executor.settle(destinations_.back().step, monitor_).results.value_or(Results());
}

void Outputs::check_written() const {
  for (const auto& one : sinks_) {
    if (one) one->throw_if_failed();
  }
}

void Outputs::finish() {
  for (std::size_t i = 0; i < destinations_.size(); ++i) {
    if (const auto& one = sinks_[i]) {
      const Timed timed(one->seconds);
      one->writer->finish();
      warn_if_clipped(one->clipped, one->dtype, monitor_);
    } else if (!destinations_[i].path.empty()) {
      write_value(destinations_[i].path, values_[i], options_for(destinations_[i]), monitor_);
    }
  }
}

}  // namespace voxmill::internal::batch

#include <fmt/ranges.h>

#include <cstdio>

#include "base/messages.hpp"
#include "batch/prepared.hpp"
#include "io/value_files.hpp"
#include "views.hpp"
#include "voxmill/voxmill.hpp"

namespace voxmill {
namespace {

namespace library = internal::library;

using MessageCallback = std::function<void(const std::string&)>;

template <class Work>
auto with_public_errors(const Work& work) {
  try {
    return work();
  } catch (const library::UsageError& error) {
    throw UsageError(error.what());
  } catch (const library::OutOfMemory& error) {
    throw OutOfMemory(error.what());
  } catch (const library::Error& error) {
    throw Error(error.what());
  }
}

Table numbers_of(const library::Value& value) {
  Table numbers;
  for (const library::Column& column : std::get<library::Table>(value).columns) {
    if (std::holds_alternative<std::vector<std::string>>(column.cells)) continue;
    std::vector<double>& cells = numbers[column.name];
    while (cells.size() < column.size()) cells.push_back(column.number(cells.size()));
  }
  return numbers;
}

class LatestStep final : public Iteration {
 public:
  explicit LatestStep(const library::Iterate& iterate) : iterate_(iterate) {}

  std::int64_t number() const override { return iterate_.runner.steps_done(); }
  std::int64_t channel() const override { return iterate_.item.first_channel; }
  std::int64_t time_point() const override { return iterate_.item.time_point; }
  std::optional<double> misfit() const override {
    return with_public_errors([&] { return iterate_.runner.misfit(); });
  }
  void stop() override { iterate_.runner.stop(); }
  std::map<std::string, double> plots() const override {
    std::map<std::string, double> values;
    for (const auto& [name, cell] : with_public_errors([&] { return iterate_.runner.plotted(); }))
      values[name] = std::get<double>(cell);
    return values;
  }

 private:
  const library::Iterate& iterate_;
};

}  // namespace

struct Operation::State {
  // Kept until the end of the first call, so that callbacks set after construction hear them.
  library::Messages messages;
  std::unique_ptr<library::Prepared> prepared;
  bool reads_input = true;
  library::Watcher watcher;
  MessageCallback on_notice;
  MessageCallback on_warning = [](const std::string& text) {
    std::fprintf(stderr, "voxmill: warning: %s\n", text.c_str());
  };

  // Of the latest call, since its input may be gone.
  std::vector<library::Value> further;

  void keep_further_outputs() {
    further.clear();
    for (std::size_t output = 1; output < prepared->type().outputs(); ++output)
      further.push_back(prepared->value(output, messages));
  }

  const library::Value& further_output(const std::string& name, library::ValueKind kind) const {
    const std::size_t output = prepared->type().output_named(name);
    if (output == 0 || prepared->type().kind_of(output) != kind)
      throw library::UsageError("'{}' is no further {} of {}", name, name_of(kind),
                                prepared->type().name);
    if (further.empty()) throw library::UsageError("call the operation first");
    return further.at(output - 1);
  }

  void pass_on_messages() {
    for (const auto& [text, is_warning] : messages.take()) {
      if (const auto& callback = is_warning ? on_warning : on_notice) callback(text);
    }
  }
};

Operation::Operation(const std::string& name, const Parameters& parameters)
    : state_(std::make_unique<State>()) {
  using namespace library;
  with_public_errors([&] {
    Arguments arguments;
    for (const auto& [key, value] : parameters) {
      if (value.volume_) {
        const ViewedMemory viewed(value.volume_->memory_);
        viewed.fetch();
        arguments[key] = copy_of(viewed.array(), {viewed.array().shape()});
      } else {
        arguments[key] = fmt::format("{}{}", value.text_, fmt::join(value.numbers_, ","));
      }
    }
    const auto device = arguments.extract("device");
    const auto choice = DeviceChoice::parse(device ? device.mapped().text : "auto");
    ArrayJob job = ArrayJob::of_operation(name, arguments, state_->messages);
    state_->reads_input = job.program->reads_input();
    state_->prepared =
        std::make_unique<Prepared>(open_for_caller(choice, state_->messages), std::move(job));
  });
}

Operation::Operation(Operation&&) noexcept = default;
Operation& Operation::operator=(Operation&&) noexcept = default;
Operation::~Operation() = default;

Operation::State& Operation::state() const {
  if (!state_) throw UsageError("this operation has been moved from");
  return *state_;
}

void Operation::operator()(const View& volume) { (*this)(volume, volume); }

void Operation::operator()(const ConstView& input, const View& output) {
  with_public_errors([&] {
    const library::ViewedMemory source(input.memory_);
    source.fetch();
    std::optional<library::ViewedMemory> other;
    const library::ViewedMemory& target =
        &input == &output ? source : other.emplace(output.memory_);
    // One that makes its own volume fills the view that it is given alone.
    const bool only_fills = !state().reads_input && &input == &output;
    state().prepared->begin({source.array().shape()}, only_fills ? nullptr : &source.array(),
                            state().watcher, state().messages);
    state().prepared->write(target.array(), state().messages);
    target.store();
    state().keep_further_outputs();
  });
  state().pass_on_messages();
}

Table Operation::table(const ConstView& input) {
  const Table found = with_public_errors([&] {
    const library::OperationType& type = state().prepared->type();
    if (type.gives != library::ValueKind::table)
      throw library::UsageError("{} gives a {}, and not a table", type.name, name_of(type.gives));
    const library::ViewedMemory source(input.memory_);
    source.fetch();
    state().prepared->begin({source.array().shape()}, &source.array(), state().watcher,
                            state().messages);
    const library::Value result = state().prepared->value(0, state().messages);
    state().keep_further_outputs();
    return numbers_of(result);
  });
  state().pass_on_messages();
  return found;
}

Table Operation::further_table(const std::string& name) {
  return with_public_errors(
      [&] { return numbers_of(state().further_output(name, library::ValueKind::table)); });
}

void Operation::save_transform(const std::string& path) {
  with_public_errors([&] {
    library::write_value(path, state().further_output("transform", library::ValueKind::transform),
                         {}, state().messages);
  });
  state().pass_on_messages();
}

Shape Operation::output_shape(const Shape& input) {
  const library::Shape shape =
      with_public_errors([&] { return state().prepared->output_shape(library::checked(input)); });
  return {shape.z, shape.y, shape.x, shape.c, shape.t};
}

std::string Operation::device() const { return state().prepared->device().info().id(); }

void Operation::on_iteration(std::function<void(Iteration&)> callback) {
  state().watcher = nullptr;
  if (!callback) return;
  state().watcher = [watch = std::move(callback)](const library::Iterate& iterate) {
    LatestStep step(iterate);
    watch(step);
  };
}

void Operation::on_warning(MessageCallback callback) { state().on_warning = std::move(callback); }

void Operation::on_notice(MessageCallback callback) { state().on_notice = std::move(callback); }

std::string version() { return VOXMILL_VERSION; }

}  // namespace voxmill

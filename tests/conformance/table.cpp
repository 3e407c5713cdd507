#include "conformance/table.hpp"

#include <algorithm>
#include <set>

#include "exec/executor.hpp"
#include "ops/operations.hpp"

namespace voxmill::internal::testing {
namespace {

std::multiset<std::string>& tested_operations() {
  static std::multiset<std::string> names;
  return names;
}

class Conformance : public DeviceTest {
 public:
  Conformance(std::shared_ptr<const Case> row, std::string device_name, bool exhaust_memory)
      : row_(std::move(row)),
        device_name_(std::move(device_name)),
        exhaust_memory_(exhaust_memory) {}

 protected:
  void SetUp() override { open(device_name_); }

 private:
  void TestBody() override {
    input_ = volume_of(row_->input, row_->geometry);
    const Grids found = result();
    EXPECT_LE(reference::relative_l2(found, row_->expected(grids_of(*input_))), row_->tolerance);
    expect_a_clean_runner(found);
    expect_the_same_in_tiles(found);
    if (exhaust_memory_) expect_every_failed_allocation_to_be_an_error();
  }

  Grids result() { return grids_of(run(row_->operation, *input_, row_->arguments)); }

  // Jobs A, B, A on one runner: both A agree, the input is untouched, and no step allocates.
  void expect_a_clean_runner(const Grids& first) {
    Files files;
    Executor executor(
        device(), Program::of(operation_named(row_->operation), row_->arguments, files, monitor),
        files, settings);
    const auto result_of = [&](const VolumeArgument& input) {
      executor.set_input(std::make_shared<Source>(input));
      Volume output(executor.settle(0, monitor).geometry(), DType::float32);
      executor.begin(0, std::make_shared<ArraySink>(Array{block_of(output)}), monitor);
      for (bool more = executor.advance(monitor); more;) {
        const Index allocations = device().ledger().allocations();
        const bool steps = executor.job()->pass().running(0) != nullptr;
        more = executor.advance(monitor);
        if (steps) {
          EXPECT_EQ(device().ledger().allocations(), allocations);
        }
      }
      return grids_of(output);
    };
    result_of(input_);
    Grids others(row_->input.size(), reference::random_grid(row_->input[0].size, 99, 1, 3));
    // A mask needs some background.
    if (operation_named(row_->operation).input_name == "MASK") others[0].values[0] = 0;
    result_of(volume_of(others, row_->geometry));
    const TileJob* job = executor.job();
    EXPECT_EQ(reference::relative_l2(result_of(input_), first), 0);
    EXPECT_EQ(executor.job(), job);

    const Item& item = job->pass().item(0);
    if (item.channels.empty() || item.field().extent != input_->extent() ||
        row_->operation == "merge")
      return;
    Volume held({Shape::of(input_->extent())}, DType::float32);
    device().download(item.field(), held.view());
    const Index number = item.time_point * input_->shape().c + item.first_channel;
    EXPECT_EQ(reference::relative_l2(grids_of(held), {grids_of(*input_).at(number)}), 0);
  }

  // Where a row is large enough to be cut at all. tiles_test.cpp has one for every operation.
  void expect_the_same_in_tiles(const Grids& whole) {
    device().ledger().reset_peak();
    result();
    device().ledger().limit = Bytes(device().ledger().peak().count() * 3 / 4);
    try {
      EXPECT_LE(reference::relative_l2(result(), whole), row_->tolerance);
    } catch (const OutOfMemory& refusal) {
      RecordProperty("not tiled", refusal.what());
    }
    device().ledger().limit.reset();
  }

  void expect_every_failed_allocation_to_be_an_error() {
    MemoryLedger& ledger = device().ledger();
    const Index before = ledger.allocations();
    result();
    const Index allocations = ledger.allocations() - before;
    for (Index failing = 0; failing < allocations; ++failing) {
      ledger.before_allocation = [left = failing]() mutable {
        if (left-- == 0) throw OutOfMemory("no more");
      };
      EXPECT_THROW(result(), OutOfMemory) << failing;
      EXPECT_EQ(ledger.in_use().count(), 0) << failing;
    }
  }

  std::shared_ptr<const Case> row_;
  std::string device_name_;
  bool exhaust_memory_;
  VolumeArgument input_;
};

TEST(ConformanceTable, HasRowsForEveryOperationOnADevice) {
  for (const OperationType& type : operations()) {
    // tests/python holds these to SciPy and to known truths, on every device.
    const bool estimates = type.gives != ValueKind::volume || type.family == Family::alignment;
    EXPECT_TRUE(type.on_host || estimates || tested_operations().contains(type.name)) << type.name;
  }
}

}  // namespace

bool add_cases(std::vector<Case> (*make)()) noexcept {
  for (Case& made : make()) {
    const auto row = std::make_shared<const Case>(std::move(made));
    const bool exhaust_memory = tested_operations().count(row->operation) % 11 == 0;
    tested_operations().insert(row->operation);
    for (const std::string& device : device_names()) {
      std::string name = fmt::format("{}_{}/{}", row->operation, row->name, device);
      std::ranges::replace(name, '-', '_');  // a filter reads '-' as "except"
      ::testing::RegisterTest(
          "Conformance", name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
          [=] { return std::make_unique<Conformance>(row, device, exhaust_memory).release(); });
    }
  }
  return true;
}

std::function<Grids(const Grids&)> per_channel(std::function<Grid(const Grid&)> expected) {
  return [expected = std::move(expected)](const Grids& input) {
    Grids output;
    for (const Grid& channel : input) output.push_back(expected(channel));
    return output;
  };
}

const std::vector<reference::Int3>& awkward_sizes() {
  static const std::vector<reference::Int3> sizes{{5, 7, 11}, {1, 1, 1},    {1, 9, 131}, {37, 1, 4},
                                                  {6, 35, 1}, {19, 12, 64}, {2, 3, 258}};
  return sizes;
}

std::string label(reference::Int3 size) {
  return fmt::format("{}x{}x{}", size[0], size[1], size[2]);
}

}  // namespace voxmill::internal::testing

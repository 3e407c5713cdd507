#include "conformance/table.hpp"

#include <algorithm>
#include <set>

#include "backend/field_tools.hpp"
#include "ops/operations.hpp"
#include "exec/process.hpp"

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
    operation_ = operation_named(row_->operation).configure(row_->arguments, {});
    const Grids found = grids_of(process(device(), *operation_, *input_, {}, monitor));
    EXPECT_LE(reference::relative_l2(found, row_->expected(grids_of(*input_))), row_->tolerance);
    expect_a_clean_runner();
    if (exhaust_memory_) expect_every_failed_allocation_to_be_an_error();
  }

  Grids download(const Channels& fields) {
    Volume volume({Shape::of(fields.at(0).extent, std::ssize(fields))}, DType::float32);
    for (Index c = 0; c < volume.shape().c; ++c) device().download(fields[c], volume.view(0, c));
    return grids_of(volume);
  }

  // Jobs A, B, A on one runner: both A agree, the input is untouched, no step allocates, and the
  // declared memory is really needed.
  void expect_a_clean_runner() {
    const Footprint footprint = operation_->footprint(input_->geometry());
    std::vector<Buffer> buffers;
    Item a;
    Item b;
    for (Index c = 0; c < footprint.item_inputs; ++c) {
      a.channels.push_back(buffers.emplace_back(uploaded(device(), input_->view(0, c))));
      const VolumeArgument other =
          volume_of({reference::random_grid(row_->input[0].size, 99, 1, 3)});
      b.channels.push_back(buffers.emplace_back(uploaded(device(), other->view())));
    }
    const Grids before = download(a.channels);
    const Bytes inputs = device().ledger().in_use();
    device().ledger().reset_peak();
    const auto runner = operation_->prepare(device(), input_->geometry(), monitor);
    const auto result_of = [&](const Item& item) {
      runner->start(item, monitor);
      const Index allocations = device().ledger().allocations();
      run_to_end(device(), *runner, monitor);
      EXPECT_EQ(device().ledger().allocations(), allocations);
      return download(runner->result());
    };
    const Grids first = result_of(a);
    result_of(b);
    EXPECT_EQ(reference::relative_l2(result_of(a), first), 0);
    EXPECT_EQ(reference::relative_l2(download(a.channels), before), 0);
    EXPECT_GE((device().ledger().peak() - inputs).count(), footprint.memory.count());
  }

  void expect_every_failed_allocation_to_be_an_error() {
    MemoryLedger& ledger = device().ledger();
    const Index before = ledger.allocations();
    process(device(), *operation_, *input_, {}, monitor);
    const Index allocations = ledger.allocations() - before;
    for (Index failing = 0; failing < allocations; ++failing) {
      ledger.before_allocation = [left = failing]() mutable {
        if (left-- == 0) throw OutOfMemory("no more");
      };
      EXPECT_THROW(process(device(), *operation_, *input_, {}, monitor), OutOfMemory) << failing;
      EXPECT_EQ(ledger.in_use().count(), 0) << failing;
    }
  }

  std::shared_ptr<const Case> row_;
  std::string device_name_;
  bool exhaust_memory_;
  VolumeArgument input_;
  std::unique_ptr<Operation> operation_;
};

TEST(ConformanceTable, HasRowsForEveryOperation) {
  for (const OperationType& type : operations())
    EXPECT_TRUE(tested_operations().contains(type.name)) << type.name;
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

#include <gmock/gmock.h>

#include <fstream>
#include <thread>

#include "backend/cuda/fused/plan.hpp"
#include "backend/cuda/jit/background.hpp"
#include "backend/cuda/jit/compiler.hpp"
#include "backend/cuda/jit/disk_cache.hpp"
#include "backend/separable.hpp"
#include "expression/cuda_source.hpp"
#include "ops/rules/gallery.hpp"
#include "support/files.hpp"

// None of these needs a GPU.

namespace voxmill::internal::testing {
namespace {

namespace fs = std::filesystem;
using expression::Op;

constexpr int architecture = 75;

void expect_to_compile(const std::string& source) {
  EXPECT_THAT(jit::compile(source, architecture), ::testing::StartsWith("\177ELF"));
}

TEST(RuleKernels, ThoseOfTheGalleryCompile) {
  for (const GalleryRule& rule : gallery_rules()) {
    const Extent extent(9, 9, 9);
    for (const auto& stage : make_plan(expression::parse_rule(rule.text), {extent}).stages) {
      if (stage.op == Op::copy) expect_to_compile(kernel_source(stage, {stage.pass, extent}));
    }
  }
}

TEST(RuleKernels, EveryFunctionCompiles) {
  expression::Stage stage{.reads = {0}, .writes = {1}, .pass = {.code = {{Op::field}}}};
  for (int op = 0; is_function(static_cast<Op>(op)); ++op) {
    const std::size_t operands = function_of(static_cast<Op>(op)).operands;
    stage.pass.code.push_back(
        {static_cast<Op>(op), std::vector(operands, stage.pass.code.size() - 1)});
  }
  stage.pass.writes = {{stage.pass.code.size() - 1}};
  expect_to_compile(kernel_source(stage, {stage.pass, {8, 8, 8}}));
}

TEST(RuleKernels, DoubleStepsCompileForEveryBoundary) {
  const auto rule = expression::parse_rule(
      "field u; field v; t = laplacian(u) + v[1,1,1] * x; v = u; u = t; plot p = max(u)");
  for (int boundary = 0; boundary < 5; ++boundary) {
    const Extent extent(256, 256, static_cast<Boundary>(boundary) == Boundary::wrap ? 256 : 255);
    const auto plan = make_plan(rule, {extent, static_cast<Boundary>(boundary)});
    ASSERT_TRUE(plan.suits_double_steps);
    expect_to_compile(kernel_source(plan, {plan, extent}));
  }
}

TEST(RuleKernels, ALinkCompilesIntoTheFusedTransform) {
  const auto rule =
      expression::parse_rule("field u; u = u + exp(convolve(u, 'ball:6')) * random()");
  const std::string link = link_source(make_plan(rule, {{9, 9, 9}}).stages.at(1), 1, 0, true);
  const fused::GpuLimits limits{architecture, Bytes(64 << 10), Bytes(64 << 10), 65536, 1024};
  const auto plan = plan_for(fused::Pass::link_rows, 12, limits).value_or(fused::Plan{});
  expect_to_compile(kernel_source(fused::Pass::link_rows, plan, false, {"RuleLink", 11, link}));
}

TEST(WindowKernels, EachKindCompiles) {
  using enum Gathering;
  WindowJob weighted = WindowJob::over_box(dense, {3, 1, 1}, Boundary::mirror);
  weighted.weights = {1, 0, 2};
  const std::vector<SeparableKernel> terms{{{1, 2, 1}, {1}, {3, 4}}, {{1}, {1}, {1, 0, -1, 5, 6}}};
  for (const WindowJob& job : {WindowJob::over_box(minimum, {1, 17, 16}, Boundary::zero),
                               WindowJob::over_box(median, {5, 2, 3}, Boundary::wrap),
                               WindowJob::over_box(median, {1, 1, 4}, Boundary::zero), weighted,
                               SeparableFilter::job_of({9, 9, 9}, terms, Boundary::wrap, sum),
                               SeparableFilter::job_of({9, 9, 9}, terms, Boundary::wrap, length)})
    expect_to_compile(job.kernel_source());
}

TEST(KernelCompiler, StopsWhenCancelled) {
  const auto plan = make_plan(expression::parse_rule("field u; u = sin(u)"), {{9, 9, 9}});
  const std::string source = kernel_source(plan.stages.at(0), {plan.stages[0].pass, {9, 9, 9}});
  EXPECT_THROW(jit::compile(source, architecture, true), Cancelled);
}

TEST(BackgroundCompiler, FillsTheCacheFromAProcessOfItsOwn) {
  const ScratchFolder folder;
  const char* const before = std::getenv("XDG_CACHE_HOME");
  const std::string usual = before != nullptr ? before : "";
  setenv("XDG_CACHE_HOME", folder.path().c_str(), 1);
  const jit::DiskCache cache(jit::DiskCache::usual_folder(), jit::toolchain(architecture));
  const std::string source = R"(extern "C" __global__ void kernel() {})";
  {
    jit::BackgroundCompiler compiler(architecture);
    EXPECT_TRUE(compiler.take("a mistake", cache));
    EXPECT_TRUE(compiler.take(source, cache));
  }
  setenv("XDG_CACHE_HOME", usual.c_str(), 1);
  while (!cache.find(source) || !cache.wishes().empty())
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT_THAT(cache.find(source).value_or(""), ::testing::StartsWith("\177ELF"));
}

TEST(KernelCache, KnowsItsToolchainAndNoticesDamage) {
  const ScratchFolder folder;
  const jit::DiskCache cache(folder.path(), jit::toolchain(75));
  cache.add("source", "code");
  EXPECT_EQ(cache.find("source"), "code");
  EXPECT_FALSE(cache.find("other source"));
  EXPECT_FALSE(jit::DiskCache(folder.path(), jit::toolchain(90)).find("source"));
  std::ofstream(fs::directory_iterator(folder.path())->path(), std::ios::app) << "more";
  EXPECT_FALSE(cache.find("source"));
}

TEST(KernelCache, DropsWhatWasUnusedLongest) {
  const ScratchFolder folder;
  const jit::DiskCache cache(folder.path(), "", Bytes(2500));
  const std::string code(1000, 'c');
  cache.add("used", code);
  cache.add("unused", code);
  for (const auto& entry : fs::directory_iterator(folder.path()))
    fs::last_write_time(entry, entry.last_write_time() - std::chrono::hours(1));
  cache.find("used");
  cache.add("new", code);
  EXPECT_TRUE(cache.find("used") && cache.find("new"));
  EXPECT_FALSE(cache.find("unused"));
}

}  // namespace
}  // namespace voxmill::internal::testing

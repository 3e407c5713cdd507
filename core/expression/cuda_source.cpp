#include "expression/cuda_source.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <set>

namespace voxmill::internal::expression {
namespace {

constexpr std::string_view preamble = R"(#include "backend/cuda/jit/double_walk.cuh"
using namespace voxmill::internal::backend::jit;
using namespace voxmill::internal::kernels;
)";

std::string arguments_type(const Stage& stage) {
  return fmt::format("PassArguments<{}, {}, {}, {}>", stage.reads.size(), stage.writes.size(),
                     stage.pass.streams.size(), stage.pass.uniforms.size());
}

// The values of the voxel at z, y, x, as v0, v1 and so on. `read` spells a read.
template <class Read>
std::string values_of(const Pass& pass, const Read& read) {
  std::string text;
  for (std::size_t i = 0; i < pass.code.size(); ++i) {
    const Node& node = pass.code[i];
    std::string value;
    if (node.op == Op::field) {
      value = read(i, node);
    } else if (node.op == Op::given) {
      value = fmt::format("a.uniforms[{}]", node.index);
    } else if (node.op == Op::position) {
      value = fmt::format("a.frame.position({}, {})", node.index, "zyx"[node.index]);
    } else if (node.op == Op::random) {
      value = fmt::format("random_at(a.keys[{}], a.frame.voxel_number(z, y, x))", node.index);
    } else {
      value = fmt::format("{}_of(v{})", function_of(node.op).name, fmt::join(node.operands, ", v"));
    }
    text += fmt::format("const float v{} = {};\n", i, value);
  }
  return text;
}

// The pieces of a kernel that check what it writes.
struct Checks {
  std::string declared;
  std::string each_voxel;
  std::string end;

  Checks(const Pass& pass, std::string_view prefix) {
    for (const Pass::Result& write : pass.writes) {
      if (!write.channel) continue;
      const std::string watch = fmt::format("{}watch{}", prefix, *write.channel);
      declared += fmt::format("Watch {};\n", watch);
      each_voxel += fmt::format("if (counts) {}.see(v{});\n", watch, write.value);
      end += fmt::format("{}.report(a.frame, {});\n", watch, *write.channel);
    }
  }
};

// The rows that a pass reads. One whose neighbour in z is read too was loaded a plane earlier.
class Rows {
 public:
  // `reads` spells where each field lies, and `prefix` sets the names apart from another step's.
  Rows(const Pass& pass, int lanes, const std::vector<std::string>& reads, std::string_view prefix)
      : prefix_(prefix) {
    for (const Node& node : pass.code) {
      if (node.op == Op::field) rows_.insert(row_of(node));
    }
    for (const Row& row : rows_) {
      const auto [read, dy, dz] = row;
      const std::string load =
          fmt::format("{} = walk.load<{}, {}>({}, z);\n", name_of(row), dz, dy, reads[read]);
      declared += fmt::format("Lanes<{}> {};\n", lanes, name_of(row));
      if (const Row next{read, dy, dz + 1}; rows_.contains(next)) {
        before += load;
        after += fmt::format("{} = {};\n", name_of(row), name_of(next));
      } else {
        within += load;
      }
    }
    for (std::size_t i = 0; i < pass.code.size(); ++i) {
      const Node& node = pass.code[i];
      if (node.op != Op::field) continue;
      within +=
          fmt::format("const auto r{} = walk.shifted<{}, {}, {}>({}, {}, z);\n", i, node.offset.z,
                      node.offset.y, node.offset.x, name_of(row_of(node)), reads[node.index]);
    }
  }

  std::string declared;
  // What is done before the first plane z, and at the start and the end of each.
  std::string before;
  std::string within;
  std::string after;

 private:
  using Row = std::array<Index, 3>;

  static Row row_of(const Node& node) { return {node.index, node.offset.y, node.offset.z}; }
  std::string name_of(const Row& row) const {
    return fmt::format("{}row{}", prefix_, std::distance(rows_.begin(), rows_.find(row)));
  }

  std::string_view prefix_;
  std::set<Row> rows_;
};

// The pieces of a kernel that take one step, with the arguments `a`.
struct StepSource {
  std::string declared;
  std::string first_plane;
  // Leaves out0, out1 and so on. Only if `is_own` is the plane z added up.
  std::string each_plane;
  std::string end;

  StepSource(const Pass& pass, int lanes, const std::vector<std::string>& reads,
             std::string_view prefix) {
    const Rows rows(pass, lanes, reads, prefix);
    const Checks checks(pass, prefix);
    declared = rows.declared + checks.declared;
    first_plane = rows.before;
    end = checks.end;
    std::string outputs;
    std::string body =
        values_of(pass, [](std::size_t i, const Node&) { return fmt::format("r{}.at[lane]", i); });
    body += checks.each_voxel;
    for (std::size_t i = 0; i < pass.writes.size(); ++i) {
      outputs += fmt::format("Lanes<{}> out{};\n", lanes, i);
      body += fmt::format("out{}.at[lane] = v{};\n", i, pass.writes[i].value);
    }
    for (std::size_t i = 0; i < pass.totals.size(); ++i) {
      const auto kind =
          static_cast<std::size_t>(pass.totals[i].op) - static_cast<std::size_t>(Op::sum);
      const char* join = std::array{"add_of<double>", "min_of<double>", "max_of<double>"}.at(kind);
      const std::string total = fmt::format("{}total{}", prefix, i);
      declared += fmt::format("double {} = {};\n", total,
                              std::array{"0", "INFINITY", "-INFINITY"}.at(kind));
      body += fmt::format("if (is_own && counts) {0} = {1}({0}, v{2});\n", total, join,
                          pass.totals[i].value);
      end += fmt::format("store_total<{}>(a.frame, {}, {});\n", join, i, total);
    }
    each_plane = fmt::format(R"({}{}#pragma unroll
for (int lane = 0; lane < {}; ++lane) {{
const int y = walk.y, x = walk.x + lane;
const bool counts = walk.in_core(z, lane);
{}}}
{})",
                             rows.within, outputs, lanes, body, rows.after);
  }
};

std::vector<std::string> own_reads(const Stage& stage) {
  std::vector<std::string> reads;
  while (reads.size() < stage.reads.size())
    reads.push_back(fmt::format("a.reads[{}]", reads.size()));
  return reads;
}

std::string store_of(std::size_t write) {
  return fmt::format("walk.store(a.writes[{0}], z, out{0});\n", write);
}

std::string stores_of(const Stage& stage) {
  std::string text;
  for (std::size_t i = 0; i < stage.writes.size(); ++i) text += store_of(i);
  return text;
}

template <class T>
void append(std::vector<std::byte>& packed, const std::vector<T>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  packed.insert(packed.end(), bytes.begin(), bytes.end());
  packed.resize(packed.size() + sizeof(T));
}

}  // namespace

Walking::Walking(const Pass& pass, Extent extent) {
  const auto costly = std::ranges::count_if(
      pass.code, [](const Node& node) { return is_function(node.op) && !is_cheap(node.op); });
  const auto reads = std::ranges::count(pass.code, Op::field, &Node::op);
  // Four of a long pass would be slow to compile, and short of registers.
  lanes = std::ssize(pass.code) + 20 * costly + 4 * reads < 600 ? 4 : 1;
  const bool marches =
      std::ranges::any_of(pass.code, [](const Node& node) { return node.offset.z != 0; });
  planes = marches || !pass.totals.empty() ? 8 : 2;
  threads_across = static_cast<int>(
      std::bit_ceil(static_cast<unsigned>(std::min<Index>(divide_up(extent.x, lanes), 32))));
  ragged = extent.x % lanes != 0;
}

Index Walking::blocks(Extent extent) const {
  return divide_up(extent.x, Index{lanes} * threads_across) *
         divide_up(extent.y, threads / threads_across) * divide_up(extent.z, planes);
}

DoubleWalking::DoubleWalking(const Plan& plan, Extent extent)
    : ragged(extent.x % 4 != 0),
      shared_memory(bytes_of<float> * (std::ssize(plan.stages[0].writes) * 4 * rows * 136)) {}

Index DoubleWalking::blocks(Extent extent) {
  return divide_up(extent.x, 128) * divide_up(extent.y, rows - 2) * divide_up(extent.z, planes);
}

std::string kernel_source(const Stage& stage, const Walking& walking) {
  const StepSource step(stage.pass, walking.lanes, own_reads(stage), "");
  return fmt::format(
      R"({preamble}extern "C" __global__ void __launch_bounds__({threads}, 1) kernel(const __grid_constant__ {type} a) {{
const Walk<{lanes}, Boundary({boundary}), {ragged}> walk(a.frame, {planes});
{declared}if (constexpr bool is_own = true; walk.is_inside()) {{
int z = walk.z_begin;
{first_plane}#pragma unroll 1
for (; z < walk.z_end; ++z) {{
{each_plane}{stores}}}
}}
{end}}}
)",
      fmt::arg("preamble", preamble), fmt::arg("threads", Walking::threads),
      fmt::arg("type", arguments_type(stage)), fmt::arg("lanes", walking.lanes),
      fmt::arg("planes", walking.planes), fmt::arg("ragged", walking.ragged),
      fmt::arg("boundary", static_cast<int>(stage.pass.boundary)),
      fmt::arg("declared", step.declared), fmt::arg("first_plane", step.first_plane),
      fmt::arg("each_plane", step.each_plane), fmt::arg("stores", stores_of(stage)),
      fmt::arg("end", step.end));
}

std::string kernel_source(const Plan& plan, const DoubleWalking& walking) {
  const Stage& stage = plan.stages[0];
  std::vector<std::string> reads = own_reads(stage);
  const StepSource first(stage.pass, 4, reads, "first_");
  std::string handed_on;
  for (const std::string& read : reads)
    handed_on += fmt::format("walk.prefetch({}, z + 2);\n", read);
  for (std::size_t write = 0; write < stage.writes.size(); ++write) {
    const std::string ring = fmt::format("Ring{{{}}}", write);
    handed_on += fmt::format("walk.store({}, ahead, out{});\n", ring, write);
    if (plan.outlasts_next_step(stage.writes[write])) handed_on += "if (is_own) " + store_of(write);
    for (std::size_t i = 0; i < reads.size(); ++i) {
      if (plan.outputs[plan.tree[stage.reads[i]].index] == stage.writes[write]) reads[i] = ring;
    }
  }
  const StepSource second(stage.pass, 4, reads, "second_");
  return fmt::format(
      R"({preamble}extern "C" __global__ void __launch_bounds__({threads}, 2) kernel(const __grid_constant__ {type} first, const __grid_constant__ {type} second) {{
const DoubleWalk<{rows}, Boundary({boundary}), {ragged}> walk(first.frame, {planes});
{declared}int ahead = walk.z_begin - walk.is_needed(0, walk.z_begin - 1);
{{
const auto& a = first;
const int z = walk.wrapped(0, ahead);
{first_plane}}}
#pragma unroll 1
for (; ahead <= walk.z_end; ++ahead) {{
if (const auto& a = first; walk.is_needed(0, ahead)) {{
const int z = walk.wrapped(0, ahead);
const bool is_own = walk.owns && ahead >= walk.z_begin && ahead < walk.z_end;
{first}{handed_on}}}
__syncthreads();
if (const auto& a = second; walk.owns && ahead > walk.z_begin) {{
const int z = ahead - 1;
constexpr bool is_own = true;
if (z == walk.z_begin) {{
{second_first_plane}}}
{second}{stores}}}
}}
{{
const auto& a = first;
{first_end}}}
const auto& a = second;
{second_end}}}
)",
      fmt::arg("preamble", preamble), fmt::arg("threads", 32 * (DoubleWalking::rows + 1)),
      fmt::arg("type", arguments_type(stage)), fmt::arg("rows", DoubleWalking::rows),
      fmt::arg("planes", DoubleWalking::planes), fmt::arg("ragged", walking.ragged),
      fmt::arg("boundary", static_cast<int>(stage.pass.boundary)),
      fmt::arg("declared", first.declared + second.declared),
      fmt::arg("first_plane", first.first_plane), fmt::arg("first", first.each_plane),
      fmt::arg("handed_on", handed_on), fmt::arg("second_first_plane", second.first_plane),
      fmt::arg("second", second.each_plane), fmt::arg("stores", stores_of(stage)),
      fmt::arg("first_end", first.end), fmt::arg("second_end", second.end));
}

std::string link_source(const Stage& stage, std::size_t convolved,
                        std::optional<std::size_t> passed_on, bool stores_passed_on) {
  const Pass& pass = stage.pass;
  const Checks checks(pass, "");
  std::string fetches;
  for (std::size_t i = 0; i < stage.reads.size(); ++i) {
    if (i != convolved) fetches += fmt::format("a.reads[{}][offset(p)], ", i);
  }
  std::string body = values_of(pass, [&](std::size_t, const Node& node) {
    const auto read = static_cast<std::size_t>(node.index);
    if (read == convolved) return std::string("convolved");
    return fmt::format("in.at[{}]", read - (read > convolved ? 1 : 0));
  });
  for (std::size_t i = 0; i < pass.writes.size(); ++i) {
    if (i != passed_on || stores_passed_on)
      body += fmt::format("a.writes[{}][offset(p)] = v{};\n", i, pass.writes[i].value);
  }
  return fmt::format(
      R"({}struct RuleLink {{
static constexpr bool sums = false;
struct Inputs {{ float at[{}]; }};
{} a;
VOXMILL_SHARED Index offset(Point p) const {{ return p.z * a.frame.plane_stride + p.y * a.frame.row_stride + p.x; }}
VOXMILL_SHARED Inputs fetch(Point p) const {{ return {{{{{}}}}}; }}
VOXMILL_SHARED float apply(Point p, const Inputs& in, float convolved, LinkSumsOf<float>&) const {{
const int z = p.z, y = p.y, x = p.x;
const bool counts = a.frame.in_core(0, z) && a.frame.in_core(1, y) && a.frame.in_core(2, x);
{}{}return {};
}}
}};
)",
      preamble, std::max<std::size_t>(stage.reads.size(), 2) - 1, arguments_type(stage), fetches,
      body, checks.declared + checks.each_voxel + checks.end,
      passed_on ? fmt::format("v{}", pass.writes[*passed_on].value) : "0");
}

void pack(const PassCall& call, std::vector<std::byte>& packed) {
  const auto frame = std::as_bytes(std::span(&call.frame, 1));
  packed.assign(frame.begin(), frame.end());
  append(packed, call.reads);
  append(packed, call.writes);
  append(packed, call.keys);
  append(packed, call.uniforms);
  packed.resize(packed.size() + alignof(Frame));
}

}  // namespace voxmill::internal::expression

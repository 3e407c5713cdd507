#include "expression/cuda_source.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <set>

namespace voxmill::internal::expression {
namespace {

constexpr std::string_view preamble = R"(#include "backend/cuda/jit/walk.cuh"
using namespace voxmill::internal::backend::jit;
using namespace voxmill::internal::kernels;
)";

int tuned(const char* name, int usual) {
  const char* text = std::getenv(name);
  return text ? std::atoi(text) : usual;
}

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

std::string checks_of(const Pass& pass) {
  std::string text;
  for (const Pass::Result& write : pass.writes) {
    if (write.channel) {
      text += fmt::format("if (counts && !is_finite(v{})) failed = smaller(failed, {});\n",
                          write.value, *write.channel);
    }
  }
  return text;
}

// The rows that a pass reads. One whose neighbour in z is read too was loaded a plane earlier.
class Rows {
 public:
  explicit Rows(const Pass& pass) {
    for (const Node& node : pass.code) {
      if (node.op == Op::field) rows_.insert(row_of(node));
    }
    for (auto row = rows_.begin(); row != rows_.end(); ++row) {
      const auto [read, dy, dz] = *row;
      const auto load = [&](std::string_view z) {
        return fmt::format("auto {} = walk.load<{}, {}>(a.reads[{}], {});\n", name_of(*row), dz, dy,
                           read, z);
      };
      if (const Row next{read, dy, dz + 1}; rows_.contains(next)) {
        before += load("walk.z_begin");
        after += fmt::format("{} = {};\n", name_of(*row), name_of(next));
      } else {
        within += load("z");
      }
    }
    for (std::size_t i = 0; i < pass.code.size(); ++i) {
      const Node& node = pass.code[i];
      if (node.op != Op::field) continue;
      within += fmt::format("const auto r{} = walk.shifted<{}, {}, {}>({}, a.reads[{}], z);\n", i,
                            node.offset.z, node.offset.y, node.offset.x, name_of(row_of(node)),
                            node.index);
    }
  }

  // What stands before the loop over z, at its start, and at its end.
  std::string before;
  std::string within;
  std::string after;

 private:
  using Row = std::array<Index, 3>;

  static Row row_of(const Node& node) { return {node.index, node.offset.y, node.offset.z}; }
  std::string name_of(const Row& row) const {
    return fmt::format("row{}", std::distance(rows_.begin(), rows_.find(row)));
  }

  std::set<Row> rows_;
};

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
  planes = tuned("VM_PLANES", marches || !pass.totals.empty() ? 8 : 2);
  threads_across = static_cast<int>(
      std::bit_ceil(static_cast<unsigned>(std::min<Index>(divide_up(extent.x, lanes), tuned("VM_ACROSS", 32)))));
  ragged = extent.x % lanes != 0;
}

Index Walking::blocks(Extent extent) const {
  return divide_up(extent.x, Index{lanes} * threads_across) *
         divide_up(extent.y, threads / threads_across) * divide_up(extent.z, planes);
}

std::string kernel_source(const Stage& stage, const Walking& walking) {
  const Pass& pass = stage.pass;
  const Rows rows(pass);
  std::string start;
  std::string outputs;
  std::string body = values_of(pass, [](std::size_t i, const Node&) {
                       return fmt::format("r{}.at[lane]", i);
                     }) + checks_of(pass);
  std::string stores;
  std::string end;
  for (std::size_t i = 0; i < pass.writes.size(); ++i) {
    outputs += fmt::format("Lanes<{}> out{};\n", walking.lanes, i);
    body += fmt::format("out{}.at[lane] = v{};\n", i, pass.writes[i].value);
    stores += fmt::format("walk.store(a.writes[{0}], z, out{0});\n", i);
  }
  for (std::size_t i = 0; i < pass.totals.size(); ++i) {
    const auto kind = static_cast<std::size_t>(pass.totals[i].op) - static_cast<std::size_t>(Op::sum);
    const char* join = std::array{"add_of<double>", "min_of<double>", "max_of<double>"}.at(kind);
    start += fmt::format("double total{} = {};\n", i, std::array{"0", "INFINITY", "-INFINITY"}.at(kind));
    body += fmt::format("if (counts) total{0} = {1}(total{0}, v{2});\n", i, join, pass.totals[i].value);
    end += fmt::format("store_total<{1}>(a.frame, {0}, total{0});\n", i, join);
  }
  return fmt::format(
      R"({preamble}extern "C" __global__ void __launch_bounds__({threads}, {blocks}) kernel(const __grid_constant__ {type} a) {{
const Walk<{lanes}, {planes}, Boundary({boundary}), {ragged}> walk(a.frame);
int failed = no_failure;
{start}if (walk.is_inside()) {{
{before}#pragma unroll {unroll}
for (int z = walk.z_begin; z < walk.z_end; ++z) {{
{within}{outputs}#pragma unroll
for (int lane = 0; lane < {lanes}; ++lane) {{
const int y = walk.y, x = walk.x + lane;
const bool counts = walk.in_core(z, lane);
{body}}}
{stores}{after}}}
}}
report_failure(a.frame, failed);
{end}}}
)",
      fmt::arg("preamble", preamble), fmt::arg("threads", Walking::threads),
      fmt::arg("blocks", tuned("VM_BLOCKS", 1)), fmt::arg("unroll", tuned("VM_UNROLL", 1)),
      fmt::arg("type", arguments_type(stage)), fmt::arg("lanes", walking.lanes),
      fmt::arg("planes", walking.planes), fmt::arg("boundary", static_cast<int>(pass.boundary)),
      fmt::arg("ragged", walking.ragged), fmt::arg("start", start), fmt::arg("before", rows.before),
      fmt::arg("within", rows.within), fmt::arg("outputs", outputs), fmt::arg("body", body),
      fmt::arg("stores", stores), fmt::arg("after", rows.after), fmt::arg("end", end));
}

std::string link_source(const Stage& stage, std::size_t convolved,
                        std::optional<std::size_t> passed_on, bool stores_passed_on) {
  const Pass& pass = stage.pass;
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
int failed = no_failure;
{}{}report_failure(a.frame, failed);
return {};
}}
}};
)",
      preamble, std::max<std::size_t>(stage.reads.size(), 2) - 1, arguments_type(stage), fetches,
      body, checks_of(pass), passed_on ? fmt::format("v{}", pass.writes[*passed_on].value) : "0");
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

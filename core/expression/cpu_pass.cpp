#include <algorithm>
#include <atomic>
#include <bit>
#include <limits>

#include "backend/cpu/simd.hpp"
#include "base/parallel.hpp"
#include "expression/pass.hpp"

// Each instruction of a pass is a vectorised loop over a piece of a row, and the pieces that are in
// use stay in the first cache.

// The C library has vector forms of these, but declares them only under -ffast-math.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
extern "C" {
[[gnu::simd("notinbranch")]] float expf(float) noexcept;
[[gnu::simd("notinbranch")]] float logf(float) noexcept;
[[gnu::simd("notinbranch")]] float sinf(float) noexcept;
[[gnu::simd("notinbranch")]] float cosf(float) noexcept;
[[gnu::simd("notinbranch")]] float powf(float, float) noexcept;
}
#endif

namespace voxmill::internal::expression {
namespace {

constexpr int piece_length = 256;
// Rows are padded to this many, so no loop has a remainder that would round differently.
constexpr int side_by_side = 16;
// A task goes through so many rows and planes, which keeps their neighbours in the second cache.
constexpr Index task_rows = 16;
constexpr Index task_planes = 16;

struct alignas(64) Piece {
  float values[piece_length];
};

using Loop = void (*)(float* out, const float* a, const float* b, const float* c, const float* d,
                      int count);

template <float (*Apply)(float, float, float, float)>
void loop(float* out, const float* a, const float* b, const float* c, const float* d, int count) {
  const int end = count / side_by_side * side_by_side;
  VOXMILL_INDEPENDENT
  for (int i = 0; i < end; ++i) out[i] = Apply(a[i], b[i], c[i], d[i]);
}

template <int Width>
Loop loop_for(Op op) {
#define VOXMILL_LOOP(name, operands, value) \
  Loop{cpu::Simd<Width>::template call<loop<name##_of<float>>>},
  static constexpr std::array all{VOXMILL_FUNCTIONS(VOXMILL_LOOP)};
  return all.at(static_cast<std::size_t>(op));
}

double start_of(Op total) {
  if (total == Op::sum) return 0;
  return total == Op::least ? HUGE_VAL : -HUGE_VAL;
}

template <class Join>
double joined(double total, double start, std::span<const float> values, const Join& join) {
  std::array<double, side_by_side> parts{};
  parts.fill(start);
  std::size_t i = 0;
  cpu::run_vectorised([&] {
    for (; i + side_by_side <= values.size(); i += side_by_side) {
      for (std::size_t j = 0; j < side_by_side; ++j) parts[j] = join(parts[j], values[i + j]);
    }
  });
  for (; i < values.size(); ++i) total = join(total, values[i]);
  for (const double part : parts) total = join(total, part);
  return total;
}

double with_values(Op op, double total, std::span<const float> values) {
  const double start = start_of(op);
  if (op == Op::sum) return joined(total, start, values, std::plus());
  if (op == Op::least)
    return joined(total, start, values, [](double a, double b) { return min_of(a, b); });
  return joined(total, start, values, [](double a, double b) { return max_of(a, b); });
}

bool all_finite(std::span<const float> values) {
  int count = 0;
  cpu::run_vectorised([&] {
    int own = 0;
    for (const float value : values) own += is_finite(value) ? 0 : 1;
    count = own;
  });
  return count == 0;
}

struct Instruction : Node {
  Loop run = nullptr;
  // Its operands, with the first again for those that it lacks.
  std::array<std::uint32_t, 4> arguments{};
  std::size_t piece = 0;
  // It is the first to touch its row, which then has to come from memory.
  bool leads = false;
  std::optional<std::size_t> write{};
};

// The work of one thread.
class Sweep {
 public:
  Sweep(const Pass& pass, std::span<const Instruction> code, std::size_t pieces,
        const PassCall& call)
      : pass_(pass), code_(code), call_(call), pieces_(pieces), values_(code.size()) {
    for (std::size_t i = 0; i < code.size(); ++i) {
      values_[i] = pieces_[code[i].piece].values;
      if (code[i].op == Op::given)
        std::ranges::fill(pieces_[code[i].piece].values, call.uniforms[code[i].index]);
    }
  }

  void run(const Box& box, Index part) {
    const auto total = [&](std::size_t i) -> double& {
      return frame_.partial_totals[{0, static_cast<Index>(i), part}];
    };
    totals_.clear();
    for (const Pass::Result& one : pass_.totals) totals_.push_back(start_of(one.op));
    for (Index row = 0; row < box.extent.rows(); ++row) {
      z_ = static_cast<int>(box.corner.z + row / box.extent.y);
      y_ = static_cast<int>(box.corner.y + row % box.extent.y);
      for (x_ = 0; x_ < frame_.extent.x; x_ += piece_length) {
        count_ = std::min(piece_length, frame_.extent.x - x_);
        compute();
        if (frame_.in_core(0, z_) && frame_.in_core(1, y_)) account();
      }
    }
    for (std::size_t i = 0; i < totals_.size(); ++i) total(i) = totals_[i];
  }

 private:
  void compute() {
    const int padded = static_cast<int>(round_up(count_, side_by_side));
    for (std::size_t i = 0; i < code_.size(); ++i) {
      const Instruction& one = code_[i];
      float* out = one.write ? call_.writes[*one.write] + frame_.offset(z_, y_, x_)
                             : pieces_[one.piece].values;
      values_[i] = out;
      if (one.write) fetch_next_row(out);
      if (one.run != nullptr) {
        const auto [a, b, c, d] = one.arguments;
        one.run(out, values_[a], values_[b], values_[c], values_[d], padded);
      } else if (one.op == Op::field) {
        values_[i] = read(one, out);
      } else if (one.op != Op::given) {
        make(one, out);
      }
    }
  }

  // Each loop is too short for the processor to overlap its waits with another's work.
  void fetch_next_row(const float* piece) const {
    const std::uintptr_t next =
        reinterpret_cast<std::uintptr_t>(piece) + frame_.row_stride * sizeof(float);
    for (int i = 0; i < count_; i += side_by_side)
      __builtin_prefetch(std::bit_cast<const void*>(next + i * sizeof(float)), 0, 2);
  }

  const float* read(const Instruction& one, float* spare) const {
    const Index z = source_index(z_ + one.offset.z, frame_.extent.z, pass_.boundary);
    const Index y = source_index(y_ + one.offset.y, frame_.extent.y, pass_.boundary);
    if (z == outside || y == outside) {
      std::fill_n(spare, count_, 0.0F);
      return spare;
    }
    const float* row = call_.reads[one.index] + z * frame_.plane_stride + y * frame_.row_stride;
    if (one.leads) fetch_next_row(row + x_);
    const Index first = x_ + one.offset.x;
    const Index width = frame_.extent.x;
    if (one.offset.x == 0 || (first >= 0 && first + piece_length <= width)) return row + first;
    const Index begin = std::clamp<Index>(-first, 0, count_);
    const Index end = std::clamp<Index>(width - first, begin, count_);
    const auto beyond = [&](Index i) {
      const Index x = source_index(first + i, width, pass_.boundary);
      spare[i] = x == outside ? 0 : row[x];
    };
    for (Index i = 0; i < begin; ++i) beyond(i);
    if (end > begin) std::copy_n(row + first + begin, end - begin, spare + begin);
    for (Index i = end; i < count_; ++i) beyond(i);
    return spare;
  }

  void make(const Instruction& one, float* out) const {
    if (one.op == Op::position && one.index < 2) {
      std::fill_n(out, count_, frame_.position(one.index, one.index == 0 ? z_ : y_));
      return;
    }
    const RandomKey key = one.op == Op::random ? call_.keys[one.index] : 0;
    cpu::run_vectorised([&, frame = frame_, z = z_, y = y_, x = x_, count = count_] {
      if (one.op == Op::position) {
        for (int i = 0; i < count; ++i) out[i] = frame.position(2, x + i);
      } else {
        for (int i = 0; i < count; ++i) out[i] = random_at(key, frame.voxel_number(z, y, x + i));
      }
    });
  }

  void account() {
    const int begin = std::clamp(frame_.core_begin.x - x_, 0, count_);
    const int end = std::clamp(frame_.core_end.x - x_, begin, count_);
    const auto core_of = [&](const Pass::Result& one) {
      return std::span(values_[one.value] + begin, values_[one.value] + end);
    };
    for (const Pass::Result& write : pass_.writes) {
      if (!write.channel || all_finite(core_of(write))) continue;
      const std::atomic_ref failure(*frame_.failure);
      const int code = frame_.failure_base + *write.channel;
      for (int seen = failure; code < seen && !failure.compare_exchange_weak(seen, code);) {
      }
    }
    for (std::size_t i = 0; i < totals_.size(); ++i)
      totals_[i] = with_values(pass_.totals[i].op, totals_[i], core_of(pass_.totals[i]));
  }

  const Pass& pass_;
  std::span<const Instruction> code_;
  const PassCall& call_;
  const Frame& frame_ = call_.frame;
  std::vector<Piece> pieces_;
  std::vector<const float*> values_;
  std::vector<double> totals_;
  int z_ = 0;
  int y_ = 0;
  int x_ = 0;
  int count_ = 0;
};

class CpuPass final : public CompiledPass {
 public:
  CpuPass(Pass pass, Extent extent) : pass_(std::move(pass)), extent_(extent) {
    for (const Node& node : pass_.code) {
      Instruction& one = code_.emplace_back(Instruction{node});
      one.leads =
          node.op == Op::field && std::ranges::none_of(pass_.code, [&](const Node& other) {
            const auto order = [](Point p) { return std::tuple(p.z, p.y, -std::abs(p.x), p.x); };
            return other.op == Op::field && other.index == node.index &&
                   order(other.offset) > order(node.offset);
          });
      if (!is_function(node.op)) continue;
      one.arguments.fill(node.operands[0]);
      std::ranges::copy(node.operands, one.arguments.begin());
      one.run = cpu::simd_width() >= 8 ? loop_for<8>(node.op) : loop_for<4>(node.op);
      if (cpu::simd_width() == 16) one.run = loop_for<16>(node.op);
    }
    for (std::size_t i = 0; i < pass_.writes.size(); ++i) code_[pass_.writes[i].value].write = i;
    assign_pieces();
  }

  Index parts() const override { return divide_up(extent_.z, task_planes) * bands(); }

  void run(std::span<const PassCall> calls) override {
    const PassCall& call = calls[0];
    const Index voxels = task_rows * std::min(task_planes, extent_.z) * extent_.x;
    parallel_for(parts(), grain_for(voxels), [&](Index begin, Index end) {
      const cpu::FlushSubnormals flush;
      Sweep sweep(pass_, code_, pieces_, call);
      for (Index part = begin; part < end; ++part) {
        const Point corner{part / bands() * task_planes, part % bands() * task_rows, 0};
        sweep.run({corner,
                   {std::min(task_planes, extent_.z - corner.z),
                    std::min(task_rows, extent_.y - corner.y), extent_.x}},
                  part);
      }
    });
  }

 private:
  Index bands() const { return divide_up(extent_.y, task_rows); }

  // A piece serves again once its value has been used for the last time.
  void assign_pieces() {
    constexpr std::size_t never = std::numeric_limits<std::size_t>::max();
    std::vector<std::size_t> last_use(code_.size(), never);
    for (std::size_t i = 0; i < code_.size(); ++i) {
      for (const NodeId operand : code_[i].operands) {
        if (code_[operand].op != Op::given) last_use[operand] = i;
      }
    }
    for (const Pass::Result& total : pass_.totals) last_use[total.value] = never;
    std::vector<std::size_t> unused;
    for (std::size_t i = 0; i < code_.size(); ++i) {
      if (unused.empty() || code_[i].op == Op::given) unused.push_back(pieces_++);
      code_[i].piece = unused.back();
      unused.pop_back();
      for (const NodeId operand : code_[i].operands) {
        if (last_use[operand] != i) continue;
        last_use[operand] = never;
        unused.push_back(code_[operand].piece);
      }
    }
  }

  Pass pass_;
  Extent extent_;
  std::vector<Instruction> code_;
  std::size_t pieces_ = 0;
};

}  // namespace

std::unique_ptr<CompiledPass> compile_for_cpu(const Pass& pass, Extent extent) {
  return std::make_unique<CpuPass>(pass, extent);
}

}  // namespace voxmill::internal::expression

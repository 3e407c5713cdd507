#include "io/vector_frame.hpp"

#include <cstring>

#include "base/parallel.hpp"

namespace voxmill::internal::io {
namespace {

class TurnedReader final : public VolumeReader {
 public:
  TurnedReader(FileHeader header, std::unique_ptr<VolumeReader> stored,
               const std::array<WorldVector, 3>& frame)
      : VolumeReader(std::move(header)), stored_(std::move(stored)), frame_(frame) {}

  void read(const Block& target) override {
    const Grid pieces = pieces_of(target.region, header().traversal, Index{1} << 20);
    for (Index number = 0, count = pieces.count(); number < count; ++number)
      read_piece(pieces[number], target);
  }

 private:
  void read_piece(const Region& piece, const Block& target) {
    // Reading only the components that count keeps a compressed stream going forward.
    Region needed = piece;
    for (Index c = piece.start[axis_c]; c < piece.end(axis_c); ++c) {
      if (frame_.at((c + 1) % 3).at(c) == 0 && frame_.at((c + 2) % 3).at(c) == 0) continue;
      needed.start[axis_c] = 0;
      needed.size[axis_c] = 3;
    }
    const Block raw = raw_.block(stored_->header().dtype(), needed);
    stored_->read(raw);
    const Block parts = parts_.block(DType::float64, needed, order_of("ctzyx"));
    convert_overlap(raw, parts);
    const Block sums = sums_.block(DType::float64, piece, order_of("ctzyx"));
    const Index voxels = piece.count() / piece.size[axis_c];
    for (Index c = 0; c < piece.size[axis_c]; ++c) {
      const std::span sum(reinterpret_cast<double*>(sums.data) + c * voxels, voxels);
      std::ranges::fill(sum, 0);
      for (Index part = 0; part < needed.size[axis_c]; ++part) {
        const double weight = frame_.at(needed.start[axis_c] + part).at(piece.start[axis_c] + c);
        const auto* values = reinterpret_cast<const double*>(parts.data) + part * voxels;
        for (Index i = 0; i < voxels && weight != 0; ++i) sum[i] += weight * values[i];
      }
    }
    convert_overlap(sums, target);
  }

  std::unique_ptr<VolumeReader> stored_;
  std::array<WorldVector, 3> frame_;
  Scratch raw_;
  Scratch parts_;
  Scratch sums_;
};

}  // namespace

std::unique_ptr<VolumeReader> with_world_components(std::unique_ptr<VolumeReader> stored,
                                                    const std::array<WorldVector, 3>& frame,
                                                    const Input& input) {
  FileHeader header = stored->header();
  if (!header.geometry.vector_field || header.geometry.shape.c != 3 ||
      frame == std::array<WorldVector, 3>{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}})
    return stored;
  input.monitor.notice(
      fmt::format("the vectors of '{}' are read as their left, posterior and superior components",
                  input.path.native()));
  header.rescaled = header.rescaled || is_integer(header.stored);
  return std::make_unique<TurnedReader>(std::move(header), std::move(stored), frame);
}

}  // namespace voxmill::internal::io

#include "ops/team_tiles.hpp"

#include <algorithm>

namespace voxmill::internal::ops {
namespace {

std::optional<Box> common_box(const Box& a, const Box& b) {
  Box box;
  for (int axis = 0; axis < 3; ++axis) {
    box.corner[axis] = std::max(a.corner[axis], b.corner[axis]);
    box.extent[axis] = std::min(a.corner[axis] + a.extent[axis], b.corner[axis] + b.extent[axis]) -
                       box.corner[axis];
    if (box.extent[axis] <= 0) return std::nullopt;
  }
  return box;
}

}  // namespace

TeamTiles::TeamTiles(const Tiles& tiles) : TeamTiles(tiles, tiles.volume, std::identity()) {}

TeamTiles::TeamTiles(const Tiles& tiles, Extent state,
                     const std::function<Tile(const Tile&)>& place)
    : team_(tiles.team), outgoing_(members_), incoming_(members_) {
  for (Index number = 0; number < tiles.count(); ++number) tiles_.push_back(place(tiles[number]));
  if (team_ == nullptr) return;
  // Both ends of a transfer come to it in the same order.
  for (Index receiver = 0; receiver < tiles.count(); ++receiver) {
    const bool is_own = owner_of(receiver) == rank_;
    for (const WindowPart& part : parts_of(tiles_[receiver].window, state)) {
      for (Index sender = is_own ? 0 : first(); sender < (is_own ? tiles.count() : end()); ++sender)
        note_halo(receiver, part, sender);
    }
  }
}

// No window is longer than the volume, so none needs its own core a second time.
void TeamTiles::note_halo(Index receiver, const WindowPart& part, Index sender) {
  const std::optional<Box> box = common_box(part.source, tiles_[sender].core);
  if (!box || owner_of(sender) == owner_of(receiver)) return;
  const Point from = are_resident() ? box->corner - tiles_[sender].window.corner : box->corner;
  const Point to = are_resident() ? box->corner - part.source.corner + part.offset : box->corner;
  if (owner_of(sender) == rank_)
    halos_.outgoing.push_back({owner_of(receiver), {from, box->extent}});
  if (owner_of(receiver) == rank_) halos_.incoming.push_back({owner_of(sender), {to, box->extent}});
}

void TeamTiles::add_up(std::span<double> values) const {
  if (team_ == nullptr) return;
  const std::vector<std::vector<double>> all = team_->gather(values);
  std::ranges::fill(values, 0);
  for (const std::vector<double>& theirs : all)
    std::ranges::transform(values, theirs, values.begin(), std::plus());
}

void TeamTiles::carry_out(const Transfers& transfers, Device& holder,
                          std::span<const Field> fields) {
  const auto make_room = [&](const std::vector<Transfer>& list, Team::Parcels& parcels) {
    std::vector<Index> sizes(members_);
    for (const auto& [rank, box] : list) sizes[rank] += box.extent.count() * std::ssize(fields);
    for (Index rank = 0; rank < members_; ++rank) parcels[rank].resize(sizes[rank]);
  };
  const auto for_each_box = [&](const std::vector<Transfer>& list, Team::Parcels& parcels,
                                const auto& copy) {
    std::vector<Index> used(members_);
    for (const auto& [rank, box] : list) {
      for (const Field& field : fields) {
        auto* bytes = reinterpret_cast<std::byte*>(&parcels[rank][used[rank]]);
        copy(field.crop(box), StridedView::dense(bytes, DType::float32, box.extent));
        used[rank] += box.extent.count();
      }
    }
  };
  team_->together("when to exchange halos", [&] {
    make_room(transfers.outgoing, outgoing_);
    make_room(transfers.incoming, incoming_);
    for_each_box(transfers.outgoing, outgoing_,
                 [&](Field field, StridedView view) { holder.download(field, view); });
    return "";
  });
  team_->trade(outgoing_, incoming_);
  for_each_box(transfers.incoming, incoming_,
               [&](Field field, StridedView view) { holder.upload(view, field); });
}

void TeamTiles::exchange_halos(Device& holder, std::span<const Field> fields) {
  if (team_ != nullptr) carry_out(halos_, holder, fields);
}

// A few planes of every tile at a time, which bounds the parcels.
void TeamTiles::gather(Device& host, std::span<const Field> fields) {
  if (team_ == nullptr) return;
  const Extent whole = fields[0].extent;
  const Index planes = std::max<Index>((Index{1} << 22) / (whole.y * whole.x), 1);
  for (Index z = 0; z < whole.z; z += planes) {
    Transfers transfers;
    for (Index number = 0; number < std::ssize(tiles_); ++number) {
      const auto box = common_box(tiles_[number].core, {{z, 0, 0}, {planes, whole.y, whole.x}});
      const Index owner = owner_of(number);
      if (box && owner != rank_) transfers.incoming.push_back({owner, *box});
      for (Index rank = 0; box && owner == rank_ && rank < members_; ++rank) {
        if (rank != rank_) transfers.outgoing.push_back({rank, *box});
      }
    }
    carry_out(transfers, host, fields);
  }
}

}  // namespace voxmill::internal::ops

#pragma once

#include "ops/tiles.hpp"

namespace voxmill::internal::ops {

// One member's part in the tiles of an iterative step. All members call each method in turn.
// Without a team, it has all the tiles and nothing to exchange.
class TeamTiles {
 public:
  // For a state that is laid out like the volume.
  explicit TeamTiles(const Tiles& tiles);
  // For one of another extent, in which `place` gives each tile's own part and window.
  TeamTiles(const Tiles& tiles, Extent state, const std::function<Tile(const Tile&)>& place);

  // The numbers of its own tiles.
  Index first() const { return first_of(rank_); }
  Index end() const { return first_of(rank_ + 1); }
  // No member has more than one, whose state therefore stays on its device.
  bool are_resident() const { return team_ != nullptr && std::ssize(tiles_) <= team_->all.size; }
  Team* team() const { return team_; }

  // Over all members.
  void add_up(std::span<double> values) const;
  // Fills its windows with what other tiles have computed. The fields are its one window if tiles
  // are resident, and otherwise the whole state.
  void exchange_halos(Device& holder, std::span<const Field> fields);
  // Completes whole fields on the host, of which it has its own parts.
  void gather(Device& host, std::span<const Field> fields);

 private:
  // A box of the fields that goes to another member, or comes from one.
  struct Transfer {
    Index rank;
    Box box;
  };
  struct Transfers {
    std::vector<Transfer> outgoing;
    std::vector<Transfer> incoming;
  };

  Index first_of(Index rank) const { return divide_up(rank * std::ssize(tiles_), members_); }
  Index owner_of(Index tile) const { return tile * members_ / std::ssize(tiles_); }
  void note_halo(Index receiver, const WindowPart& part, Index sender);
  void carry_out(const Transfers& transfers, Device& holder, std::span<const Field> fields);

  Team* team_;
  Index rank_ = team_ ? team_->all.rank : 0;
  Index members_ = team_ ? team_->all.size : 1;
  std::vector<Tile> tiles_;
  Transfers halos_;
  Team::Parcels outgoing_;
  Team::Parcels incoming_;
};

}  // namespace voxmill::internal::ops

// The positions along an axis that other ranks own and this one needs, and the routes to their
// owners.
#pragma once

#include "distributed/collectives.hpp"

namespace sennit::distributed {

/// A rank numbers the positions that it owns from 0, and its ghosts after them.
class Ghosts {
 public:
  /// `positions` are global, belong to other ranks, and are int64 in rising order. They may repeat
  /// unless `to_local` is used. No message is sent until data first moves.
  Ghosts(RanksPtr ranks, Shares shares, Array positions)
      : ranks(std::move(ranks)), shares(std::move(shares)), positions(std::move(positions)) {}

  Range own() const { return shares.of(ranks->rank()); }
  i64 count() const { return positions.size(); }

  /// These convert between global positions and this rank's numbers. Each position must be its own
  /// or one of its ghosts.
  Array to_local(const Array& global) const;
  Array to_global(const Array& local) const;

  struct Routes {
    /// Each parcel has the ghosts that one other rank owns.
    std::vector<Parcel> wanted;
    /// `shared` lists the positions that other ranks need from this one, in this rank's numbers.
    /// Each parcel of `offered` is one rank's run of that list.
    Array shared;
    std::vector<Parcel> offered;
    /// This is set on the CPU if each peer needs one consecutive range of this rank's positions, as
    /// with the slabs of a grid. Its parcels are those ranges, which `fetch` sends with no gather.
    std::optional<std::vector<Parcel>> in_place;
  };
  const Routes& routes();

  /// `from_owners` sends a row for each `shared` position, and returns a row for each ghost.
  /// `to_owners` does the reverse.
  Array from_owners(
      const Array& rows, FunctionRef<void()> meanwhile = [] {});
  Array to_owners(const Array& rows);
  /// Takes this rank's rows of a distributed array, and returns the rows of its ghosts.
  Array fetch(
      const Array& own_rows, FunctionRef<void()> meanwhile = [] {});

  const RanksPtr ranks;
  const Shares shares;
  const Array positions;

 private:
  std::optional<Routes> routes_;
};

/// The pointer is null if nothing is shared out among ranks.
using GhostsPtr = std::shared_ptr<Ghosts>;

inline RanksPtr ranks_of(const GhostsPtr& ghosts) { return ghosts ? ghosts->ranks : nullptr; }

/// Makes a ghost of each distinct position in `global` that this rank does not own.
GhostsPtr ghosts_among(const RanksPtr& ranks, const Shares& shares, const Array& global);

/// Returns this rank's rows, followed by those of its ghosts.
Array with_ghosts(const GhostsPtr& ghosts, const Array& own_rows);

}  // namespace sennit::distributed

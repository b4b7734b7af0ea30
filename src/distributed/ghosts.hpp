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

  /// Between global positions and this rank's numbers, for its own positions and its ghosts.
  Array to_local(const Array& global) const;
  Array to_global(const Array& local) const;

  struct Routes {
    /// The ghosts, by their owners.
    std::vector<Parcel> wanted;
    /// The own positions that other ranks have as ghosts, in this rank's numbers, and by those
    /// ranks.
    Array shared;
    std::vector<Parcel> offered;
  };
  const Routes& routes();

  /// From a row for each of the routes' `shared` positions to a row for each ghost, and back.
  Array from_owners(
      const Array& rows, FunctionRef<void()> meanwhile = [] {});
  Array to_owners(const Array& rows);
  /// The ghosts' rows of an array of which each rank has its own.
  Array fetch(
      const Array& own_rows, FunctionRef<void()> meanwhile = [] {});

  const RanksPtr ranks;
  const Shares shares;
  const Array positions;

 private:
  std::optional<Routes> routes_;
};

/// Null where nothing is shared out.
using GhostsPtr = std::shared_ptr<Ghosts>;

inline RanksPtr ranks_of(const GhostsPtr& ghosts) { return ghosts ? ghosts->ranks : nullptr; }

/// The distinct ones among these global positions that this rank does not own.
GhostsPtr ghosts_among(const RanksPtr& ranks, const Shares& shares, const Array& global);

/// An array of this rank's rows, followed by the ghosts'.
Array with_ghosts(const GhostsPtr& ghosts, const Array& own_rows);

}  // namespace sennit::distributed

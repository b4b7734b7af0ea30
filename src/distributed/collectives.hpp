// Collective operations, which every rank must call. Each takes a number of rounds that grows with
// the logarithm of the number of ranks. A null `RanksPtr` stands for this process alone.
#pragma once

#include "distributed/ranks.hpp"
#include "expr/ops.hpp"

namespace sennit::distributed {

/// How the positions along an axis are shared out, in the order of the ranks.
struct Shares {
  /// Splits `total` as evenly as possible.
  static Shares even(i64 total, int ranks);

  Range of(int rank) const { return {starts[rank], starts[rank + 1]}; }
  i64 total() const { return starts.back(); }

  /// This has each rank's first position, and then the total.
  std::vector<i64> starts;
};

inline Slice slice_of(Range range) { return {range.begin, range.end}; }
inline int rank_in(const RanksPtr& ranks) { return ranks ? ranks->rank() : 0; }

/// Finds the shares, given how many positions each rank owns.
Shares shares_of(const RanksPtr& ranks, i64 count);

std::vector<i64> totals(const RanksPtr& ranks, std::vector<i64> counts);
inline i64 total(const RanksPtr& ranks, i64 count) { return totals(ranks, {count})[0]; }
inline void barrier(const RanksPtr& ranks) { total(ranks, 0); }
inline bool on_any_rank(const RanksPtr& ranks, bool holds) {
  return total(ranks, holds ? 1 : 0) > 0;
}
/// Returns the maximum of each number over the ranks. A NaN on any rank gives NaN.
std::vector<double> maxima(const RanksPtr& ranks, std::vector<double> numbers);
inline double greatest(const RanksPtr& ranks, double number) { return maxima(ranks, {number})[0]; }

/// Adds each of these small arrays of floats to its counterparts on the other ranks, or takes their
/// maximum, in place and in one reduction.
void complete(const RanksPtr& ranks, std::span<const Array> parts, expr::Op fold);

/// Gives every rank the text of the lowest rank that has one.
std::optional<std::string> first_text(const RanksPtr& ranks,
                                      const std::optional<std::string>& text);
bool is_same_on_all(const RanksPtr& ranks, std::string_view text);
/// Throws on every rank unless they all give the same description of a call's arguments.
void check_same(const RanksPtr& ranks, std::string_view operation, std::string_view description);

/// Completes a contiguous array of which each rank has written only its own share of the rows.
void share_parts(const RanksPtr& ranks, const Array& whole, const Shares& shares);
/// Joins the ranks' parts along their first axis, on every rank.
Array joined_parts(const RanksPtr& ranks, const Array& part);

/// A parcel is a run of an array's rows that goes to another rank, or comes from it.
struct Parcel {
  int peer;
  Range rows;
};

/// Tells each peer how many rows it will be sent. Returns the parcels that this rank will receive,
/// laid end to end in the order of their senders.
std::vector<Parcel> announce(Ranks& ranks, std::span<const Parcel> outgoing);

/// Sends parcels of `x`, and returns those that arrive, on the same device. `meanwhile` runs while
/// they travel. A GPU's data goes through the host. `x` must not be in a caller's memory, since a
/// message may outlive a call that fails.
Array exchange(
    Ranks& ranks, const Array& x, std::span<const Parcel> outgoing,
    std::span<const Parcel> incoming, FunctionRef<void()> meanwhile = [] {});

}  // namespace sennit::distributed

// The vectors of a solve, and the fused steps that work on them.
#pragma once

#include <limits>

#include "distributed/collectives.hpp"
#include "expr/shared_schedules.hpp"
#include "sennit/sennit.hpp"

namespace sennit::solving {

using Complex = std::complex<double>;

using distributed::RanksPtr;

/// A "vector" is a contiguous (rows, columns) array with a column for each right-hand side, and a
/// "scalar" has an element for each column. With ranks, the rows are this rank's part.
struct Space {
  i64 rows;
  i64 columns;
  DType type;
  Device device;
  RanksPtr ranks = nullptr;

  Array vector() const { return empty({rows, columns}, type, device); }
  Array scalar() const { return zeros({columns}, type, device); }
  Array real_scalar() const { return zeros({columns}, part_of(type), device); }
  Space with_type(DType other) const { return {rows, columns, other, device, ranks}; }
  Space with_columns(i64 count) const { return {rows, count, type, device, ranks}; }

  bool is_single() const { return part_of(type) == DType::float32; }
  double epsilon() const { return is_single() ? 0x1p-23 : 0x1p-52; }
  double default_rtol() const { return is_single() ? 1e-5 : 1e-8; }
  /// A sum that divides a relative error counts as at least this fraction of the size of its terms.
  /// If the terms cancelled, the default tolerance would otherwise lie below their rounding error.
  double least_resolved() const { return is_single() ? 0.05 : 1e-6; }
  /// The rows of all the ranks together.
  i64 global_rows() const { return distributed::total(ranks, rows); }
  /// Combines across the ranks, in place, the sums or maxima that each has taken over its own rows.
  void complete(std::span<const Array> parts, expr::Op fold = expr::Op::add) const {
    distributed::complete(ranks, parts, fold);
  }
};

struct Assignment {
  Array target;
  Expr value;
};

/// A set of simultaneous assignments, which run in as few fused passes as possible. A step is
/// planned when it is made, and allocates only the first time that it runs.
class Step {
 public:
  Step() = default;
  /// `updates` are ordinary assignments. `folds` are sums, or else maxima, over the space's rows,
  /// and the step combines them across the ranks.
  Step(const Space& space, const std::vector<Assignment>& updates,
       const std::vector<Assignment>& folds = {}, expr::Op fold = expr::Op::add);

  /// A placeholder in a formula for the array that a call passes at `index`, which must have the
  /// example's layout.
  static Expr argument(int index, const Array& example) {
    return expr::array_parameter(index, example);
  }
  /// Redirects assignment `index` to another target of the same shape and type. The updates are
  /// numbered first, and then the folds.
  Step& into(std::size_t index, const Array& target) {
    targets_[index] = target;
    return *this;
  }

  void operator()(std::initializer_list<Array> arguments = {});
  explicit operator bool() const { return plan_.schedule != nullptr; }

 private:
  expr::SharedSchedule plan_;
  std::vector<Array> targets_;
  std::size_t fold_count_ = 0;
  expr::Op fold_ = expr::Op::add;
  RanksPtr ranks_;
  expr::Workspace workspace_;
};

// These sum each column over this rank's rows, so they belong among a step's folds.
inline Expr inner(const Expr& a, const Expr& b) { return sum(conj(a) * b, {.axis = 0}); }
inline Expr real_inner(const Expr& a, const Expr& b) { return sum(real(conj(a) * b), {.axis = 0}); }
inline Expr squared_norm(const Expr& x) { return real_inner(x, x); }

/// The maximum of non-negative values along the first axis. A rank without rows gets 0.
inline Expr greatest_size(const Expr& sizes) {
  return sizes.shape()[0] > 0 ? max(sizes, {.axis = 0}) : sum(sizes, {.axis = 0});
}
/// The same maximum, taken over all the ranks.
Array greatest_size(const RanksPtr& ranks, const Expr& sizes);

/// The norm of each column over all the ranks, computed so that no square overflows or underflows.
std::vector<double> column_norms(const RanksPtr& ranks, const Expr& x);

/// `a / b`, or 0 where `b` is 0, so that a column which has finished stays finite.
inline Expr ratio(const Expr& a, const Expr& b) { return where(b != 0, a / b, 0); }

/// The power of two at or below `x`, clamped so that the type also holds its reciprocal.
Expr power_of_two_below(const Expr& x);

/// A vector of random numbers between -1 and 1, which depend only on the seed, the space's
/// shape and the rank.
Array random_vector(const Space& space, u64 seed);

}  // namespace sennit::solving

// A matrix's sums and diagonals. They read it as it is stored, and so neither sort nor transpose
// it.
#include "primitives/compaction.hpp"
#include "primitives/gather.hpp"
#include "primitives/scatter.hpp"
#include "primitives/segments.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/reductions.hpp"
#include "sparse/state.hpp"

namespace sennit {
namespace {

using namespace sparse;

/// A vector of `length` zeros, to which each value has been added at its index in `places`.
Array added_up(const Array& values, const Array& places, i64 length) {
  const Array sums = zeros({length}, working_type(values.dtype()), values.device());
  primitives::scatter(sums, places, values, {.reduce = Reduce::add});
  return as_plain(sums, values.dtype());
}

Array stored_diagonal(const Plain& matrix, i64 k) {
  Pattern& a = *matrix.pattern;
  const i64 first_row = std::max<i64>(-k, 0);
  const i64 length = std::max<i64>(std::min(a.rows(), a.columns - k) - first_row, 0);
  if (a.is_canonical()) {
    const auto from = [&](i64 first, DType type) {
      return arange(first, first + length, 1, type, a.device());
    };
    const Array places =
        locate(a, from(first_row, index_type(a.rows())), from(first_row + k, a.indices.dtype()));
    return primitives::gather(matrix.data, places);
  }
  const Array rows = expand_rows(a);
  const auto on_diagonal =
      primitives::Compaction::of_nonzero(astype(a.indices, DType::int64) - rows == k);
  return added_up(on_diagonal.select(matrix.data), on_diagonal.select(k < 0 ? a.indices : rows),
                  length);
}

}  // namespace

Array SparseMatrix::diagonal(i64 k) const {
  const i64 offset = std::clamp(k, -shape(0), shape(1));
  const Array values = stored_diagonal(state_->plain(false), transposed_ ? -offset : offset);
  return conjugated_ ? Array(sennit::conj(values)) : values;
}

Array SparseMatrix::sum(std::optional<int> axis) const {
  const bool sums_stored_rows = axis && (checked_axis("sum", *axis, 2) == 1) != transposed_;
  const auto [pattern, values] = state_->plain(false);
  const Array sums = !axis              ? Array(sennit::sum(values))
                     : sums_stored_rows ? primitives::reduce_segments(values, pattern->indptr)
                                        : added_up(values, pattern->indices, pattern->columns);
  return conjugated_ ? Array(sennit::conj(sums)) : sums;
}

}  // namespace sennit

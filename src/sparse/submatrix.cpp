// Indexing a sparse matrix.
#include "array/indexing/checks.hpp"
#include "core/fail.hpp"
#include "primitives/compaction.hpp"
#include "primitives/gather.hpp"
#include "primitives/scatter.hpp"
#include "primitives/search.hpp"
#include "primitives/sort.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/reductions.hpp"
#include "sennit/sparse_algebra.hpp"
#include "sennit/views.hpp"
#include "sparse/construct.hpp"
#include "sparse/validation.hpp"

namespace sennit {
namespace {

using namespace sparse;
using primitives::gather;

/// A look-up table over all the columns is used if there are at most this many columns for each
/// entry.
constexpr i64 table_columns_per_entry = 4;

/// Evenly spaced positions along an axis.
struct StridedRange {
  i64 first;
  i64 step;
  i64 count;
};

/// Checked positions along an axis, none of them negative.
using AxisSelection = std::variant<StridedRange, Array>;

StridedRange resolved_slice(const Slice& slice, i64 length) {
  const Array view = restride(Array(), DType::uint8, {length}, {1}).slice(0, slice);
  return {view.byte_offset(), view.size() > 1 ? view.strides()[0] : 1, view.size()};
}

Array resolved_integers(const SparseMatrix& a, const Array& indices, int axis) {
  check_same_device("index", a.device(), indices.device());
  const DType type = index_type(a.shape(axis));
  if (indices.size() == 0) return empty(indices.shape(), type, a.device());
  if (!is_integer(indices.dtype()))
    fail<TypeError>("index: the indices must be integers, not {}", to_string(indices.dtype()));
  indexing::check_inside("index", indices, axis, a.shape(axis));
  return astype(primitives::ResolvedIndices(indices, a.shape(axis)).position, type);
}

AxisSelection resolved_subscript(const SparseMatrix& a, const Subscript& subscript, int axis) {
  const i64 length = a.shape(axis);
  if (std::holds_alternative<Ellipsis>(subscript)) return StridedRange{0, 1, length};
  if (const auto* slice = std::get_if<Slice>(&subscript)) return resolved_slice(*slice, length);
  if (const auto* number = std::get_if<i64>(&subscript)) {
    if (*number < -length || *number >= length)
      fail<IndexError>("index: index {} is outside axis {} of length {}", *number, axis, length);
    return StridedRange{modulo(*number, length), 1, 1};
  }
  const auto* array = std::get_if<Array>(&subscript);
  if (array == nullptr) fail<IndexError>("index: a sparse matrix cannot take a new axis");
  if (array->ndim() > 1) {
    fail<IndexError>("index: the indices for axis {} must be a vector, not of shape {}", axis,
                     to_string(array->shape()));
  }
  if (array->dtype() != DType::bool_)
    return resolved_integers(a, array->reshape({array->size()}), axis);
  check_same_device("index", a.device(), array->device());
  if (array->shape() != Dims{length}) {
    fail<IndexError>("index: the mask has shape {}, but axis {} has length {}",
                     to_string(array->shape()), axis, length);
  }
  return primitives::Compaction::of_nonzero(*array).positions(index_type(length));
}

bool is_whole_axis(const AxisSelection& chosen, i64 length) {
  const auto* stride = std::get_if<StridedRange>(&chosen);
  return stride != nullptr && stride->count == length && stride->step == 1;
}

Array listed(const AxisSelection& chosen, DType type, const Device& device) {
  if (const auto* array = std::get_if<Array>(&chosen)) return as_plain(*array, type);
  const auto [first, step, count] = std::get<StridedRange>(chosen);
  return astype(arange(0, count, 1, DType::int64, device) * step + first, type);
}

CsrArrays with_sorted_rows(const CsrArrays& a) {
  const auto [structure, assembly] = assemble(a);
  return {structure, assembly.apply(a.data, a.data.dtype())};
}

/// Gives the entries new columns, of `count` in all, and drops those whose new column is negative.
CsrArrays renumbered(const CsrArrays& a, const Array& columns, i64 count) {
  CsrArrays kept = keep_entries({{a.indptr, columns, count}, a.data}, columns >= 0);
  kept.indices = as_plain(kept.indices, index_type(count));
  return kept;
}

CsrArrays take_stride_of_columns(const CsrArrays& a, const StridedRange& stride) {
  const Expr distance = a.indices - stride.first;
  if (stride.step == 1)
    return renumbered(a, where(distance < stride.count, distance, -1), stride.count);
  const Expr steps = floor_divide(distance, stride.step);
  const Expr is_chosen = (steps * stride.step == distance) & (steps < stride.count);
  const CsrArrays kept = renumbered(a, where(is_chosen, steps, -1), stride.count);
  return stride.step > 0 ? kept : with_sorted_rows(kept);
}

bool suits_table(const Structure& a) { return a.columns / table_columns_per_entry <= a.entries(); }

/// Selects columns that are listed in strictly ascending order, so the rows stay sorted.
CsrArrays take_rising_columns(const CsrArrays& a, const Array& columns) {
  const i64 count = columns.size();
  if (!suits_table(a)) {
    const Array places = primitives::search_sorted(columns, a.indices, false);
    const Expr is_chosen = (places < count) & (gather(columns, places) == a.indices);
    return renumbered(a, where(is_chosen, places, -1), count);
  }
  const Array table = full({a.columns}, -1, index_type(count), a.device());
  primitives::scatter(table, columns, arange(0, count, 1, table.dtype(), a.device()),
                      {.distinct = true});
  return renumbered(a, gather(table, a.indices), count);
}

CsrArrays take_listed_columns(const CsrArrays& a, const Array& columns) {
  const i64 count = columns.size();
  if (all(columns[Slice{0, -1}] < columns[Slice{1}]).item<bool>())
    return take_rising_columns(a, columns);

  const auto [sorted, places] = primitives::sort_with_positions(columns, {}, index_type(count));
  const auto firsts = primitives::Compaction::of_run_starts(sorted);
  const CsrArrays kept =
      firsts.count() == a.columns ? a : take_rising_columns(a, firsts.select(sorted));
  if (firsts.count() == count)
    return with_sorted_rows({{kept.indptr, gather(places, kept.indices), count}, kept.data});

  // Row i of the structure `{starts, places}` lists the places at which the i-th distinct column
  // was asked for.
  const Array starts = concat({firsts.positions(), full({1}, count, DType::int64, a.device())});
  const CsrArrays copies = take_rows({{starts, places, count}, places}, kept.indices);
  return with_sorted_rows({{gather(copies.indptr, kept.indptr), copies.indices, count},
                           gather(kept.data, expand_rows(copies))});
}

}  // namespace

SparseMatrix submatrix(const SparseMatrix& a, const Subscript& rows, const Subscript& columns) {
  const AxisSelection chosen_rows = resolved_subscript(a, rows, 0);
  const AxisSelection chosen_columns = resolved_subscript(a, columns, 1);
  const bool has_all_rows = is_whole_axis(chosen_rows, a.shape(0));
  const bool has_all_columns = is_whole_axis(chosen_columns, a.shape(1));
  if (has_all_rows && has_all_columns) return a.canonical();

  CsrArrays part = canonical_form(a).arrays();
  if (!has_all_rows)
    part = take_rows(part, listed(chosen_rows, index_type(a.shape(0)), a.device()));
  if (has_all_columns) return make_canonical(part);
  // Dividing each entry's column by a step is slower than looking it up.
  const auto* stride = std::get_if<StridedRange>(&chosen_columns);
  if (stride != nullptr && (stride->step == 1 || !suits_table(part)))
    return make_canonical(take_stride_of_columns(part, *stride));
  return make_canonical(
      take_listed_columns(part, listed(chosen_columns, part.indices.dtype(), a.device())));
}

Array elements_at(const SparseMatrix& a, const Array& rows, const Array& columns) {
  const std::vector<Array> pairs =
      broadcast_arrays({resolved_integers(a, rows, 0), resolved_integers(a, columns, 1)});
  const Dims flat{pairs[0].size()};
  const auto [pattern, values] = canonical_form(a);
  return gather(values, locate(*pattern, pairs[0].reshape(flat), pairs[1].reshape(flat)))
      .reshape(pairs[0].shape());
}

}  // namespace sennit

#include "expr/cpu/folds.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "cpu/host.hpp"
#include "cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "expr/cpu/folds.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sennit::expr::host::HWY_NAMESPACE {
namespace {

using namespace cpu::HWY_NAMESPACE;

template <Op op, class T>
struct Folding {
  using V = Vector<T>;
  static constexpr i64 lanes = lanes_of<T>;
  static constexpr auto each_lane = std::make_index_sequence<lanes>();
  /// A row is folded a cache line at a time, however many vectors that takes.
  static constexpr i64 parts = cpu::cache_line / vector_bytes;
  static constexpr i64 line = parts * lanes;
  /// Longer rows are halved first, so that no lane takes more than 16 terms one after another.
  static constexpr i64 most_at_once = 64 * line;

  static constexpr T identity() {
    using Limits = std::numeric_limits<T>;
    if (op == Op::add) return -T{0};
    if (op == Op::multiply) return 1;
    if (op == Op::minimum) return Limits::has_infinity ? Limits::infinity() : Limits::max();
    return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  }

  /// Combines two vectors or two single values. A NaN on either side propagates.
  template <class Value>
  HWY_INLINE static Value fold(Value total, Value term) {
    if constexpr (op == Op::add) {
      return total + term;
    } else if constexpr (op == Op::multiply) {
      return total * term;
    } else {
      const Value extreme =
          op == Op::minimum ? (term < total ? term : total) : (term > total ? term : total);
      return term != term ? term : extreme;  // NOLINT(misc-redundant-expression)
    }
  }

  HWY_INLINE V operator()(V a, V b) const { return fold(a, b); }

  /// Folds the first `count` vectors into the first, by halves.
  template <i64 count>
  HWY_INLINE static void halve(V* totals, i64 down_to = 1) {
    if constexpr (count > 1) {
      if (count == down_to) return;
#pragma GCC unroll 8
      for (i64 i = 0; i < count / 2; ++i) totals[i] = fold(totals[i], totals[count / 2 + i]);
      halve<count / 2>(totals, down_to);
    }
  }

  /// Folds a row until only the lanes of one vector remain.
  HWY_INLINE static V to_vector(const T* row, i64 length) {
    V totals[4 * parts];
    i64 done = 0;
    if (length >= 4 * line) {
#pragma GCC unroll 16
      for (i64 i = 0; i < 4 * parts; ++i) totals[i] = load_vector<V>(row + i * lanes);
      for (done = 4 * line; done + 4 * line <= length; done += 4 * line) {
#pragma GCC unroll 16
        for (i64 i = 0; i < 4 * parts; ++i)
          totals[i] = fold(totals[i], load_vector<V>(row + done + i * lanes));
      }
      halve<4 * parts>(totals, parts);
    } else {
#pragma GCC unroll 4
      for (i64 i = 0; i < parts; ++i) totals[i] = part_at(row, i * lanes, length);
      done = line;
    }
    for (; done < length; done += line) {
#pragma GCC unroll 4
      for (i64 i = 0; i < parts; ++i)
        totals[i] = fold(totals[i], part_at(row, done + i * lanes, length));
    }
    halve<parts>(totals);
    return totals[0];
  }

  template <std::size_t... lane>
  HWY_INLINE static V first_lanes(V values, i64 count, std::index_sequence<lane...> /*lanes*/) {
    using Lane = hwy::MakeSigned<T>;
    return Vector<Lane>{lane...} < static_cast<Lane>(count) ? values : splat<V>(identity());
  }

  HWY_INLINE static V part_at(const T* row, i64 first, i64 length) {
    return first_lanes(load_vector<V>(row + first), length - first, each_lane);
  }

  /// Folds as many adjacent rows as a vector has lanes, which costs far less than one by one. The
  /// rows' length must be a power of two, and at most the number of lanes.
  template <i64 length, i64 width = 1>
  HWY_INLINE static V fold_packed(const T* rows) {
    if constexpr (width == length) {
      return load_vector<V>(rows);
    } else {
      return merge_rows<2 * width>(
          fold_packed<length, 2 * width>(rows),
          fold_packed<length, 2 * width>(rows + lanes * length / (2 * width)), Folding(),
          each_lane);
    }
  }

  template <std::size_t column, std::size_t... lane>
  HWY_INLINE static V column_of_triples(const T* rows, std::index_sequence<lane...> /*lanes*/) {
    constexpr std::size_t two = 2 * lanes;
    const V first = __builtin_shufflevector(load_vector<V>(rows), load_vector<V>(rows + lanes),
                                            (3 * lane + column) % two...);
    return __builtin_shufflevector(first, load_vector<V>(rows + two),
                                   (3 * lane + column < two ? lane : 3 * lane + column - lanes)...);
  }

  /// Folds one row for each lane. Every branch gives the same bits as `fold_row`. A `fixed_length`
  /// of 0 handles any length.
  template <i64 fixed_length>
  HWY_INLINE static V fold_batch(const T* rows, i64 length) {
    if constexpr (fixed_length == 3) {
      return fold(
          fold(column_of_triples<0>(rows, each_lane), column_of_triples<2>(rows, each_lane)),
          column_of_triples<1>(rows, each_lane));
    } else if constexpr (fixed_length > 0 && fixed_length <= lanes) {
      return fold_packed<fixed_length>(rows);
    } else {
      T vectors[lanes * lanes];
#pragma GCC unroll 1
      for (i64 i = 0; i < lanes; ++i)
        store_vector(vectors + i * lanes, to_vector(rows + i * length, length));
      return fold_packed<lanes>(vectors);
    }
  }

  /// Folds all the rows, in batches. The last batch overlaps the one before, so no tail is left.
  template <i64 fixed_length>
  HWY_NOINLINE static void fold_batches(const T* values, i64 rows, i64 length, T* results) {
    for (i64 next = 0; next < rows; next += lanes) {
      const i64 row = std::min(next, rows - lanes);
      store_vector(results + row, fold_batch<fixed_length>(values + row * length, length));
    }
  }

  static T fold_row(const T* row, i64 length) {
    if (length <= most_at_once) return fold_lanes<T, lanes>(to_vector(row, length), Folding());
    const i64 half = round_up(length / 2, 4 * line);
    return fold(fold_row(row, half), fold_row(row + half, length - half));
  }

  static void fold_rows(const void* untyped_values, i64 rows, i64 length, void* untyped_results) {
    const T* values = static_cast<const T*>(untyped_values);
    T* results = static_cast<T*>(untyped_results);
    if (rows < lanes || length > 4 * line) {
      for (i64 row = 0; row < rows; ++row)
        store_vector(results + row, fold_row(values + row * length, length));
      return;
    }
    if (length == 3) return fold_batches<3>(values, rows, length, results);
    switch (length <= lanes ? length : 0) {
      case 2: return fold_batches<2>(values, rows, length, results);
      case 4: return fold_batches<std::min<i64>(4, lanes)>(values, rows, length, results);
      case 8: return fold_batches<std::min<i64>(8, lanes)>(values, rows, length, results);
      case 16: return fold_batches<lanes>(values, rows, length, results);
      default: return fold_batches<0>(values, rows, length, results);
    }
  }

  static void accumulate(void* untyped_totals, const void* untyped_values, i64 count) {
    T* totals = static_cast<T*>(untyped_totals);
    const T* values = static_cast<const T*>(untyped_values);
    i64 i = 0;
    for (; i + lanes <= count; i += lanes)
      store_vector(totals + i, fold(load_vector<V>(totals + i), load_vector<V>(values + i)));
    for (; i < count; ++i) totals[i] = fold(totals[i], values[i]);
  }

  static constexpr Folds folds{fold_rows, accumulate};
};

/// Sums and products of integers must wrap around, so they use the unsigned type `Wrapping`.
template <class T, class Wrapping = T>
Folds folds_of(Op op) {
  return op == Op::add        ? Folding<Op::add, Wrapping>::folds
         : op == Op::multiply ? Folding<Op::multiply, Wrapping>::folds
         : op == Op::minimum  ? Folding<Op::minimum, T>::folds
                              : Folding<Op::maximum, T>::folds;
}

}  // namespace

Folds select_folds(Op op, DType type) {
  switch (type) {
    case DType::int32: return folds_of<i32, u32>(op);
    case DType::uint32: return folds_of<u32>(op);
    case DType::int64: return folds_of<i64, u64>(op);
    case DType::uint64: return folds_of<u64>(op);
    case DType::float32: return folds_of<float>(op);
    default: return folds_of<double>(op);
  }
}

}  // namespace sennit::expr::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sennit::expr::host {

HWY_EXPORT(select_folds);

Folds folds_for(Op op, DType type) { return HWY_DYNAMIC_DISPATCH(select_folds)(op, type); }

}  // namespace sennit::expr::host
#endif

// Adding two canonical matrices on the CPU: one pass counts each row's columns, and one fills them.
#include "primitives/scan.hpp"
#include "sennit/creation.hpp"
#include "sparse/cpu/operands.hpp"
#include "sparse/cpu/row_ranges.hpp"
#include "sparse/structure_jobs.hpp"

namespace sennit::sparse {
namespace {

// Picks one of two pointers. The stated probability of 0.5 makes the compiler use a conditional
// move rather than a branch.
template <class T>
const T* either(bool takes_first, const T* first, const T* second) {
  return __builtin_expect_with_probability(takes_first, 1, 0.5) ? first : second;
}

/// Merges the rows of two matrices. The loops do not branch on which column is less, since that is
/// seldom predictable.
template <class Offset, class Column>
class RowMerger {
 public:
  RowMerger(const CsrArrays& a, const CsrArrays& b)
      : a_starts_(elements_of<Offset>(a.indptr)),
        b_starts_(elements_of<Offset>(b.indptr)),
        a_columns_(elements_of<Column>(a.indices)),
        b_columns_(elements_of<Column>(b.indices)) {}

  i64 entries_before(i64 row) const { return i64{a_starts_[row]} + b_starts_[row]; }

  void count(Range rows, Offset* counts) const {
    for (i64 row = rows.begin; row < rows.end; ++row) {
      const Column* a = a_columns_ + a_starts_[row];
      const Column* b = b_columns_ + b_starts_[row];
      const Column* const a_end = a_columns_ + a_starts_[row + 1];
      const Column* const b_end = b_columns_ + b_starts_[row + 1];
      i64 steps = 0;
      for (; a < a_end && b < b_end; ++steps) {
        const Column difference = *a - *b;
        a += difference <= 0;
        b += difference >= 0;
      }
      counts[row] = static_cast<Offset>(steps + (a_end - a) + (b_end - b));
    }
  }

  /// `columns` and `values` point at the first row's first entry in the result. The second matrix's
  /// values are multiplied by `sign`.
  template <class T, class Real>
  void fill(Range rows, const T* a_values, const T* b_values, Real sign, Column* columns,
            T* values) const {
    // A missing entry adds -0, which changes no number, not even the sign of a zero.
    const T a_nothing = -T(0);
    const T b_nothing = sign * a_nothing;
    for (i64 row = rows.begin; row < rows.end; ++row) {
      i64 a = a_starts_[row];
      i64 b = b_starts_[row];
      const i64 a_end = a_starts_[row + 1];
      const i64 b_end = b_starts_[row + 1];
      while (a < a_end && b < b_end) {
        const Column a_column = a_columns_[a];
        const Column b_column = b_columns_[b];
        const bool takes_a = a_column <= b_column;
        const bool takes_b = b_column <= a_column;
        *columns++ = std::min(a_column, b_column);
        *values++ = *either(takes_a, a_values + a, &a_nothing) +
                    sign * *either(takes_b, b_values + b, &b_nothing);
        a += takes_a;
        b += takes_b;
      }
      for (; a < a_end; ++a) {
        *columns++ = a_columns_[a];
        *values++ = a_values[a];
      }
      for (; b < b_end; ++b) {
        *columns++ = b_columns_[b];
        *values++ = sign * b_values[b];
      }
    }
  }

 private:
  const Offset* a_starts_;
  const Offset* b_starts_;
  const Column* a_columns_;
  const Column* b_columns_;
};

template <class Offset, class Column>
CsrArrays merge_as(const CsrArrays& a, const CsrArrays& b, bool subtracts) {
  const RowMerger<Offset, Column> merger(a, b);
  const auto for_rows = [&](FunctionRef<void(Range)> task) {
    parallel_rows(
        a.rows(), [&](i64 row) { return merger.entries_before(row); }, 16, task);
  };
  const Array counts = empty({a.rows()}, a.indptr.dtype(), Device());
  for_rows([&](Range rows) { merger.count(rows, elements_of<Offset>(counts)); });
  const Array indptr = primitives::offsets_from_counts(counts, counts.dtype());
  CsrArrays out = allocate_result("add", indptr, a.columns, a.indices.dtype(), a.data.dtype());
  visit_working_type(a.data.dtype(), [&]<class T>(T) {
    const decltype(std::real(T())) sign = subtracts ? -1 : 1;
    for_rows([&](Range rows) {
      const i64 first = elements_of<Offset>(indptr)[rows.begin];
      merger.fill(rows, elements_of<T>(a.data), elements_of<T>(b.data), sign,
                  elements_of<Column>(out.indices) + first, elements_of<T>(out.data) + first);
    });
  });
  return out;
}

}  // namespace

CsrArrays merge_on_cpu(const CsrArrays& a, const CsrArrays& b, bool subtracts) {
  return visit_indices(a.indptr, [&]<class Offset>(const Offset*) {
    return visit_indices(a.indices, [&]<class Column>(const Column*) {
      return merge_as<Offset, Column>(a, b, subtracts);
    });
  });
}

}  // namespace sennit::sparse

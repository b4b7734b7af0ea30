// The terms of a row of the product are first laid end to end, by copies of a fixed length that
// overshoot. One loop then goes through them all, and finds the columns as it adds the values.
#include "sparse/spgemm/flattening.hpp"

#include <cstring>

#include "primitives/scan.hpp"
#include "sennit/creation.hpp"
#include "sparse/cpu/operands.hpp"
#include "sparse/cpu/ranks.hpp"
#include "sparse/spgemm/cpu_rows.hpp"

namespace sennit::sparse {
namespace {

/// With longer rows, bitmaps that take many columns at once are quicker.
constexpr i64 longest_short_mean = 12;
/// The number of terms that one fixed-length copy moves.
constexpr i64 stride = 8;

/// The number of terms that are laid end to end before they are added up.
constexpr i64 capacity = 512;

/// Stands for the values when only the columns are wanted.
struct NoValue {};

template <class Index, class T>
class TermList {
 public:
  TermList(const CsrArrays& a, const CsrArrays& b)
      : a_(columns_of<Index>(a)),
        b_(columns_of<Index>(b)),
        a_values_(elements_of<T>(a.data)),
        b_values_(elements_of<T>(b.data)),
        a_entries_(a.entries()),
        b_entries_(b.entries()) {}

  /// Calls `take(row, columns, values, count)` for each batch of terms in order, and `finish(row)`
  /// after a row's last.
  template <class Take, class Finish>
  [[gnu::always_inline]] void for_each(Range rows, Take take, Finish finish) {
    const bool prefetches = is_scattered(a_, rows, a_entries_);
    for (i64 row = rows.begin; row < rows.end; ++row) {
      i64 count = 0;
      const auto flush = [&]() __attribute__((always_inline)) {
        take(row, columns_.data(), values_.data(), std::exchange(count, 0));
      };
      for (i64 entry = a_.starts[row], end = a_.starts[row + 1]; entry < end; ++entry) {
        if (prefetches) prefetch_terms(entry);
        i64 term = b_.starts[a_.elements[entry]];
        const i64 stop = b_.starts[a_.elements[entry] + 1];
        do {
          const i64 length = std::min(stop - term, stride);
          term + stride <= b_entries_ ? append(entry, term, stride, count)
                                      : append(entry, term, length, count);
          count += length;
          term += stride;
          if (count >= capacity) flush();
        } while (term < stop);
      }
      flush();
      finish(row);
    }
  }

 private:
  static constexpr bool has_values = !std::is_same_v<T, NoValue>;

  [[gnu::always_inline]] void append(i64 entry, i64 term, i64 length, i64 place) {
    std::memcpy(&columns_[place], b_.elements + term, length * sizeof(Index));
    if constexpr (has_values) {
      const T factor = a_values_[entry];
      // Multiplying in the list itself would load across two recent stores, and stall.
      std::array<T, stride> products;
      for (i64 i = 0; i < length; ++i) products[i] = times(factor, b_values_[term + i]);
      std::memcpy(&values_[place], products.data(), length * sizeof(T));
    }
  }

  void prefetch_terms(i64 entry) const {
    if constexpr (has_values)
      return prefetch_rows(a_.elements + entry, b_.starts, b_.elements, b_values_);
    prefetch_rows(a_.elements + entry, b_.starts, b_.elements);
  }

  const RowsOf<Index, Index> a_;
  const RowsOf<Index, Index> b_;
  const T* const a_values_;
  const T* const b_values_;
  const i64 a_entries_;
  const i64 b_entries_;
  std::array<Index, capacity + stride> columns_;
  std::array<T, capacity + stride> values_;
};

template <class Index>
Array count_entries(const CsrArrays& a, const CsrArrays& b) {
  Array counts = empty({a.rows()}, dtype_of<Index>(), Device());
  RowQueue queue(a);
  queue.run(most_dense_vectors(a, b, 0), [&] {
    TermList<Index, NoValue> terms(a, b);
    const Array last_rows = full({b.columns}, -1, counts.dtype(), Device());
    Index* const last_row = elements_of<Index>(last_rows);
    Index* const out = elements_of<Index>(counts);
    i64 found = 0;
    for (Range rows = queue.next(); rows.size() > 0; rows = queue.next()) {
      terms.for_each(
          rows,
          [&](i64 row, const Index* columns, const NoValue*, i64 count) {
            for (i64 i = 0; i < count; ++i)
              found += std::exchange(last_row[columns[i]], static_cast<Index>(row)) != row;
          },
          [&](i64 row) { out[row] = static_cast<Index>(std::exchange(found, 0)); });
    }
  });
  return counts;
}

template <class Index, class T>
void list_entries(const CsrArrays& a, const CsrArrays& b, const i64* starts, const CsrArrays& out,
                  RowQueue& queue) {
  struct Slot {
    T sum;
    /// One more than the last row that had this column.
    Index seen;
  };
  TermList<Index, T> list(a, b);
  const Array memory = zeros({b.columns * i64{sizeof(Slot)}}, DType::uint8, Device());
  Slot* const slots = elements_of<Slot>(memory);
  Index* const columns = elements_of<Index>(out.indices);
  T* const values = elements_of<T>(out.data);
  RowRanker ranker;
  std::vector<i32> unsorted;
  for (Range rows = queue.next(); rows.size() > 0; rows = queue.next()) {
    i64 longest = 0;
    for (i64 row = rows.begin; row < rows.end; ++row)
      longest = std::max(longest, starts[row + 1] - starts[row]);
    unsorted.resize(longest + RowRanker::overrun);
    i32* const found = unsorted.data();
    i64 count = 0;
    const auto add_terms = [&](i64 row, const Index* term_columns, const T* terms, i64 length) {
      // The loops are separate because in a single one, each load of a slot would wait for the
      // address of the last store to `found`, which it might alias.
      std::array<i32, capacity + stride> is_new;
      for (i64 i = 0; i < length; ++i) {
        Slot& slot = slots[term_columns[i]];
        is_new[i] = std::exchange(slot.seen, static_cast<Index>(row + 1)) != row + 1;
        slot.sum += terms[i];
      }
      for (i64 i = 0; i < length; ++i) {
        found[count] = static_cast<i32>(term_columns[i]);
        count += is_new[i];
      }
    };
    list.for_each(rows, add_terms, [&](i64 row) {
      const i32* ranks = ranker.rank_distinct(found, count);
      for (i64 i = 0, first = starts[row]; i < count; ++i) {
        columns[first + ranks[i]] = found[i];
        values[first + ranks[i]] = std::exchange(slots[found[i]].sum, T());
      }
      count = 0;
    });
  }
}

template <class Index, class T>
void sum_entries(const CsrArrays& a, const CsrArrays& b, const CsrArrays& out, RowQueue& queue) {
  TermList<Index, T> terms(a, b);
  const Array memory = zeros({b.columns}, out.data.dtype(), Device());
  T* const sums = elements_of<T>(memory);
  const RowsOf<i64, Index> c{elements_of<i64>(out.indptr), elements_of<Index>(out.indices)};
  T* const values = elements_of<T>(out.data);
  for (Range rows = queue.next(); rows.size() > 0; rows = queue.next()) {
    terms.for_each(
        rows,
        [&](i64 /*row*/, const Index* columns, const T* products, i64 count) {
          for (i64 i = 0; i < count; ++i) sums[columns[i]] += products[i];
        },
        [&](i64 row) {
          for (i64 entry = c.starts[row], end = c.starts[row + 1]; entry < end; ++entry)
            values[entry] = std::exchange(sums[c.elements[entry]], T());
        });
  }
}

/// Calls `work<Index, T>(queue)` on each thread.
template <class Work>
void share_out(const CsrArrays& a, const CsrArrays& b, const CsrArrays& out, const Work& work) {
  RowQueue queue(a);
  queue.run(most_dense_vectors(a, b, out.entries()), [&] {
    visit_indices(a.indices, [&]<class Index>(const Index*) {
      visit_working_type(out.data.dtype(),
                         [&]<class T>(T) { work.template operator()<Index, T>(queue); });
    });
  });
}

}  // namespace

bool has_short_rows(const Structure& b) { return b.entries() <= longest_short_mean * b.rows(); }

CsrArrays flattened_product(const CsrArrays& a, const CsrArrays& b) {
  const Array indptr = primitives::offsets_from_counts(
      a.indices.dtype() == DType::int32 ? count_entries<i32>(a, b) : count_entries<i64>(a, b));
  CsrArrays out = allocate_result("matmul", indptr, b.columns, b.indices.dtype(), b.data.dtype());
  share_out(a, b, out, [&]<class Index, class T>(RowQueue& queue) {
    list_entries<Index, T>(a, b, elements_of<i64>(indptr), out, queue);
  });
  return out;
}

void flattened_values(const CsrArrays& a, const CsrArrays& b, const CsrArrays& out) {
  share_out(a, b, out, [&]<class Index, class T>(RowQueue& queue) {
    sum_entries<Index, T>(a, b, out, queue);
  });
}

}  // namespace sennit::sparse

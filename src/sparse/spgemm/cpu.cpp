// Sparse times sparse on the CPU, by Gustavson's method: a thread adds up a row at a time in a
// dense vector. The row's columns are found apart from its values, 32 at a time, in a bitmap.
#include "primitives/scan.hpp"
#include "sennit/creation.hpp"
#include "sparse/cpu/operands.hpp"
#include "sparse/cpu/row_ranges.hpp"
#include "sparse/spgemm/column_set.hpp"
#include "sparse/spgemm/cpu_rows.hpp"
#include "sparse/spgemm/product.hpp"

namespace sennit::sparse {
namespace {

/// A structure's rows as ColumnWords.
template <class Index>
class WordRows {
 public:
  explicit WordRows(const Structure& b) {
    const Index* starts = elements_of<Index>(b.indptr);
    const Index* columns = elements_of<Index>(b.indices);
    const Array counts = empty({b.rows()}, dtype_of<Index>(), Device());
    parallel_rows(b.rows(), starts, sizeof(Index),
                  [&, out = elements_of<Index>(counts)](Range rows) {
                    for (i64 row = rows.begin; row < rows.end; ++row) {
                      Index count = starts[row] < starts[row + 1] ? 1 : 0;
                      for (i64 i = starts[row] + 1, end = starts[row + 1]; i < end; ++i)
                        count += (columns[i] ^ columns[i - 1]) >= 32;
                      out[row] = count;
                    }
                  });
    starts_ = primitives::offsets_from_counts(counts, counts.dtype());
    words_ = empty({starts_[-1].item<i64>()}, raw_type(sizeof(ColumnWord)), Device());
    parallel_rows(b.rows(), starts, sizeof(ColumnWord), [&](Range rows) {
      i64 last = i64{elements_of<Index>(starts_)[rows.begin]} - 1;
      ColumnWord* const words = elements_of<ColumnWord>(words_);
      for (i64 row = rows.begin; row < rows.end; ++row) {
        ColumnWord word{~0U, 0};
        for (i64 i = starts[row], end = starts[row + 1]; i < end; ++i) {
          const auto index = static_cast<u32>(columns[i] >> 5);
          const u32 is_new = index != word.index;
          word = {index, (word.bits & (is_new - 1)) | 1U << (columns[i] & 31)};
          words[last += is_new] = word;
        }
      }
    });
  }

  RowsOf<Index, ColumnWord> rows() const {
    return {elements_of<Index>(starts_), elements_of<ColumnWord>(words_)};
  }

 private:
  Array starts_;
  Array words_;
};

/// Calls `take(row, set, inserter)` with the columns of each row of the product.
template <class Index, class Take>
void find_columns(const Structure& left, const WordRows<Index>& right, i64 columns, Take take) {
  RowQueue queue(left);
  queue.run(cpu::thread_count(), [&] {
    const RowsOf<Index, Index> a = columns_of<Index>(left);
    const RowsOf<Index, ColumnWord> b = right.rows();
    ColumnSet set(columns);
    for (Range rows = queue.next(); rows.size() > 0; rows = queue.next()) {
      const bool prefetches = is_scattered(a, rows, left.entries());
      for (i64 row = rows.begin; row < rows.end; ++row) {
        ColumnSet::Inserter inserter = set.inserter();
        const Index* const end = a.elements + a.starts[row + 1];
        for (const Index* b_row = a.elements + a.starts[row]; b_row < end; ++b_row) {
          if (prefetches) prefetch_rows(b_row, b.starts, b.elements);
          const ColumnWord* const stop = b.elements + b.starts[*b_row + 1];
          for (const ColumnWord* word = b.elements + b.starts[*b_row]; word < stop; ++word)
            inserter.insert(*word);
        }
        take(row, set, inserter);
      }
    }
  });
}

template <class Index>
CsrArrays find_structure(const CsrArrays& a, const CsrArrays& b) {
  const WordRows<Index> words(b);
  const Array counts = empty({a.rows()}, dtype_of<Index>(), Device());
  find_columns(a, words, b.columns,
               [out = elements_of<Index>(counts)](i64 row, ColumnSet& set, const auto& filled) {
                 out[row] = static_cast<Index>(set.take_count(filled));
               });
  const Array indptr = primitives::offsets_from_counts(counts);
  CsrArrays out = allocate_result("matmul", indptr, b.columns, b.indices.dtype(), b.data.dtype());
  find_columns(a, words, b.columns,
               [starts = elements_of<i64>(indptr), columns = elements_of<Index>(out.indices)](
                   i64 row, ColumnSet& set, const auto& filled) {
                 if (starts[row] < starts[row + 1]) set.take_columns(filled, columns + starts[row]);
               });
  return out;
}

template <class Index, class T>
void sum_rows(const CsrArrays& left, const CsrArrays& right, const CsrArrays& out, Range rows,
              T* __restrict sums) {
  const RowsOf<Index, Index> a = columns_of<Index>(left);
  const RowsOf<Index, Index> b = columns_of<Index>(right);
  const RowsOf<i64, Index> c{elements_of<i64>(out.indptr), elements_of<Index>(out.indices)};
  const T* a_values = elements_of<T>(left.data);
  const T* b_values = elements_of<T>(right.data);
  T* c_values = elements_of<T>(out.data);
  const bool prefetches = is_scattered(a, rows, left.entries());
  for (i64 row = rows.begin; row < rows.end; ++row) {
    for (i64 entry = a.starts[row], end = a.starts[row + 1]; entry < end; ++entry) {
      if (prefetches) prefetch_rows(a.elements + entry, b.starts, b.elements, b_values);
      const T factor = a_values[entry];
      const i64 stop = b.starts[a.elements[entry] + 1];
      for (i64 term = b.starts[a.elements[entry]]; term < stop; ++term)
        sums[b.elements[term]] += times(factor, b_values[term]);
    }
    for (i64 entry = c.starts[row], end = c.starts[row + 1]; entry < end; ++entry)
      c_values[entry] = std::exchange(sums[c.elements[entry]], T());
  }
}

}  // namespace

CsrArrays product_structure_on_cpu(const CsrArrays& a, const CsrArrays& b) {
  return a.indices.dtype() == DType::int32 ? find_structure<i32>(a, b) : find_structure<i64>(a, b);
}

void product_values_on_cpu(const CsrArrays& a, const CsrArrays& b, const CsrArrays& out) {
  RowQueue queue(a);
  queue.run(most_dense_vectors(a, b, out.entries()), [&] {
    const Array sums = zeros({b.columns}, out.data.dtype(), Device());
    visit_indices(a.indices, [&]<class Index>(const Index*) {
      visit_working_type(sums.dtype(), [&]<class T>(T) {
        for (Range rows = queue.next(); rows.size() > 0; rows = queue.next())
          sum_rows<Index>(a, b, out, rows, elements_of<T>(sums));
      });
    });
  });
}

}  // namespace sennit::sparse

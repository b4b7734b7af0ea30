#include "sparse/rowwise/factorization.hpp"

#include "sennit/maths.hpp"
#include "sparse/rowwise/launch.hpp"

namespace sennit::sparse {
namespace rowwise {

template <class Number>
struct Eliminate {
  ROW_KERNEL(eliminate);
#include "sparse/rowwise/eliminate.cl"
};

template <class Number>
struct FactorRows {
  ROW_KERNEL(factor_rows);
#include "sparse/rowwise/factor_rows.cl"
};

/// One row of a solve in place with a unit triangular matrix, whose diagonal is not stored. The
/// rows must come in order, so only the CPU runs it.
template <class Number>
struct Substitute {
  ROW_KERNEL(substitute);

  FUNCTION void run(Row row, const Number* values, i32 width, Number* x) {
    for (i32 j = 0; j < width; ++j) {
      Number sum = x[(i64)row.index * width + j];
      FOR_ENTRIES (e, row)
        sum = subtract_product(sum, values[e], x[(i64)row.columns[e] * width + j]);
      x[(i64)row.index * width + j] = sum;
    }
  }
};

}  // namespace rowwise

using namespace rowwise;

InverseBlocks invert_blocks(const Array& blocks, const Array& floors, bool are_definite) {
  const Device device = blocks.device();
  const i64 size = blocks.shape(1);
  const i64 rows = blocks.shape(0) * size;
  Array before = empty({blocks.shape(0), size, 2 * size}, blocks.dtype(), device);
  Array after = empty_like(before);
  copy(blocks, before.slice(2, {0, size}));
  copy(eye(size, size, 0, blocks.dtype(), device), before.slice(2, {size}));
  const Array pivots = empty({rows}, blocks.dtype(), device);
  // The kernel reads no sparse entries, so this structure only gives the number of rows.
  const Array starts = arange(0, rows + 1, 1, DType::int32, device);
  for (i64 k = 0; k < size; ++k) {
    for_each_row<Eliminate>(blocks.dtype(), {{starts, starts, rows}, size}, before, floors, size, k,
                            are_definite, after, pivots);
    std::swap(before, after);
  }
  return {before.slice(2, {size}), pivots};
}

Array factor_in_order(const CsrArrays& a, const Array& diagonals) {
  Array factors = empty_like(a.data);
  for_each_row<FactorRows>(factors.dtype(), {a, 1, RowOrder::forward}, a.indptr, diagonals, a.data,
                           factors, factors);
  return factors;
}

Array improve_factors(const CsrArrays& a, const Array& diagonals, const Array& estimate) {
  Array factors = empty_like(a.data);
  for_each_row<FactorRows>(factors.dtype(), {a, 1}, a.indptr, diagonals, a.data, estimate, factors);
  return factors;
}

void substitute(const CsrArrays& strict, Triangle triangle, const Array& x) {
  const RowOrder order = triangle == Triangle::lower ? RowOrder::forward : RowOrder::backward;
  for_each_row<Substitute>(x.dtype(), {strict, 1, order}, strict.data, x.shape(1), x);
}

}  // namespace sennit::sparse

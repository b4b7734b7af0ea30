// What the steps of structure.hpp and assembly.hpp ask of the back ends. No output is empty.
#pragma once

#include "sparse/structure.hpp"

namespace sennit::sparse {

void expand_rows_on_cpu(const Array& indptr, const Array& out);
void expand_rows_on_gpu(const Array& indptr, const Array& out);

/// `rows` has the `index_type` of the number of rows, `columns` has the type of `a.indices`, and
/// `out` has that of `a.indptr`.
void locate_on_cpu(const Structure& a, const Array& rows, const Array& columns, const Array& out);
void locate_on_gpu(const Structure& a, const Array& rows, const Array& columns, const Array& out);

/// Fills each row of `out` with the entries of `a` from `starts[row]` on. The starts are int64.
void copy_rows_on_cpu(const CsrArrays& a, const Array& starts, const CsrArrays& out);
void copy_rows_on_gpu(const CsrArrays& a, const Array& starts, const CsrArrays& out);

/// The operands have the same types, and that of `indptr` can count both operands' entries
/// together.
CsrArrays merge_on_cpu(const CsrArrays& a, const CsrArrays& b, bool subtracts);
CsrArrays merge_on_gpu(const CsrArrays& a, const CsrArrays& b, bool subtracts);

/// Sorts each row's indices in place, stably, and permutes `order` with them. `order` has the type
/// of `indptr`.
void sort_rows_on_cpu(const Structure& a, const Array& order);

}  // namespace sennit::sparse

// The steps that sparse operations are made of. Each runs on its operands' device.
#pragma once

#include <string_view>

#include "sennit/expr.hpp"
#include "sparse/indices.hpp"

namespace sennit::sparse {

/// Valid compressed rows, in plain vectors of int32 or int64 on one device. The type of the indices
/// holds `columns`. A structure is canonical if the columns in each row rise strictly.
struct Structure {
  Array indptr;
  Array indices;
  i64 columns;

  i64 rows() const { return indptr.size() - 1; }
  i64 entries() const { return indices.size(); }
  Device device() const { return indptr.device(); }
};

/// A structure with a plain vector of values.
struct CsrArrays : Structure {
  Array data;
};

/// The differences of adjacent offsets.
Expr row_lengths(const Array& indptr);

/// The row of each entry, in the `index_type` of the number of rows.
Array expand_rows(const Array& indptr, i64 entries);
inline Array expand_rows(const Structure& a) { return expand_rows(a.indptr, a.entries()); }

/// Where each (row, column) pair is stored in a canonical structure, or `a.entries()` if it is not.
/// The two vectors must hold integers within the shape.
Array locate(const Structure& a, const Array& rows, const Array& columns);

/// Throws MemoryError if a result is larger than the device's whole memory. `count` is the number
/// of entries as text, for the message.
void check_result_fits(std::string_view operation, double entries, std::string_view count,
                       i64 entry_bytes, const Device& device);

/// Allocates the entries that `indptr` counts. It waits for a GPU, and narrows `indptr` if it can.
CsrArrays allocate_result(std::string_view operation, const Array& indptr, i64 columns,
                          DType column_type, DType value_type);

/// Gathers the rows that a vector lists. They may repeat, and must be within the shape.
CsrArrays take_rows(const CsrArrays& a, const Array& rows);

/// Keeps the entries at which `mask` is not zero.
CsrArrays keep_entries(const CsrArrays& a, const Array& mask);

/// The sum or difference of two canonical matrices of one shape, whose values have one working
/// type.
CsrArrays merge_entries(const CsrArrays& a, const CsrArrays& b, bool subtracts);

}  // namespace sennit::sparse

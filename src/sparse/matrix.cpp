// A matrix's properties, views and conversions.
#include "core/conversion.hpp"
#include "core/fail.hpp"
#include "sennit/creation.hpp"
#include "sennit/views.hpp"
#include "sparse/indices.hpp"
#include "sparse/state.hpp"

namespace sennit {
namespace {

using namespace sparse;

Array conjugated(const Array& values) {
  Array result = copy(values);
  copy(imag(result), imag(result), {.scale = -1});
  return result;
}

/// Adds the entries into a zeroed matrix whose elements have `parts` parts.
template <class Part>
void add_entries(const Coo& entries, const Array& dense, i64 parts) {
  const auto* values = reinterpret_cast<const Part*>(bytes_of(entries.data));
  auto* out = reinterpret_cast<Part*>(bytes_of(dense));
  const i64* row = entries.row.data<const i64>();
  const i64* col = entries.col.data<const i64>();
  const i64 columns = dense.shape(1);
  for (i64 i = 0, count = entries.data.size(); i < count; ++i) {
    for (i64 part = 0; part < parts; ++part) {
      out[(row[i] * columns + col[i]) * parts + part] += values[i * parts + part];
    }
  }
}

}  // namespace

Dims SparseMatrix::shape() const {
  return transposed_ ? Dims{state_->columns, state_->rows} : Dims{state_->rows, state_->columns};
}

i64 SparseMatrix::shape(int axis) const { return shape()[checked_axis("shape", axis, 2)]; }
i64 SparseMatrix::nnz() const { return state_->entries; }
DType SparseMatrix::dtype() const { return state_->type; }
Device SparseMatrix::device() const { return state_->device; }

SparseMatrix SparseMatrix::T() const {
  SparseMatrix result = *this;
  result.transposed_ = !transposed_;
  return result;
}

SparseMatrix SparseMatrix::H() const {
  SparseMatrix result = T();
  result.conjugated_ = is_complex(dtype()) && !conjugated_;
  return result;
}

SparseMatrix SparseMatrix::to(const Device& device) const {
  SparseMatrix result = *this;
  if (device != state_->device) result.state_ = state_->copy_to(device);
  return result;
}

SparseMatrix SparseMatrix::optimize() const {
  SparseMatrix result = *this;
  result.state_ = state_->packed();
  return result;
}

bool SparseMatrix::is_optimized() const { return state_->is_packed(); }
i64 SparseMatrix::nbytes() const { return state_->nbytes(); }

std::string SparseMatrix::describe() const {
  const double per_entry =
      static_cast<double>(nbytes()) / static_cast<double>(std::max<i64>(nnz(), 1));
  return fmt::format("{}, {:.1f} bytes an entry", state_->describe(), per_entry);
}

Csr SparseMatrix::to_csr() const {
  Csr arrays = state_->to_csr(transposed_);
  if (conjugated_) arrays.data = conjugated(arrays.data);
  return arrays;
}

Coo SparseMatrix::to_coo() const {
  const Csr arrays = to_csr();
  return {arrays.data, expand_rows(arrays.indptr.to(Device())).to(device()), arrays.indices};
}

Array SparseMatrix::to_dense() const {
  const Device host;
  const DType working = working_type(dtype());
  const Array dense = zeros(shape(), working, host);
  const Coo given = to_coo();
  const Coo entries{as_plain(given.data, working, host), as_plain(given.row, DType::int64, host),
                    as_plain(given.col, DType::int64, host)};
  const auto add = part_of(working) == DType::float32 ? add_entries<float> : add_entries<double>;
  add(entries, dense, is_complex(working) ? 2 : 1);
  return as_plain(dense, dtype(), device());
}

void SparseMatrix::update_values(const Array& data) const {
  if (data.shape() != Dims{nnz()}) {
    fail("update_values: the matrix has {} entries, but the values have shape {}", nnz(),
         to_string(data.shape()));
  }
  if (data.device() != device()) {
    fail("update_values: the matrix is on {}, but the values are on {}", to_string(device()),
         to_string(data.device()));
  }
  check_convertible("update_values", data.dtype(), dtype());
  state_->update_values(data);
}

}  // namespace sennit

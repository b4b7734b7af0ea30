// A matrix's properties, views and conversions.
#include "core/conversion.hpp"
#include "core/fail.hpp"
#include "primitives/scatter.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/views.hpp"
#include "sparse/construct.hpp"

namespace sennit {
namespace {

using namespace sparse;
using detail::SparseAccess;

/// Conjugates with a copy scaled by -1, rather than with an expression, since some devices have no
/// arithmetic for some types.
Array conjugated(const Array& values) {
  Array result = copy(values);
  copy(imag(result), imag(result), {.scale = -1});
  return result;
}

void check_values(std::string_view operation, const SparseMatrix& a, const Array& data, i64 count) {
  if (data.shape() != Dims{count}) {
    fail("{}: the matrix {} {} entries, but the values have shape {}", operation,
         count == a.nnz() ? "has" : "was assembled from", count, to_string(data.shape()));
  }
  if (data.device() != a.device()) {
    fail("{}: the matrix is on {}, but the values are on {}", operation, to_string(a.device()),
         to_string(data.device()));
  }
}

}  // namespace

Plain sparse::plain_form(const SparseMatrix& a) {
  Plain matrix = SparseAccess::state(a).plain(SparseAccess::transposed(a));
  if (SparseAccess::conjugated(a)) matrix.data = conjugated(matrix.data);
  return matrix;
}

Plain sparse::canonical_form(const SparseMatrix& a) {
  Plain matrix = plain_form(a);
  if (matrix.pattern->is_canonical()) return matrix;
  const auto& [pattern, assembly] = matrix.pattern->canonical();
  return {pattern, as_plain(assembly.apply(matrix.data, a.dtype()), a.dtype())};
}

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
  const auto [pattern, values] = plain_form(*this);
  if (is_optimized()) return {values, pattern->indices, pattern->indptr};
  return {conjugated_ ? values : read_only_view(values), read_only_view(pattern->indices),
          read_only_view(pattern->indptr)};
}

Array SparseMatrix::data() const { return read_only_view(to_csr().data); }
Array SparseMatrix::indices() const {
  return read_only_view(state_->pattern(transposed_)->indices);
}
Array SparseMatrix::indptr() const { return read_only_view(state_->pattern(transposed_)->indptr); }

Coo SparseMatrix::to_coo() const {
  const Csr arrays = to_csr();
  return {arrays.data, expand_rows(arrays.indptr, nnz()), arrays.indices};
}

Array SparseMatrix::to_dense() const {
  const Array dense = zeros(shape(), working_type(dtype()), device());
  const auto [pattern, stored] = state_->plain(false);
  const Array values = as_plain(conjugated_ ? conjugated(stored) : stored, dense.dtype());
  const Array rows = expand_rows(*pattern);
  const Array places =
      sennit::astype(transposed_ ? pattern->indices : rows, DType::int64) * shape(1) +
      (transposed_ ? rows : pattern->indices);
  const bool is_distinct = pattern->is_canonical();
  primitives::scatter(
      dense.reshape({dense.size()}), places, values,
      {.reduce = is_distinct ? Reduce::replace : Reduce::add, .distinct = is_distinct});
  return as_plain(dense, dtype());
}

bool SparseMatrix::has_canonical_format() const {
  return state_->identity.is_canonical || state_->pattern(transposed_)->is_canonical();
}

void SparseMatrix::update_values(const Array& data) const {
  check_values("update_values", *this, data, state_->assembly.count);
  check_convertible("update_values", data.dtype(), dtype());
  state_->set_values(state_->assembly.apply(data, dtype()));
}

SparseMatrix SparseMatrix::with_values(const Array& data) const {
  check_values("with_values", *this, data, nnz());
  const DType type = value_type("with_values", data.dtype());
  return make_matrix({state_->pattern(transposed_), sennit::copy(data, {.dtype = type})});
}

}  // namespace sennit

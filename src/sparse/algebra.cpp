// Element-wise maths on sparse matrices.
#include "core/fail.hpp"
#include "core/function_ref.hpp"
#include "primitives/gather.hpp"
#include "sennit/maths.hpp"
#include "sennit/sparse_algebra.hpp"
#include "sparse/construct.hpp"
#include "sparse/validation.hpp"

namespace sennit {
namespace {

using namespace sparse;

/// The canonical form of `a`, with its values replaced by `function(values)`.
SparseMatrix map_values(const SparseMatrix& a, FunctionRef<Expr(const Array&)> function) {
  const auto [pattern, values] = canonical_form(a);
  return make_matrix({pattern, function(values)});
}

void check_alike(std::string_view operation, const SparseMatrix& a, const SparseMatrix& b) {
  if (a.shape() != b.shape()) {
    fail("{}: the matrices have shapes {} and {}, which must be equal", operation,
         to_string(a.shape()), to_string(b.shape()));
  }
  check_same_device(operation, a.device(), b.device());
}

SparseMatrix add_or_subtract(const SparseMatrix& a, const SparseMatrix& b, bool subtracts) {
  check_alike(subtracts ? "subtract" : "add", a, b);
  const Plain left = canonical_form(a);
  const Plain right = canonical_form(b);
  if (left.pattern->identity.number == right.pattern->identity.number)
    return make_matrix({left.pattern, subtracts ? left.data - right.data : left.data + right.data});

  const DType type = result_type(a.dtype(), b.dtype());
  const DType working = working_type(type);
  CsrArrays merged = merge_entries({*left.pattern, as_plain(left.data, working)},
                                   {*right.pattern, as_plain(right.data, working)}, subtracts);
  merged.data = as_plain(merged.data, type);
  return make_canonical(merged);
}

/// Broadcasts `dense` to the matrix's shape, and gathers its element at each stored entry.
Array at_entries(std::string_view operation, const Structure& a, const Array& dense) {
  check_same_device(operation, a.device(), dense.device());
  const Dims shape{a.rows(), a.columns};
  if (!broadcast_strides(dense.shape(), dense.strides(), shape)) {
    fail("{}: cannot broadcast shape {} to the matrix's, {}; the matrix product is @ or matmul",
         operation, to_string(dense.shape()), to_string(shape));
  }
  Array flat = dense.reshape({dense.size()});
  if (dense.size() == 1) return flat;
  if (dense.ndim() == 1 || dense.shape(0) == 1) return primitives::gather(flat, a.indices);
  if (dense.shape(1) == 1) return primitives::gather(flat, expand_rows(a));
  return primitives::gather(flat, astype(expand_rows(a), DType::int64) * a.columns + a.indices);
}

}  // namespace

SparseMatrix operator+(const SparseMatrix& a, const SparseMatrix& b) {
  return add_or_subtract(a, b, false);
}

SparseMatrix operator-(const SparseMatrix& a, const SparseMatrix& b) {
  return add_or_subtract(a, b, true);
}

SparseMatrix operator-(const SparseMatrix& a) {
  return map_values(a, [](const Array& values) { return -values; });
}

SparseMatrix operator*(const SparseMatrix& a, const Scalar& factor) {
  return map_values(a, [&](const Array& values) { return values * factor; });
}

SparseMatrix operator/(const SparseMatrix& a, const Scalar& divisor) {
  return map_values(a, [&](const Array& values) { return values / divisor; });
}

SparseMatrix operator/(const SparseMatrix& a, const Array& divisors) {
  const auto [pattern, values] = canonical_form(a);
  return make_matrix({pattern, values / at_entries("divide", *pattern, divisors)});
}

SparseMatrix SparseMatrix::multiply(const Array& other) const {
  const auto [pattern, values] = canonical_form(*this);
  return make_matrix({pattern, values * at_entries("multiply", *pattern, other)});
}

SparseMatrix SparseMatrix::multiply(const SparseMatrix& other) const {
  check_alike("multiply", *this, other);
  Plain fewer = canonical_form(*this);
  Plain more = canonical_form(other);
  if (fewer.pattern->identity.number == more.pattern->identity.number)
    return make_matrix({fewer.pattern, fewer.data * more.data});

  if (fewer.data.size() > more.data.size()) std::swap(fewer, more);
  const Array places = locate(*more.pattern, expand_rows(*fewer.pattern), fewer.pattern->indices);
  const Array products = fewer.data * primitives::gather(more.data, places);
  return make_canonical(keep_entries({*fewer.pattern, products}, places < more.data.size()));
}

SparseMatrix SparseMatrix::canonical() const { return astype(dtype()); }

SparseMatrix SparseMatrix::copy() const {
  const auto [pattern, values] = canonical_form(*this);
  const Structure own{sennit::copy(pattern->indptr), sennit::copy(pattern->indices), shape(1)};
  return make_matrix({Pattern::of_canonical(own, pattern->identity), sennit::copy(values)});
}

SparseMatrix SparseMatrix::without_zeros() const {
  const CsrArrays arrays = canonical_form(*this).arrays();
  return make_canonical(keep_entries(arrays, arrays.data));
}

SparseMatrix SparseMatrix::astype(DType type) const {
  const DType checked = value_type("astype", dtype(), type);
  const auto [pattern, values] = canonical_form(*this);
  return make_matrix({pattern, sennit::copy(values, {.dtype = checked})});
}

SparseMatrix SparseMatrix::conj() const { return H().T().canonical(); }

SparseMatrix SparseMatrix::abs() const {
  return map_values(*this, [](const Array& values) { return sennit::abs(values); });
}

SparseMatrix SparseMatrix::power(double exponent) const {
  if (!(exponent > 0))
    fail("power: the exponent must be positive, so that zeros stay zeros, but it is {}", exponent);
  return map_values(*this, [&](const Array& values) { return pow(values, exponent); });
}

}  // namespace sennit

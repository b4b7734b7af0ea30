// matmul with a sparse second operand: the checks, and reusing a product's structure.
#include "copy/execute.hpp"
#include "core/conversion.hpp"
#include "core/fail.hpp"
#include "sennit/maths.hpp"
#include "sennit/reductions.hpp"
#include "sennit/sparse_algebra.hpp"
#include "sparse/construct.hpp"
#include "sparse/spgemm/product.hpp"
#include "sparse/validation.hpp"

namespace sennit {
namespace {

using namespace sparse;
using detail::SparseAccess;

/// Two matrices, checked and made ready for their product.
struct SparseFactors {
  SparseFactors(const SparseMatrix& left, const SparseMatrix& right)
      : type(result_type(left.dtype(), right.dtype())) {
    if (left.shape(1) != right.shape(0)) {
      fail("matmul: cannot multiply shape {} by shape {}: {} columns meet {} rows",
           to_string(left.shape()), to_string(right.shape()), left.shape(1), right.shape(0));
    }
    check_same_device("matmul", left.device(), right.device());
    const auto ready = [&](const SparseMatrix& matrix, u64& number) -> CsrArrays {
      const auto [pattern, values] = canonical_form(matrix);
      number = pattern->identity.number;
      return {*pattern, as_plain(values, working_type(type))};
    };
    a = ready(left, identities[0]);
    b = ready(right, identities[1]);
  }

  DType type;
  std::array<u64, 2> identities{};
  CsrArrays a;
  CsrArrays b;
};

bool are_equal(const Structure& x, const Structure& y) {
  return x.entries() == y.entries() &&
         (all(x.indptr == y.indptr) & all(x.indices == y.indices)).item<bool>();
}

}  // namespace

SparseMatrix matmul(const SparseMatrix& a, const SparseMatrix& b) {
  const SparseFactors factors(a, b);
  const CsrArrays product = sparse_product(factors.a, factors.b);
  Identity identity;
  identity.factors = factors.identities;
  return make_matrix(
      {Pattern::of_canonical(product, identity), as_plain(product.data, factors.type)});
}

SparseMatrix matmul(const SparseMatrix& a, const SparseMatrix& b, const SparseMatrix& out) {
  const SparseFactors factors(a, b);
  if (const Dims shape{a.shape(0), b.shape(1)}; shape != out.shape()) {
    fail("matmul: the result has shape {}, but the output has {}", to_string(shape),
         to_string(out.shape()));
  }
  check_same_device("matmul", a.device(), out.device());
  check_convertible("matmul", factors.type, out.dtype());
  if (SparseAccess::transposed(out) || SparseAccess::conjugated(out))
    fail("matmul: the output may not be a transposed or conjugated view");

  detail::SparseState& state = SparseAccess::state(out);
  const std::shared_ptr<Pattern> pattern = state.pattern(false);
  if (state.identity.factors == factors.identities) {
    state.set_values(product_values(factors.a, factors.b, *pattern));
    return out;
  }
  const CsrArrays product = sparse_product(factors.a, factors.b);
  if (!are_equal(product, *pattern)) {
    fail(
        "matmul: the product's {} entries are not in the places of the output's {}; leave out "
        "the output to get a new matrix",
        product.entries(), out.nnz());
  }
  state.set_values(product.data);
  return out;
}

Array matmul(const Array& x, const SparseMatrix& a) {
  if (x.ndim() < 1 || x.ndim() > 2 || x.shape(-1) != a.shape(0)) {
    fail(
        "matmul: cannot multiply shape {} by shape {}; x must be a vector or a matrix of {} "
        "columns",
        to_string(x.shape()), to_string(a.shape()), a.shape(0));
  }
  const Array result = matmul(a.T(), x.T()).T();
  return copying::contiguous(result);
}

}  // namespace sennit

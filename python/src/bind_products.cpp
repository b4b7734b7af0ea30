// Matrix products.
#include "bindings.hpp"

namespace sennit::python {
namespace {

SENNIT_PYTHON_TYPE(MatrixLike, "SparseMatrix | typing.Any");

SparseMatrix to_matrix(nb::handle object) {
  if (nb::isinstance<SparseMatrix>(object)) return nb::cast<SparseMatrix>(object);
  if (!nb::cast<bool>(helper("_sparse", "is_sparse")(object))) {
    fail<TypeError>("the matrix must be sparse, not {}; sennit.csr makes one", class_name(object));
  }
  return nb::cast<SparseMatrix>(helper("_sparse", "csr")(object));
}

Anything multiply(const MatrixLike& matrix, const ArrayLike& operand, const ArrayLike& out,
                  const Number& alpha, const Number& beta) {
  const MatmulOptions options{to_scalar("alpha", alpha), to_scalar("beta", beta)};
  Call call;
  const SparseMatrix a = call.input(to_matrix(matrix));
  const Array x = call.input(operand);
  return call.run_into(
      out, [&](const Array& into) { matmul(a, x, into, options); },
      [&] { return matmul(a, x, options); });
}

}  // namespace

void bind_products(nb::module_& module, nb::class_<Array>& /*array*/) {
  module.def("matmul", multiply, "m"_a, "x"_a, "out"_a = nb::none(), nb::kw_only(), "alpha"_a = 1,
             "beta"_a = 0,
             "out = alpha * m @ x + beta * out, for a vector or a matrix x. With beta 0, out is "
             "never read.");
}

}  // namespace sennit::python

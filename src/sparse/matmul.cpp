// The entry points of a sparse matrix's product with a dense array, and their checks.
#include "core/conversion.hpp"
#include "core/fail.hpp"
#include "core/overlap.hpp"
#include "sennit/creation.hpp"
#include "sennit/views.hpp"
#include "sparse/state.hpp"

namespace sennit {
namespace {

using detail::SparseAccess;

Dims result_shape(const SparseMatrix& a, const Array& x) {
  if (x.ndim() < 1 || x.ndim() > 2 || x.shape()[0] != a.shape(1)) {
    fail("matmul: cannot multiply shape {} by shape {}; x must be a vector or a matrix of {} rows",
         to_string(a.shape()), to_string(x.shape()), a.shape(1));
  }
  Dims shape = x.shape();
  shape[0] = a.shape(0);
  return shape;
}

Array as_matrix(const Array& array) { return array.ndim() == 2 ? array : expand_dims(array, 1); }

}  // namespace

DType sparse::product_type(DType matrix, DType x, const MatmulOptions& options) {
  const DType type = result_type(matrix, x);
  const bool complex_factor =
      is_complex(dtype_of(options.alpha)) || is_complex(dtype_of(options.beta));
  return complex_factor ? result_type(type, DType::complex64) : type;
}

DType sparse::check_product(const Dims& shape, DType matrix, const Device& device, const Array& x,
                            const Array& out, const MatmulOptions& options) {
  const auto check_device = [&](std::string_view name, const Array& array) {
    if (array.device() != device)
      fail("matmul: the matrix is on {}, but {} is on {}", to_string(device), name,
           to_string(array.device()));
  };
  check_device("x", x);
  if (shape != out.shape())
    fail("matmul: the result has shape {}, but the output has {}", to_string(shape),
         to_string(out.shape()));
  check_device("the output", out);
  const DType type = product_type(matrix, x.dtype(), options);
  check_convertible("matmul", type, out.dtype());
  check_output("matmul", out);
  return working_type(to_complex(options.beta) != 0.0 ? result_type(type, out.dtype()) : type);
}

Array matmul(const SparseMatrix& a, const Array& x, const MatmulOptions& options) {
  if (to_complex(options.beta) != 0.0) fail("matmul: beta scales the output, so it needs one");
  return matmul(
      a, x,
      empty(result_shape(a, x), sparse::product_type(a.dtype(), x.dtype(), options), a.device()),
      options);
}

Array matmul(const SparseMatrix& a, const Array& x, const Output& out,
             const MatmulOptions& options) {
  const DType working =
      sparse::check_product(result_shape(a, x), a.dtype(), a.device(), x, out, options);
  if (out.size() == 0) return out;

  detail::SparseState& state = SparseAccess::state(a);
  const std::optional<Array> values = state.exposed_values();
  if (may_overlap(x, out) || (values && may_overlap(*values, out))) {
    return copy(matmul(a, x, copy(out), options), out);
  }
  state.multiply({as_matrix(x), as_matrix(out), working, to_complex(options.alpha),
                  to_complex(options.beta), SparseAccess::conjugated(a)},
                 SparseAccess::transposed(a));
  return out;
}

}  // namespace sennit

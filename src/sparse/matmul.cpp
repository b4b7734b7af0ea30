// matmul: the checks.
#include "core/conversion.hpp"
#include "core/fail.hpp"
#include "core/overlap.hpp"
#include "sennit/creation.hpp"
#include "sennit/views.hpp"
#include "sparse/state.hpp"

namespace sennit {
namespace {

using detail::SparseAccess;

void check_device(const SparseMatrix& a, std::string_view name, const Array& array) {
  if (array.device() != a.device()) {
    fail("matmul: the matrix is on {}, but {} is on {}", to_string(a.device()), name,
         to_string(array.device()));
  }
}

Dims result_shape(const SparseMatrix& a, const Array& x) {
  if (x.ndim() < 1 || x.ndim() > 2 || x.shape()[0] != a.shape(1)) {
    fail("matmul: cannot multiply shape {} by shape {}; x must be a vector or a matrix of {} rows",
         to_string(a.shape()), to_string(x.shape()), a.shape(1));
  }
  check_device(a, "x", x);
  Dims shape = x.shape();
  shape[0] = a.shape(0);
  return shape;
}

DType product_type(const SparseMatrix& a, const Array& x, const MatmulOptions& options) {
  const DType type = result_type(a.dtype(), x.dtype());
  const bool complex_factor =
      is_complex(dtype_of(options.alpha)) || is_complex(dtype_of(options.beta));
  return complex_factor ? result_type(type, DType::complex64) : type;
}

Array as_matrix(const Array& array) { return array.ndim() == 2 ? array : expand_dims(array, 1); }

}  // namespace

Array matmul(const SparseMatrix& a, const Array& x, const MatmulOptions& options) {
  if (to_complex(options.beta) != 0.0) fail("matmul: beta scales the output, so it needs one");
  return matmul(a, x, empty(result_shape(a, x), product_type(a, x, options), a.device()), options);
}

Array matmul(const SparseMatrix& a, const Array& x, const Output& out,
             const MatmulOptions& options) {
  if (const Dims shape = result_shape(a, x); shape != out.shape()) {
    fail("matmul: the result has shape {}, but the output has {}", to_string(shape),
         to_string(out.shape()));
  }
  check_device(a, "the output", out);
  const std::complex<double> beta = to_complex(options.beta);
  DType type = product_type(a, x, options);
  check_convertible("matmul", type, out.dtype());
  check_output("matmul", out);
  if (out.size() == 0) return out;

  detail::SparseState& state = SparseAccess::state(a);
  const std::optional<Array> values = state.exposed_values();
  if (may_overlap(x, out) || (values && may_overlap(*values, out))) {
    return copy(matmul(a, x, copy(out), options), out);
  }
  if (beta != 0.0) type = result_type(type, out.dtype());
  state.multiply({as_matrix(x), as_matrix(out), sparse::working_type(type),
                  to_complex(options.alpha), beta, SparseAccess::conjugated(a)},
                 SparseAccess::transposed(a));
  return out;
}

}  // namespace sennit

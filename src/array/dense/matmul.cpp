// The dense matmul: shapes, types and checks.
#include "array/dense/product.hpp"
#include "core/fail.hpp"
#include "core/overlap.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/products.hpp"
#include "sennit/views.hpp"

namespace sennit {
namespace {

void check_beside(const Array& a, std::string_view name, const Array& other) {
  if (other.device() != a.device()) {
    fail("matmul: the first array is on {}, but {} is on {}", to_string(a.device()), name,
         to_string(other.device()));
  }
}

/// The operands as matrices over the same batch axes, and the shape of their product.
struct Operands {
  Operands(const Array& left, const Array& right)
      : left_is_vector(left.ndim() == 1), right_is_vector(right.ndim() == 1) {
    const auto refuse = [&](std::string_view reason) {
      fail("matmul: cannot multiply shape {} by shape {}: {}", to_string(left.shape()),
           to_string(right.shape()), reason);
    };
    if (left.ndim() == 0 || right.ndim() == 0) refuse("each needs an axis; use * for a number");
    check_beside(left, "the second", right);
    a = left_is_vector ? expand_dims(left, 0) : left;
    b = right_is_vector ? expand_dims(right, 1) : right;
    if (a.shape(-1) != b.shape(-2))
      refuse(fmt::format("{} columns meet {} rows", a.shape(-1), b.shape(-2)));
    while (a.ndim() < b.ndim()) a = expand_dims(a);
    while (b.ndim() < a.ndim()) b = expand_dims(b);

    Dims a_shape = a.shape();
    Dims b_shape = b.shape();
    for (int axis = 0; axis < a.ndim() - 2; ++axis) {
      if (a_shape[axis] == 1) a_shape[axis] = b_shape[axis];
      if (b_shape[axis] == 1) b_shape[axis] = a_shape[axis];
      if (a_shape[axis] != b_shape[axis]) refuse("their batch axes do not broadcast");
      result_shape.push_back(a_shape[axis]);
    }
    if (a_shape != a.shape()) a = broadcast_to(a, a_shape);
    if (b_shape != b.shape()) b = broadcast_to(b, b_shape);
    if (!left_is_vector) result_shape.push_back(a.shape(-2));
    if (!right_is_vector) result_shape.push_back(b.shape(-1));
  }

  /// Views the result with the axes that vector operands left out of it put back.
  Array as_matrices(Array result) const {
    if (right_is_vector) result = expand_dims(result, -1);
    return left_is_vector ? expand_dims(result, -2) : result;
  }

  bool left_is_vector;
  bool right_is_vector;
  Array a;
  Array b;
  Dims result_shape;
};

/// The result's type with alpha or beta included. They are weakly typed: they change the type only
/// if it is of a lesser kind than theirs, as an integer is beside a float.
DType with_factor(DType type, const Scalar& factor) {
  const DType given = dtype_of(factor);
  if (is_complex(given)) return result_type(type, is_floating(type) ? DType::complex64 : given);
  const std::complex<double> value = to_complex(factor);
  if (is_floating(type) || value == 0.0 || value == 1.0) return type;
  return is_floating(given) ? DType::float64 : type == DType::bool_ ? DType::int64 : type;
}

DType promoted_type(const Array& a, const Array& b, const MatmulOptions& options) {
  return with_factor(with_factor(result_type(a.dtype(), b.dtype()), options.alpha), options.beta);
}

void multiply_into(const Operands& operands, const Array& out, DType type,
                   const MatmulOptions& options) {
  if (out.size() == 0) return;
  const dense::Product product{operands.a, operands.b,    operands.as_matrices(out),
                               type,       options.alpha, options.beta};
  if (product.depth() == 0) {
    copy(product.reads_out() ? astype(out, product.working()) * options.beta : Expr(false), out);
  } else if (on_cpu(out)) {
    dense::multiply_on_cpu(product.simplified());
  } else {
    dense::multiply_on_gpu(product.simplified());
  }
}

}  // namespace

Array matmul(const Array& a, const Array& b, const MatmulOptions& options) {
  if (to_complex(options.beta) != 0.0) fail("matmul: beta scales the output, so it needs one");
  const Operands operands(a, b);
  const DType type = promoted_type(a, b, options);
  Array out = empty(operands.result_shape, type, a.device());
  multiply_into(operands, out, type, options);
  return out;
}

Array matmul(const Array& a, const Array& b, const Output& out, const MatmulOptions& options) {
  const Operands operands(a, b);
  if (operands.result_shape != out.shape()) {
    fail("matmul: the result has shape {}, but the output has {}", to_string(operands.result_shape),
         to_string(out.shape()));
  }
  check_beside(a, "the output", out);
  DType type = promoted_type(a, b, options);
  check_convertible("matmul", type, out.dtype());
  check_output("matmul", out);
  if (may_overlap(a, out) || may_overlap(b, out))
    return copy(matmul(a, b, copy(out), options), out);
  if (to_complex(options.beta) != 0.0) type = result_type(type, out.dtype());
  multiply_into(operands, out, type, options);
  return out;
}

}  // namespace sennit

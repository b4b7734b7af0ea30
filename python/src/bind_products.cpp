// Matrix products.
#include <nanobind/stl/complex.h>
#include <nanobind/stl/filesystem.h>

#include "array/dense/cblas.hpp"
#include "bindings.hpp"
#include "core/types.hpp"
#include "selecting.hpp"

namespace sennit::python {
namespace {

SENNIT_PYTHON_TYPE(AxisPairs,
                   "int | collections.abc.Sequence[int | collections.abc.Sequence[int]]");

/// Both operands as arrays. A list or a number has no device of its own, so it goes to the other's.
std::pair<Array, Array> dense_operands(Call& call, nb::handle first, nb::handle second) {
  Array a = call.input(first);
  Array b = call.input(second);
  const auto is_literal = [](nb::handle value) { return is_list(value) || is_host_number(value); };
  if (is_literal(first)) {
    a = call.run([&] { return a.to(b.device()); });
  } else if (is_literal(second)) {
    b = call.run([&] { return b.to(a.device()); });
  }
  return {a, b};
}

template <class Matrix>
Anything run_matmul(Call& call, const Matrix& a, const Array& x, nb::handle out,
                    const MatmulOptions& options) {
  return call.run_into(
      out, [&](const Array& into) { matmul(a, x, into, options); },
      [&] { return matmul(a, x, options); });
}

Anything dense_matmul(nb::handle first, nb::handle second, nb::handle out = nb::none(),
                      const MatmulOptions& options = {}) {
  Call call;
  const auto [a, b] = dense_operands(call, first, second);
  return run_matmul(call, a, b, out, options);
}

Anything sparse_times_sparse(nb::handle first, nb::handle second, nb::handle out) {
  Call call;
  const auto both = matrices_together(call, {first, second});
  const SparseMatrix& a = *both[0];
  const SparseMatrix& b = *both[1];
  if (out.is_none()) return nb::cast(call.run([&] { return matmul(a, b); }));
  if (!nb::isinstance<SparseMatrix>(out)) {
    fail<TypeError>("matmul: the output of two sparse matrices is an earlier product, not {}",
                    class_name(out));
  }
  const SparseMatrix earlier = call.input(nb::cast<SparseMatrix>(out));
  call.run([&] { matmul(a, b, earlier); });
  return nb::borrow(out);
}

Anything dense_times_sparse(nb::handle first, nb::handle second, nb::handle out,
                            const MatmulOptions& options) {
  Call call;
  const SparseMatrix a = call.input(to_matrix(second));
  const Array x = call.input(first);
  const auto scaled = [&] {
    const Array product = matmul(x, a);
    return to_complex(options.alpha) == 1.0 ? product : Array(product * options.alpha);
  };
  if (out.is_none() && to_complex(options.beta) != 0.0)
    fail("matmul: beta scales the output, so it needs one");
  return call.run_into(
      out, [&](const Array& into) { matmul(a.T(), x.T(), into.T(), options); }, scaled);
}

Anything traced_matmul(nb::handle first, nb::handle second, nb::handle out,
                       const MatmulOptions& options) {
  const bool first_is_sparse = is_sparse_matrix(first);
  const bool second_is_sparse = is_sparse_matrix(second);
  if (first_is_sparse && second_is_sparse) refuse_tracing("a product of two sparse matrices");
  if (to_complex(options.beta) != 0.0) fail("matmul: beta scales the output, so it needs one");
  // alpha scales the sums before they are rounded, which a formula after the product could not do.
  if (to_complex(options.alpha) != 1.0 && first_is_sparse) {
    return traced_step(
        "matmul", {second},
        [a = to_matrix(first), options](auto in) { return matmul(a, in[0], options); }, out);
  }
  if (to_complex(options.alpha) != 1.0 && !second_is_sparse) {
    return traced_step(
        "matmul", {first, second}, [options](auto in) { return matmul(in[0], in[1], options); },
        out);
  }
  const auto product = [&](const std::vector<Expr>& in) {
    if (first_is_sparse) return lazy::matmul(to_matrix(first), in[0]);
    if (!second_is_sparse) return lazy::matmul(in[0], in[1]);
    const auto transposed_if_matrix = [](const Expr& x) {
      return x.ndim() == 2 ? x.permute({1, 0}) : x;
    };
    return transposed_if_matrix(lazy::matmul(to_matrix(second).T(), transposed_if_matrix(in[0])));
  };
  std::vector operands{first, second};
  std::erase_if(operands, is_sparse_matrix);
  return traced_call(
      operands,
      [&](const auto& in) {
        return to_complex(options.alpha) == 1.0 ? product(in) : product(in) * options.alpha;
      },
      out);
}

bool is_distributed(nb::handle operand) {
  static ForeignClass matrix("sennit.distributed", "Matrix");
  return matrix.has_instance(operand);
}

Anything any_matmul(nb::handle first, nb::handle second, nb::handle out = nb::none(),
                    const MatmulOptions& options = {}) {
  if (is_distributed(first) || is_distributed(second)) {
    return helper("distributed", "_matmul")(first, second, out, to_complex(options.alpha),
                                            to_complex(options.beta));
  }
  if (is_tracing()) return traced_matmul(first, second, out, options);
  const bool second_is_sparse = is_sparse_matrix(second);
  if (!is_sparse_matrix(first)) {
    return second_is_sparse ? dense_times_sparse(first, second, out, options)
                            : dense_matmul(first, second, out, options);
  }
  if (second_is_sparse) {
    if (to_complex(options.alpha) != 1.0 || to_complex(options.beta) != 0.0)
      fail("matmul: two sparse matrices take no alpha or beta; write alpha * (a @ b) + beta * c");
    return sparse_times_sparse(first, second, out);
  }
  Call call;
  const SparseMatrix a = call.input(to_matrix(first));
  return run_matmul(call, a, call.input(second), out, options);
}

ContractedAxes to_contracted_axes(nb::handle axes) {
  if (!is_list(axes)) return *optional_axis(nb::int_(to_integer("axes", axes)));
  if (nb::len(axes) != 2)
    fail("tensordot: axes must be a number or a pair, not {} items", nb::len(axes));
  return {to_dims("axes", axes[0]), to_dims("axes", axes[1])};
}

/// `function(a, b)`, copied to `out` if there is one.
Anything product_of(std::string_view name, Array (*function)(const Array&, const Array&),
                    nb::handle first, nb::handle second, nb::handle out) {
  if (is_tracing())
    return traced_step(
        name, {first, second}, [function](auto in) { return function(in[0], in[1]); }, out);
  Call call;
  const std::pair operands = dense_operands(call, first, second);
  const auto result = [&] { return function(operands.first, operands.second); };
  const auto write = [&](const Array& into) {
    const Array product = result();
    if (product.shape() != into.shape()) {
      fail("{}: the result has shape {}, but the output has {}", name, to_string(product.shape()),
           to_string(into.shape()));
    }
    copy(product, into);
  };
  return call.run_into(out, write, result);
}

template <class Class>
void add_matmul_operators(nb::class_<Class>& type, const char* operand_name) {
  type.def(
          "__matmul__", [](nb::handle self, const MatrixLike& x) { return any_matmul(self, x); },
          nb::arg(operand_name))
      .def(
          "__rmatmul__", [](nb::handle self, const MatrixLike& x) { return any_matmul(x, self); },
          nb::arg(operand_name));
}

void bind_product_operators(nb::class_<Array>& array) {
  add_matmul_operators(array, "other");
  array.def(
      "__imatmul__",
      [](nb::handle self, const ArrayLike& other) -> Result {
        const DType type = nb::cast<const Array&>(self).dtype();
        const DType wider = result_type(type, to_array(other).dtype());
        if (is_floating(wider) != is_floating(type) || is_integer(wider) != is_integer(type)) {
          fail<TypeError>("@=: the result is {}, which an array of {} cannot take",
                          to_string(wider), to_string(type));
        }
        return nb::object(dense_matmul(self, other, self));
      },
      "other"_a);
  auto traced = nb::borrow<nb::class_<Traced>>(nb::type<Traced>());
  add_matmul_operators(traced, "other");
}

}  // namespace

void bind_matrix_products(nb::class_<SparseMatrix>& matrix) {
  add_matmul_operators(matrix, "x");
  matrix.def(
      "dot", [](nb::handle self, const MatrixLike& other) { return any_matmul(self, other); },
      "other"_a, "The matrix product, as with @.");
}

void bind_products(nb::module_& module, nb::class_<Array>& array) {
  module.def(
      "matmul",
      [](const MatrixLike& m, const MatrixLike& x, const MatrixLike& out, const Number& alpha,
         const Number& beta) {
        return any_matmul(m, x, out, {to_scalar("alpha", alpha), to_scalar("beta", beta)});
      },
      "m"_a, "x"_a, "out"_a = nb::none(), nb::kw_only(), "alpha"_a = 1, "beta"_a = 0,
      "out = alpha * m @ x + beta * out. With beta 0, out is never read.\n\n"
      "Dense arrays multiply over their last two axes, and the others broadcast. A sparse matrix\n"
      "takes a vector or a matrix on either side. Two sparse matrices give a sparse one, and "
      "their\n"
      "out is an earlier product of the same structures, which then only gets new values.");
  module.def(
      "tensordot",
      [](const ArrayLike& x1, const ArrayLike& x2, const AxisPairs& axes) -> Result {
        const TensordotOptions options{to_contracted_axes(axes)};
        if (is_tracing())
          return traced_step("tensordot", {x1, x2},
                             [=](auto in) { return tensordot(in[0], in[1], options); });
        Call call;
        const std::pair operands = dense_operands(call, x1, x2);
        return nb::cast(
            call.run([&] { return tensordot(operands.first, operands.second, options); }));
      },
      "x1"_a, "x2"_a, "axes"_a = 2,
      "Sums products over the last axes of x1 and the first of x2, or over a pair of lists of "
      "axes.");
  module.def(
      "dot",
      [](const Operand& a, const Operand& b, const ArrayLike& out) -> Anything {
        if (is_sparse_matrix(a) || is_sparse_matrix(b)) return any_matmul(a, b, out);
        return product_of("dot", dot, a, b, out);
      },
      "a"_a, "b"_a, "out"_a = nb::none(),
      "Sums products over the last axis of a and the last but one of b, or its only one.");
  module.def(
      "outer",
      [](const ArrayLike& a, const ArrayLike& b, const ArrayLike& out) {
        return product_of("outer", outer, a, b, out);
      },
      "a"_a, "b"_a, "out"_a = nb::none(),
      "The matrix of each element of a times each element of b.");
  bind_product_operators(array);

  // Dense products can use the BLAS that NumPy ships. `find_spec` locates NumPy without importing
  // it.
  const nb::object numpy = nb::module_::import_("importlib.util").attr("find_spec")("numpy");
  if (!numpy.is_none() && !numpy.attr("origin").is_none())
    dense::use_blas_of_numpy(nb::cast<std::filesystem::path>(numpy.attr("origin")).parent_path());
}

}  // namespace sennit::python

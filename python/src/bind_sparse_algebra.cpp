// Combining, indexing and building sparse matrices.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "core/types.hpp"
#include "selecting.hpp"

namespace sennit::python {
namespace {

/// Returns a binding that runs `function(matrix, arguments...)` inside a Call.
template <class... Arguments, class Function>
auto of_matrix(Function function) {
  return [function](const SparseMatrix& self, Arguments... arguments) {
    return with_matrix(self, [&] { return std::invoke(function, self, arguments...); });
  };
}

/// Returns `first_sign * self + second_sign * other`. At most one sign is negative.
Anything signed_sum(const SparseMatrix& self, nb::handle other, int first_sign, int second_sign) {
  const auto combine = [&](const auto& a, const auto& b) {
    return first_sign < 0 ? b - a : second_sign < 0 ? a - b : a + b;
  };
  Call call;
  call.input(self);
  if (is_sparse_matrix(other)) {
    const SparseMatrix b = call.input(to_matrix(other, self.device()));
    return nb::cast(call.run([&] { return combine(self, b); }));
  }
  if (is_host_number(other)) {
    // Adding 0 is allowed, because Python's `sum` starts from 0.
    if (to_complex(to_scalar("other", other)) == 0.0)
      return nb::cast(call.run([&] { return first_sign < 0 ? -self : self.canonical(); }));
    fail<TypeError>(
        "adding a number to a sparse matrix would fill it; use to_dense(), or add a multiple of "
        "sparse.eye");
  }
  const Array dense = beside(call, self.device(), other);
  return nb::cast(call.run([&] { return Array(combine(self.to_dense(), dense)); }));
}

SparseMatrix elementwise(const SparseMatrix& self, nb::handle other, bool divides) {
  Call call;
  call.input(self);
  if (is_sparse_matrix(other)) {
    if (divides)
      fail<TypeError>("dividing by a sparse matrix would divide by its zeros; use to_dense()");
    const SparseMatrix b = call.input(to_matrix(other, self.device()));
    return call.run([&] { return self.multiply(b); });
  }
  if (is_host_number(other) && !type_of_number(other)) {
    const Scalar number = to_scalar("other", other);
    return call.run([&] { return divides ? self / number : self * number; });
  }
  const Array dense = beside(call, self.device(), other);
  return call.run([&] { return divides ? self / dense : self.multiply(dense); });
}

void bind_matrix_operators(nb::class_<SparseMatrix>& matrix) {
  const auto sum_of = [](int first_sign, int second_sign) {
    return [=](const SparseMatrix& self, const Anything& other) {
      return signed_sum(self, other, first_sign, second_sign);
    };
  };
  const auto product_or_quotient = [](bool divides) {
    return [=](const SparseMatrix& self, const Anything& other) {
      return elementwise(self, other, divides);
    };
  };
  matrix.def("__add__", sum_of(1, 1))
      .def("__radd__", sum_of(1, 1))
      .def("__sub__", sum_of(1, -1))
      .def("__rsub__", sum_of(-1, 1))
      .def("__mul__", product_or_quotient(false))
      .def("__rmul__", product_or_quotient(false))
      .def("__truediv__", product_or_quotient(true))
      .def("multiply", product_or_quotient(false), "other"_a,
           "The element-wise product, as with *. An array broadcasts to the matrix's shape.")
      .def("__neg__", of_matrix([](const SparseMatrix& a) { return -a; }))
      .def("__pos__", of_matrix(&SparseMatrix::canonical))
      .def("__abs__", of_matrix(&SparseMatrix::abs))
      .def("__pow__", of_matrix<double>(&SparseMatrix::power))
      .def("power", of_matrix<double>(&SparseMatrix::power), "n"_a,
           "Each element to a positive power, as with **.");
}

void bind_matrix_methods(nb::class_<SparseMatrix>& matrix) {
  matrix.def_prop_ro("data", of_matrix(&SparseMatrix::data), "CSR's values, read-only.")
      .def_prop_ro("indices", of_matrix(&SparseMatrix::indices), "CSR's columns, read-only.")
      .def_prop_ro("indptr", of_matrix(&SparseMatrix::indptr),
                   "Where each row starts, and where the last ends; read-only.")
      .def_prop_ro("has_canonical_format", of_matrix(&SparseMatrix::has_canonical_format),
                   "Whether the columns in each row are sorted and distinct.")
      .def("canonical", of_matrix(&SparseMatrix::canonical),
           "The same matrix, with its columns sorted and its duplicates summed.")
      .def("copy", of_matrix(&SparseMatrix::copy), "A canonical copy that shares no memory.")
      .def("without_zeros", of_matrix(&SparseMatrix::without_zeros),
           "The same matrix, without its stored zeros.")
      .def("conj", of_matrix(&SparseMatrix::conj), "The complex conjugate.")
      .def("toarray", of_matrix(&SparseMatrix::to_dense), "SciPy's name for to_dense.")
      .def("transpose", &SparseMatrix::T, "The same as T.")
      .def("diagonal", of_matrix<i64>(&SparseMatrix::diagonal), "k"_a = 0,
           "The k-th diagonal as a vector. Those above the main one are positive.")
      .def("sum", of_matrix<std::optional<int>>(&SparseMatrix::sum), "axis"_a = nb::none(),
           "The sum of all the elements, or a vector of the sums along an axis.")
      .def(
          "astype",
          [](const SparseMatrix& self, const DTypeLike& type) {
            return of_matrix<DType>(&SparseMatrix::astype)(self, to_dtype(type));
          },
          "dtype"_a, "A copy with values of another floating-point type.")
      .def(
          "with_values",
          [](const SparseMatrix& self, const ArrayLike& given) {
            Call call;
            const Array data = beside(call, call.input(self).device(), given);
            return call.run([&] { return self.with_values(data); });
          },
          "data"_a, "A matrix of the same structure with these values, in the order of `data`.");
}

/// Indexes by SciPy's rules, except that an integer on one axis leaves that axis with length 1.
std::variant<Array, SparseMatrix> index_matrix(const SparseMatrix& a, std::vector<Subscript> key) {
  const auto is_ellipsis = [](const Subscript& x) { return std::holds_alternative<Ellipsis>(x); };
  if (const auto spare = std::ranges::find_if(key, is_ellipsis);
      key.size() > 2 && spare != key.end())
    key.erase(spare);
  if (key.size() > 2) fail<IndexError>("index: a matrix has 2 axes, not {}", key.size());
  key.resize(2, Slice{});

  const auto* row = std::get_if<i64>(&key.front());
  const auto* column = std::get_if<i64>(&key.back());
  if (row != nullptr && column != nullptr) {
    const auto on_device = [&](i64 i) { return full({}, i, DType::int64, a.device()); };
    return elements_at(a, on_device(*row), on_device(*column));
  }
  const auto* rows = std::get_if<Array>(&key.front());
  const auto* columns = std::get_if<Array>(&key.back());
  if (rows == nullptr || columns == nullptr) return submatrix(a, key[0], key[1]);

  const auto positions = [&](const Array& index, int axis) {
    if (index.dtype() != DType::bool_) return index;
    if (index.shape() == Dims{a.shape(axis)}) return flatnonzero(index);
    fail<IndexError>("index: the mask has shape {}, but axis {} has length {}",
                     to_string(index.shape()), axis, a.shape(axis));
  };
  const Array i = positions(*rows, 0);
  const Array j = positions(*columns, 1);
  // These are the shapes that numpy.ix_ gives.
  if (i.ndim() == 2 && i.shape(1) == 1 && (j.ndim() == 1 || (j.ndim() == 2 && j.shape(0) == 1)))
    return submatrix(a, i.reshape({i.size()}), j.reshape({j.size()}));
  const Array elements = elements_at(a, i, j);
  if (elements.ndim() == 2) return csr(elements);
  return elements;
}

void bind_matrix_indexing(nb::class_<SparseMatrix>& matrix) {
  matrix
      .def(
          "__getitem__",
          [](const SparseMatrix& self, const Anything& key) -> Anything {
            Call call;
            const std::vector<Subscript> items = to_key(call, call.input(self).device(), key);
            return std::visit([](const auto& result) { return nb::cast(result); },
                              call.run([&] { return index_matrix(self, items); }));
          },
          "key"_a.none())
      .def("__setitem__",
           [](const SparseMatrix& /*self*/, const Anything& /*key*/, const Anything& /*value*/) {
             fail<TypeError>(
                 "a sparse matrix's entries cannot be assigned; use with_values or update_values, "
                 "or scale rows and columns and add sparse.diags");
           })
      .def("__getattr__", [](nb::handle /*self*/, const nb::str& name) -> Anything {
        return helper("_hints", "missing_matrix_method")(name);
      });
}

SparseMatrix block_of(const nb::list& rows) {
  std::vector<nb::handle> flat;
  for (const nb::handle row : rows) {
    for (const nb::handle each : nb::borrow<nb::list>(row)) flat.push_back(each);
  }
  Call call;
  const auto matrices = matrices_together(call, flat);
  std::vector<std::vector<std::optional<SparseMatrix>>> blocks;
  auto next = matrices.begin();
  for (const nb::handle row : rows) {
    const auto length = static_cast<i64>(nb::len(row));
    blocks.emplace_back(next, next + length);
    next += length;
  }
  return call.run([&] { return sparse::block(blocks); });
}

template <auto stack>
SparseMatrix stack_of(const nb::list& given) {
  Call call;
  std::vector<SparseMatrix> blocks;
  for (const auto& each : matrices_together(call, nb::cast<std::vector<nb::handle>>(given))) {
    if (!each) fail<TypeError>("only sparse.block takes None for a matrix");
    blocks.push_back(*each);
  }
  return call.run([&] { return stack(blocks); });
}

void bind_sparse_constructors(nb::module_& module) {
  module.def(
      "_sparse_eye",
      [](i64 rows, std::optional<i64> columns, i64 k, const DTypeLike& type, const DeviceLike& on) {
        const DType values = optional_dtype(type).value_or(DType::float64);
        const Device device = device_or_default(on);
        return Call().run([&] { return sparse::eye(rows, columns, k, values, device); });
      },
      "m"_a, "n"_a.none(), "k"_a, "dtype"_a.none(), "device"_a.none());
  module.def(
      "_sparse_diags",
      [](const nb::list& given, const std::vector<i64>& offsets, const Ints& shape,
         const DTypeLike& type, const DeviceLike& device) {
        sparse::DiagsOptions options{std::nullopt, optional_dtype(type), to_device(device)};
        if (!shape.is_none()) options.shape = to_dims("shape", shape);
        Call call;
        std::vector<Array> diagonals;
        for (const nb::handle each : given) diagonals.push_back(call.input(each));
        return call.run([&] { return sparse::diags(diagonals, offsets, options); });
      },
      "diagonals"_a, "offsets"_a, "shape"_a.none(), "dtype"_a.none(), "device"_a);
  module.def("_sparse_kron", [](const MatrixLike& a, const MatrixLike& b) {
    Call call;
    const auto both = matrices_together(call, {a, b});
    return call.run([&] { return sparse::kron(both[0].value(), both[1].value()); });
  });
  module.def("_sparse_block", block_of);
  module.def("_sparse_vstack", stack_of<sparse::vstack>);
  module.def("_sparse_hstack", stack_of<sparse::hstack>);
  module.def("_sparse_tril", of_matrix<i64>(sparse::tril));
  module.def("_sparse_triu", of_matrix<i64>(sparse::triu));
}

}  // namespace

void bind_sparse_algebra(nb::module_& module, nb::class_<SparseMatrix>& matrix) {
  bind_matrix_operators(matrix);
  bind_matrix_methods(matrix);
  bind_matrix_indexing(matrix);
  bind_sparse_constructors(module);
}

}  // namespace sennit::python

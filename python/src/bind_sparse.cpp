// Sparse matrices.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include "bindings.hpp"
#include "selecting.hpp"

namespace sennit::python {
namespace {

/// `Arrays` is Csr or Coo.
template <class Arrays>
SparseMatrix from_arrays(const ArrayLike& data, const ArrayLike& first, const ArrayLike& second,
                         const Ints& shape, const DTypeLike& dtype, const DeviceLike& device,
                         std::optional<bool> copy, bool sum_duplicates) {
  const SparseOptions options{optional_dtype(dtype), optional_device(device), copy, sum_duplicates};
  const Dims dims = to_dims("shape", shape);
  Call call;
  const Arrays arrays{call.input(data, copy == false ? Use::shared_input : Use::input),
                      call.input(first), call.input(second)};
  return call.run([&] { return csr(arrays, dims, options); });
}

SparseMatrix from_dense(const ArrayLike& given, const DTypeLike& dtype, const DeviceLike& device,
                        std::optional<bool> copy) {
  const SparseOptions options{optional_dtype(dtype), optional_device(device), copy};
  Call call;
  const Array dense = call.input(given);
  return call.run([&] { return csr(dense, options); });
}

void update_values(const SparseMatrix& self, const ArrayLike& given) {
  Call call;
  const Array data =
      call.input(nb::isinstance<Array>(given) ? nb::object(given)
                                              : helper("_sparse", "values_for_update")(given));
  call.input(self);
  call.run([&] { self.update_values(data); });
}

void bind_matrix(nb::class_<SparseMatrix>& matrix) {
  const auto in_python = [](const char* name) {
    return [name](nb::handle self) -> Anything { return helper("_sparse", name)(self); };
  };
  const auto for_scipy = [](bool adjoint) {
    return [adjoint](const SparseMatrix& self, const ArrayLike& x) -> Anything {
      return helper("_sparse", "multiply_for_scipy")(adjoint ? self.H() : self, x);
    };
  };
  matrix.def_prop_ro("shape", [](const SparseMatrix& self) { return to_python(self.shape()); })
      .def_prop_ro("dtype", [](const SparseMatrix& self) { return to_python(self.dtype()); })
      .def_prop_ro("ndim", [](const SparseMatrix& /*self*/) { return 2; })
      .def_prop_ro("device", &SparseMatrix::device)
      .def_prop_ro("nnz", &SparseMatrix::nnz, "The number of stored entries.")
      .def_prop_ro("nbytes", &SparseMatrix::nbytes, "The size of the values and the structure.")
      .def_prop_ro("is_optimized", &SparseMatrix::is_optimized)
      .def("describe", &SparseMatrix::describe, "How the matrix is stored, in a line.")
      .def(
          "optimize",
          [](const SparseMatrix& self) {
            return with_matrix(self, [&] { return self.optimize(); });
          },
          "A copy that is repacked, losslessly, for faster products on this device.")
      .def_prop_ro("T", &SparseMatrix::T, "The transpose, which shares this matrix's values.")
      .def_prop_ro("H", &SparseMatrix::H,
                   "The conjugate transpose, which shares this matrix's values.")
      .def(
          "to",
          [](const SparseMatrix& self, const DeviceLike& given) {
            const Device device = to_device(given);
            return with_matrix(self, [&] { return self.to(device); });
          },
          "device"_a, "This matrix if it is on the device, otherwise a copy there.")
      .def(
          "to_csr",
          [](const SparseMatrix& self) {
            const Csr arrays = with_matrix(self, [&] { return self.to_csr(); });
            return std::tuple(arrays.data, arrays.indices, arrays.indptr);
          },
          "(data, indices, indptr), on the matrix's device.")
      .def(
          "to_coo",
          [](const SparseMatrix& self) {
            const Coo arrays = with_matrix(self, [&] { return self.to_coo(); });
            return std::tuple(arrays.data, std::tuple(arrays.row, arrays.col));
          },
          "(data, (row, col)), on the matrix's device.")
      .def(
          "to_dense",
          [](const SparseMatrix& self) {
            return with_matrix(self, [&] { return self.to_dense(); });
          },
          "A dense array on the matrix's device.")
      .def("to_scipy", in_python("to_scipy"), "A copy as a scipy.sparse.csr_array.")
      .def("update_values", update_values, "data"_a,
           "Replaces the values, given in the order in which the matrix was made from them.\n\n"
           "If its duplicates were summed then, these are too.")
      .def("matvec", for_scipy(false), "x"_a,
           "The product as a NumPy array, wherever the matrix is. SciPy's solvers call this.")
      .def("__call__", for_scipy(false), "x"_a, "The same as matvec, for SciPy's lobpcg.")
      .def("rmatvec", for_scipy(true), "x"_a, "The same with the conjugate transpose.")
      .def("__repr__",
           [](const SparseMatrix& self) {
             return fmt::format("sennit.SparseMatrix(shape={}, nnz={}, dtype={}, device={})",
                                to_string(self.shape()), self.nnz(), to_string(self.dtype()),
                                to_string(self.device()));
           })
      .def("__reduce__", in_python("reduce"));
  // NumPy then leaves `x @ matrix` to __rmatmul__.
  matrix.attr("__array_ufunc__") = nb::none();
}

}  // namespace

bool is_sparse_matrix(nb::handle object) {
  if (nb::isinstance<Array>(object)) return false;
  return nb::isinstance<SparseMatrix>(object) ||
         nb::cast<bool>(helper("_sparse", "is_sparse")(object));
}

std::vector<std::optional<SparseMatrix>> matrices_together(Call& call,
                                                           const std::vector<nb::handle>& given) {
  const auto ours = std::ranges::find_if(
      given, [](nb::handle each) { return nb::isinstance<SparseMatrix>(each); });
  const auto device = ours == given.end() ? std::nullopt : std::optional(to_matrix(*ours).device());
  std::vector<std::optional<SparseMatrix>> matrices(given.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (!given[i].is_none()) matrices[i] = call.input(to_matrix(given[i], device));
  }
  return matrices;
}

SparseMatrix to_matrix(nb::handle object, const std::optional<Device>& device) {
  if (nb::isinstance<SparseMatrix>(object)) return nb::cast<SparseMatrix>(object);
  auto matrix = nb::cast<SparseMatrix>(helper("_sparse", "csr")(object));
  if (!device || matrix.device() != Device() || nb::isinstance<Array>(object)) return matrix;
  return with_matrix(matrix, [&] { return matrix.to(*device); });
}

void bind_sparse(nb::module_& module) {
  nb::class_<SparseMatrix> matrix(
      module, "SparseMatrix", "A sparse matrix on one device. `csr` and `load_sparse` make them.");
  bind_matrix(matrix);
  bind_matrix_products(matrix);
  bind_sparse_algebra(module, matrix);
  const auto define = [&](const char* name, auto function) {
    module.def(name, function, "data"_a, "first"_a, "second"_a, "shape"_a, "dtype"_a.none(),
               "device"_a.none(), "copy"_a.none(), "sum_duplicates"_a);
  };
  define("_from_csr", from_arrays<Csr>);
  define("_from_coo", from_arrays<Coo>);
  module.def("_from_dense", from_dense, "dense"_a, "dtype"_a.none(), "device"_a.none(),
             "copy"_a.none());
}

}  // namespace sennit::python

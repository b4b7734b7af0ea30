// Communicators, distributed matrices and halos. distributed.py adds classes and signatures.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "distributed/access.hpp"

namespace sennit::python {
namespace {

using distributed::Communicator;
using distributed::Failure;
using distributed::Halo;
using distributed::RanksPtr;

Failure describe_for_ranks(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const nb::python_error& error) {
    const nb::gil_scoped_acquire gil;
    using enum Failure::Kind;
    const nb::object told = helper("distributed", "_describe")(error.value());
    Failure failure{other, nb::cast<nb::bytes>(told[0]).c_str(), nb::cast<int>(told[1])};
    const nb::object device_error = helper("_types", "DeviceError");
    for (const auto& [raised, kind] : {std::pair(PyExc_ValueError, value),
                                       {PyExc_IndexError, index},
                                       {PyExc_TypeError, type},
                                       {PyExc_MemoryError, memory},
                                       {PyExc_OSError, file},
                                       {PyExc_KeyboardInterrupt, interrupt},
                                       {device_error.ptr(), device}}) {
      if (error.matches(raised)) failure.kind = kind;
    }
    return failure;
  } catch (...) {
    return Failure::of(thrown);
  }
}

/// Runs a Python function as one collective call, so that its exceptions reach all the ranks.
Anything run_together(const RanksPtr& ranks, const Anything& function) {
  if (!ranks) return function();
  nb::object result;
  const auto work = [&] {
    const nb::gil_scoped_acquire gil;
    result = function();
  };
  without_gil([&] { ranks->together(work, &describe_for_ranks); });
  return result;
}

void raise_pending_signal() {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void bind_communicator(nb::module_& module) {
  const auto combining = [](Array (Communicator::*combine)(const Array&) const) {
    return [combine](const Communicator& self, const ArrayLike& given) {
      Call call;
      const Array x = call.input(given);
      return call.run([&] { return (self.*combine)(x); });
    };
  };
  nb::class_<Communicator>(module, "_Communicator")
      .def_static(
          "make",
          [](std::optional<std::uintptr_t> handle) {
            return without_gil([&] { return handle ? Communicator(*handle) : Communicator(); });
          },
          "handle"_a.none())
      .def("rank", &Communicator::rank)
      .def("size", &Communicator::size)
      .def("sum", combining(&Communicator::sum))
      .def("max", combining(&Communicator::max))
      .def("gather", combining(&Communicator::gather))
      .def("together",
           [](const Communicator& self, const Anything& function) {
             return run_together(detail::DistributedAccess::ranks(self), function);
           })
      .def("reductions", [](const Communicator& self) {
        const RanksPtr ranks = detail::DistributedAccess::ranks(self);
        return ranks ? ranks->reductions() : 0;
      });
  module.def("_abort_job", distributed::mpi::abort_job, "status"_a);
}

void bind_distributed_matrix(nb::module_& module) {
  using distributed::Matrix;
  nb::class_<Matrix>(module, "_DistributedMatrix")
      .def_static(
          "of_rows",
          [](const SparseMatrix& rows, const Communicator& communicator, const Integer& columns) {
            distributed::MatrixOptions options;
            if (!columns.is_none()) options.columns = to_integer("columns", columns);
            Call call;
            call.input(rows);
            return call.run([&] { return csr(rows, communicator, options); });
          },
          "rows"_a, "communicator"_a, "columns"_a.none())
      .def_static(
          "load",
          [](const std::filesystem::path& path, const Communicator& communicator,
             const DTypeLike& type, const DeviceLike& device, int block_size) {
            const distributed::LoadMatrixOptions options{
                optional_dtype(type), optional_device(device).value_or(Device()), block_size};
            return Call().run([&] { return load_sparse(path, communicator, options); });
          },
          "path"_a, "communicator"_a, "dtype"_a.none(), "device"_a.none(), "block_size"_a)
      .def("shape", [](const Matrix& self) { return std::pair(self.shape(0), self.shape(1)); })
      .def("dtype", [](const Matrix& self) { return to_python(self.dtype()); })
      .def("nnz", &Matrix::nnz)
      .def("device", &Matrix::device)
      .def("row_range", &Matrix::row_range)
      .def("column_range", &Matrix::column_range)
      .def("T", &Matrix::T)
      .def("H", &Matrix::H)
      .def("local_rows",
           [](const Matrix& self) { return Call().run([&] { return self.local_rows(); }); })
      .def("optimize",
           [](const Matrix& self) { return Call().run([&] { return self.optimize(); }); })
      .def("update_values",
           [](const Matrix& self, const ArrayLike& given) {
             Call call;
             const Array data = call.input(given);
             call.run([&] { self.update_values(data); });
           })
      .def(
          "multiply",
          [](const Matrix& self, const ArrayLike& given, const ArrayLike& out, const Number& alpha,
             const Number& beta) -> Anything {
            const MatmulOptions options{to_scalar("alpha", alpha), to_scalar("beta", beta)};
            Call call;
            const Array x = call.input(given);
            return call.run_into(
                out, [&](const Array& into) { matmul(self, x, into, options); },
                [&] { return matmul(self, x, options); });
          },
          "x"_a, "out"_a.none(), "alpha"_a, "beta"_a);
}

void bind_halo(nb::module_& module) {
  nb::class_<Halo>(module, "_Halo")
      .def_static("make",
                  [](const Communicator& communicator, const Ints& grid, const Ints& width,
                     const std::vector<bool>& periodic) {
                    const Dims ranks = to_dims("grid", grid);
                    const distributed::HaloOptions options{to_dims("width", width), periodic};
                    return without_gil([&] { return Halo(communicator, ranks, options); });
                  })
      .def("coordinates", [](const Halo& self) { return to_python(self.coordinates()); })
      .def("exchange", [](const Halo& self, const ArrayLike& given) {
        Call call;
        const std::optional<Array> block = call.output(given);
        call.run([&] { self.exchange(*block); });
      });
}

}  // namespace

void bind_distributed(nb::module_& module) {
  distributed::check_for_interrupt = raise_pending_signal;
  bind_communicator(module);
  bind_distributed_matrix(module);
  bind_halo(module);
}

}  // namespace sennit::python

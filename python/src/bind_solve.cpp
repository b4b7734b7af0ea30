// The solvers. _solve.py gives them their signatures.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <chrono>
#include <climits>

#include "bindings.hpp"
#include "solve/access.hpp"
#include "solve/names.hpp"

namespace sennit::python {
namespace {

/// Returns a reference to a Python object that can be copied and dropped without holding the GIL.
std::shared_ptr<PyObject> shared(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* held) {
            if (!nb::is_alive()) return;
            const nb::gil_scoped_acquire gil;
            Py_DECREF(held);
          }};
}

/// Wraps a Python function as an operator. It must return the product, as any kind of array.
LinearFunction to_function(nb::handle function) {
  return [held = shared(function)](const Array& x, const Array& out) {
    const nb::gil_scoped_acquire gil;
    Call call;
    const Array result = call.input(nb::handle(held.get())(x));
    if (result.shape() != out.shape()) {
      fail("solve: the function was given shape {}, but returned {}, not {}", to_string(x.shape()),
           to_string(result.shape()), to_string(out.shape()));
    }
    call.run([&] { copy(result, out); });
  };
}

std::optional<Array> optional_input(Call& call, nb::handle given) {
  return given.is_none() ? std::nullopt : std::optional(call.input(given));
}

bool is_shared_out(nb::handle a) {
  return nb::isinstance<distributed::Matrix>(a) &&
         nb::cast<const distributed::Matrix&>(a).communicator().size() > 1;
}

/// Wraps the caller's callback for a solve with the matrix `a`. The wrapper also lets Python handle
/// signals, so that Ctrl-C stops the solve. A distributed solve without a callback gets none: ranks
/// check for signals as they wait, and a callback costs them a message in each iteration.
SolveCallback to_callback(nb::handle function, nb::handle a) {
  if (function.is_none() && is_shared_out(a)) return nullptr;
  using Clock = std::chrono::steady_clock;
  return [held = shared(function), checked = Clock::now()](i64 iteration, double residual) mutable {
    if (held.get() == Py_None && Clock::now() - checked < std::chrono::milliseconds(50))
      return false;
    checked = Clock::now();
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (held.get() == Py_None) return false;
    // A plain int does not stop the solve, since a lambda that logs may return how much it wrote.
    const nb::object answer = nb::handle(held.get())(iteration, residual);
    return !PyLong_CheckExact(answer.ptr()) && static_cast<bool>(nb::bool_(answer));
  };
}

/// Runs `with_matrix` as the call's work if `a` is a matrix of either kind, or else `otherwise`.
template <class WithMatrix, class Otherwise>
auto run_for(Call& call, nb::handle a, const WithMatrix& with_matrix, const Otherwise& otherwise) {
  const auto run = [&](const auto& matrix) {
    return call.run([&] { return with_matrix(matrix); });
  };
  if (nb::isinstance<SparseMatrix>(a)) return run(call.input(nb::cast<const SparseMatrix&>(a)));
  return nb::isinstance<distributed::Matrix>(a) ? run(nb::cast<const distributed::Matrix&>(a))
                                                : otherwise();
}

/// `given` is a name, a function, or a tuple of a name and that preconditioner's options.
PreconditionerChoice to_preconditioner(Call& call, nb::handle given) {
  const auto named = [](nb::handle name) {
    return static_cast<Preconditioner>(
        to_choice("preconditioner", nb::cast<std::string>(name), solving::preconditioner_names));
  };
  if (nb::isinstance<nb::str>(given)) return named(given);
  if (!nb::isinstance<nb::tuple>(given)) return to_function(given);
  const int number = static_cast<int>(
      std::clamp<i64>(to_integer("the preconditioner's option", given[1]), INT_MIN, INT_MAX));
  if (named(given[0]) == Preconditioner::block_jacobi) return BlockJacobi{number};
  if (named(given[0]) == Preconditioner::chebyshev) return Chebyshev{number};
  return Multigrid{number, optional_input(call, given[2])};
}

Solver make_solver(const Anything& a, const std::string& method, const Anything& preconditioner,
                   std::optional<double> rtol, double atol, std::optional<i64> maxiter, int restart,
                   const Anything& callback, int block_size, int degree) {
  Call call;
  const SolveOptions options{
      static_cast<Method>(to_choice("method", method, solving::method_names)),
      to_preconditioner(call, preconditioner),
      std::nullopt,
      rtol,
      atol,
      maxiter,
      restart,
      to_callback(callback, a),
      block_size,
      degree};
  return run_for(
      call, a, [&](const auto& matrix) { return Solver(matrix, options); },
      [&] { return Solver(to_function(a), options); });
}

nb::tuple fields_of(const Solution& solution, nb::handle out = nb::none()) {
  return nb::make_tuple(out.is_none() ? nb::cast(solution.x) : nb::borrow(out), solution.converged,
                        to_string(solution.status), solution.iterations, solution.residual);
}

nb::tuple solve_for(Solver& solver, const ArrayLike& given, const ArrayLike& out,
                    const ArrayLike& guess) {
  Call call;
  const Array b = call.input(given);
  const std::optional<Array> x0 = optional_input(call, guess);
  const std::optional<Array> into = call.output(out);
  return fields_of(call.run([&] { return solver.solve(b, into, x0); }), out);
}

/// `a` is a matrix, or a tuple of two functions and the number of columns.
nb::tuple least_squares(const Anything& a, const ArrayLike& given, double damp, const ArrayLike& x0,
                        std::optional<double> rtol, std::optional<i64> maxiter,
                        const Anything& callback) {
  Call call;
  const Array b = call.input(given);
  const LstsqOptions options{damp, optional_input(call, x0), rtol, maxiter,
                             to_callback(callback, a)};
  const auto with_functions = [&] {
    const LinearFunction forward = to_function(a[0]);
    const LinearFunction adjoint = to_function(a[1]);
    const i64 columns = to_integer("the number of columns", a[2]);
    return call.run([&] { return lstsq(forward, adjoint, columns, b, options); });
  };
  return fields_of(run_for(
      call, a, [&](const auto& matrix) { return lstsq(matrix, b, options); }, with_functions));
}

nb::tuple eigenpairs(const Anything& a, i64 k, const Anything& mass, const std::string& which,
                     const Anything& preconditioner, const ArrayLike& x0,
                     std::optional<double> rtol, std::optional<i64> maxiter,
                     const Anything& callback) {
  Call call;
  EigshOptions options{{},
                       static_cast<Which>(to_choice("which", which, solving::which_names)),
                       to_preconditioner(call, preconditioner),
                       optional_input(call, x0),
                       rtol,
                       maxiter,
                       to_callback(callback, a)};
  if (nb::isinstance<SparseMatrix>(mass)) {
    options.M = call.input(nb::cast<const SparseMatrix&>(mass));
  } else if (nb::isinstance<distributed::Matrix>(mass)) {
    options.M = nb::cast<distributed::Matrix>(mass);
  } else if (!mass.is_none()) {
    options.M = to_function(mass);
  }
  const auto find_pairs = [&](const auto& matrix) { return eigsh(matrix, k, options); };
  const Eigenpairs pairs = run_for(call, a, find_pairs, [&] {
    const LinearFunction function = to_function(a);
    return call.run([&] { return find_pairs(function); });
  });
  return nb::make_tuple(pairs.values, pairs.vectors, pairs.converged, to_string(pairs.status),
                        pairs.iterations, pairs.residuals);
}

}  // namespace

void bind_solve(nb::module_& module) {
  nb::class_<Solver>(module, "_Solver")
      .def("solve", solve_for, "b"_a, "out"_a.none(), "x0"_a.none())
      .def("describe",
           [](const Solver& self) { return Call().run([&] { return self.describe(); }); })
      .def("warning",
           [](const Solver& self) {
             return Call().run([&] { return self.warning().value_or(""); });
           })
      .def("seems_hermitian",
           [](const Solver& self) {
             return Call().run([&] { return detail::SolverAccess::seems_hermitian(self); });
           })
      .def(
          "update_values",
          [](Solver& self, const ArrayLike& given) {
            Call call;
            const Array data = call.input(given);
            call.run([&] { self.update_values(data); });
          },
          "data"_a);
  module.def("_make_solver", make_solver, "a"_a, "method"_a, "preconditioner"_a, "rtol"_a.none(),
             "atol"_a, "maxiter"_a.none(), "restart"_a, "callback"_a.none(), "block_size"_a,
             "degree"_a);
  module.def("_lstsq", least_squares, "a"_a, "b"_a, "damp"_a, "x0"_a.none(), "rtol"_a.none(),
             "maxiter"_a.none(), "callback"_a.none());
  module.def("_eigsh", eigenpairs, "a"_a, "k"_a, "M"_a.none(), "which"_a, "preconditioner"_a,
             "x0"_a.none(), "rtol"_a.none(), "maxiter"_a.none(), "callback"_a.none());
}

}  // namespace sennit::python

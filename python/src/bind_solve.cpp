// The solvers. _solve.py gives them their signatures.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <chrono>

#include "bindings.hpp"
#include "solve/access.hpp"

namespace sennit::python {
namespace {

/// Holds a Python object where the GIL may not be held.
std::shared_ptr<PyObject> shared(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* held) {
            if (!nb::is_alive()) return;
            const nb::gil_scoped_acquire gil;
            Py_DECREF(held);
          }};
}

/// `function` returns the product, as any array.
LinearFunction to_function(nb::handle function) {
  return [held = shared(function)](const Array& x, const Array& out) {
    const nb::gil_scoped_acquire gil;
    Call call;
    const Array result = call.input(nb::handle(held.get())(x));
    if (result.shape() != out.shape()) {
      fail("solve: the function was given shape {}, but returned {}", to_string(x.shape()),
           to_string(result.shape()));
    }
    call.run([&] { copy(result, out); });
  };
}

/// Also lets Python handle signals, so that Ctrl-C stops a solve.
std::function<bool(i64, double)> to_callback(nb::handle function) {
  using Clock = std::chrono::steady_clock;
  return [held = shared(function), checked = Clock::now()](i64 iteration, double residual) mutable {
    if (held.get() == Py_None && Clock::now() - checked < std::chrono::milliseconds(50))
      return false;
    checked = Clock::now();
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (held.get() == Py_None) return false;
    // A lambda that logs may return the count of what it wrote.
    const nb::object answer = nb::handle(held.get())(iteration, residual);
    return !PyLong_CheckExact(answer.ptr()) && static_cast<bool>(nb::bool_(answer));
  };
}

Solver make_solver(const Anything& a, const std::string& method, const Anything& preconditioner,
                   std::optional<double> rtol, double atol, std::optional<i64> maxiter, int restart,
                   const Anything& callback, int block_size, int degree) {
  SolveOptions options{
      static_cast<Method>(to_choice("method", method, {"cg", "bicgstab", "gmres"})),
      Preconditioner::none,
      std::nullopt,
      rtol,
      atol,
      maxiter,
      restart,
      to_callback(callback),
      block_size,
      degree};
  if (nb::isinstance<nb::str>(preconditioner)) {
    options.preconditioner = static_cast<Preconditioner>(
        to_choice("preconditioner", nb::cast<std::string>(preconditioner),
                  {"none", "jacobi", "block_jacobi", "chebyshev"}));
  } else {
    options.preconditioner = to_function(preconditioner);
  }
  if (!nb::isinstance<SparseMatrix>(a)) return Solver(to_function(a), options);
  Call call;
  const auto& matrix = call.input(nb::cast<const SparseMatrix&>(a));
  return call.run([&] { return Solver(matrix, options); });
}

nb::tuple solve_for(Solver& solver, const ArrayLike& given, const ArrayLike& out,
                    const ArrayLike& guess) {
  Call call;
  const Array b = call.input(given);
  const auto x0 = guess.is_none() ? std::nullopt : std::optional(call.input(guess));
  const std::optional<Array> into = call.output(out);
  const Solution solution = call.run([&] { return solver.solve(b, into, x0); });
  return nb::make_tuple(into ? nb::object(out) : nb::cast(solution.x), solution.converged,
                        to_string(solution.status), solution.iterations, solution.residual);
}

}  // namespace

void bind_solve(nb::module_& module) {
  nb::class_<Solver>(module, "_Solver")
      .def("solve", solve_for, "b"_a, "out"_a.none(), "x0"_a.none())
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
}

}  // namespace sennit::python

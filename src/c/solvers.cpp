// The C interface's options and solvers.
#include "c/handles.hpp"
#include "c/options.hpp"
#include "solve/access.hpp"

using namespace sennit;
using c::create;
using c::GivenOptions;
using c::guarded;
using c::operand;
using c::required;
using c::with_matrix;

namespace {

template <class Value>
sennit_status set_option(sennit_options* options, const char* name, const Value& make_value) {
  return guarded([&] {
    required(options, "options").values.insert_or_assign(&required(name, "name"), make_value());
  });
}

std::optional<Array> first_guess(const sennit_array* x0, const Device& device) {
  return x0 != nullptr ? std::optional(operand(x0, "x0", device)) : std::nullopt;
}

/// Copies a result into the caller's array. It refuses to broadcast or to round, since the report
/// would then be untrue.
void deliver(const Array& result, sennit_array* out, std::string_view name) {
  const Array& target = required(out, name).array;
  if (target.shape() != result.shape())
    fail("{} must have shape {}, not {}", name, to_string(result.shape()),
         to_string(target.shape()));
  if (result_type(target.dtype(), result.dtype()) != target.dtype())
    fail<TypeError>("{} is {}, which cannot hold the result's {}", name, to_string(target.dtype()),
                    to_string(result.dtype()));
  copy(result, target);
}

const char* lasting_name(SolveStatus status) {
  static const auto& names = *[] {
    auto* all = new std::vector<std::string>;
    for (int each = 0; each <= static_cast<int>(SolveStatus::stopped); ++each)
      all->push_back(to_string(static_cast<SolveStatus>(each)));
    return all;
  }();
  return names[static_cast<int>(status)].c_str();
}

/// Runs a solve and fills in the report. A solve that falls short gives SENNIT_NOT_CONVERGED.
sennit_status reporting(sennit_report* report, FunctionRef<Solution()> solve) {
  // A call that fails must not leave an earlier call's "converged" in the report.
  if (report != nullptr) *report = {0, std::nan(""), "error"};
  std::string shortfall;
  const sennit_status status = guarded([&] {
    const Solution solution = solve();
    if (report != nullptr)
      *report = {solution.iterations, solution.residual, lasting_name(solution.status)};
    if (solution.converged) return;
    shortfall = fmt::format(
        "the solve did not converge ({}): after {} iterations the relative residual is {:.2e}",
        to_string(solution.status), solution.iterations, solution.residual);
  });
  return shortfall.empty() ? status : c::fail_with(SENNIT_NOT_CONVERGED, shortfall.c_str());
}

}  // namespace

sennit_status sennit_options_create(sennit_options** options) {
  return create(options, [] { return sennit_options{}; });
}

sennit_status sennit_options_set_text(sennit_options* options, const char* name,
                                      const char* value) {
  return set_option(options, name, [&] { return std::string(&required(value, "value")); });
}

sennit_status sennit_options_set_number(sennit_options* options, const char* name, double value) {
  return set_option(options, name, [&] { return value; });
}

sennit_status sennit_options_set_array(sennit_options* options, const char* name,
                                       const sennit_array* value) {
  return set_option(options, name, [&] { return copy(required(value, "value").array); });
}

sennit_status sennit_options_set_callback(sennit_options* options, sennit_callback callback,
                                          void* context) {
  const auto call = [=](i64 iteration, double residual) {
    return callback(iteration, residual, context) != 0;
  };
  return guarded([&] {
    required(options, "options").callback = callback != nullptr ? SolveCallback(call) : nullptr;
  });
}

void sennit_options_free(sennit_options* options) { delete options; }

sennit_status sennit_solver_create(const sennit_matrix* matrix, const sennit_options* options,
                                   sennit_solver** solver) {
  const auto set_up = [&](const auto& a) {
    GivenOptions given(options);
    const Method method =
        given.take_choice<Method>("method", solving::method_names).value_or(Method::cg);
    const int restart = SolveOptions().restart;
    const SolveOptions chosen{
        .method = method,
        .preconditioner = given.take_preconditioner(),
        .rtol = given.take<double>("rtol"),
        .atol = given.take<double>("atol").value_or(0),
        .maxiter = given.take_maxiter(),
        .restart = method == Method::gmres ? given.take_count_or("restart", restart) : restart,
        .callback = given.callback()};
    given.refuse_rest("solve");
    return sennit_solver{Solver(a, chosen), a.device(), ""};
  };
  return create(c::ranks_of(matrix), solver, [&] { return with_matrix(matrix, set_up); });
}

sennit_status sennit_solver_solve(sennit_solver* solver, const sennit_array* b,
                                  const sennit_array* x0, sennit_array* x, sennit_report* report) {
  return reporting(report, [&] {
    return together(detail::SolverAccess::ranks(required(solver, "solver").solver), [&] {
      Solution solution = solver->solver.solve(operand(b, "b", solver->device), {},
                                               first_guess(x0, solver->device));
      deliver(solution.x, x, "x");
      return solution;
    });
  });
}

sennit_status sennit_solver_update_values(sennit_solver* solver, const sennit_array* data) {
  return guarded([&] {
    together(detail::SolverAccess::ranks(required(solver, "solver").solver),
             [&] { solver->solver.update_values(operand(data, "data", solver->device)); });
  });
}

sennit_status sennit_solver_describe(sennit_solver* solver, const char** text) {
  return guarded([&] {
    required(text, "text") = nullptr;
    sennit_solver& described = required(solver, "solver");
    described.description = described.solver.describe();
    *text = described.description.c_str();
  });
}

void sennit_solver_free(sennit_solver* solver) { delete solver; }

sennit_status sennit_lstsq(const sennit_matrix* matrix, const sennit_array* b,
                           const sennit_array* x0, const sennit_options* options, sennit_array* x,
                           sennit_report* report) {
  const auto fit = [&](const auto& a) {
    GivenOptions given(options);
    const LstsqOptions chosen{given.take<double>("damp").value_or(0), first_guess(x0, a.device()),
                              given.take<double>("rtol"), given.take_maxiter(), given.callback()};
    given.refuse_rest("lstsq");
    Solution solution = lstsq(a, operand(b, "b", a.device()), chosen);
    deliver(solution.x, x, "x");
    return solution;
  };
  return reporting(report, [&] { return with_matrix(matrix, fit); });
}

sennit_status sennit_eigsh(const sennit_matrix* matrix, const sennit_matrix* mass,
                           const sennit_options* options, sennit_array* values,
                           sennit_array* vectors, sennit_report* report) {
  const auto find_pairs = [&](const auto& a) {
    GivenOptions given(options);
    EigshOptions chosen{
        .which = given.take_choice<Which>("which", solving::which_names).value_or(Which::smallest),
        .preconditioner = given.take_preconditioner(),
        .rtol = given.take<double>("rtol"),
        .maxiter = given.take_maxiter(),
        .callback = given.callback()};
    if (const auto x0 = given.take<Array>("x0")) chosen.x0 = x0->to(a.device());
    if (mass != nullptr) std::visit([&](const auto& m) { chosen.M = m; }, mass->matrix);
    given.refuse_rest("eigsh");
    const Eigenpairs pairs = eigsh(a, required(values, "values").array.size(), chosen);
    deliver(pairs.vectors, vectors, "vectors");
    deliver(pairs.values, values, "values");
    return Solution{{},
                    pairs.converged,
                    pairs.status,
                    pairs.iterations,
                    max(pairs.residuals).template item<double>()};
  };
  return reporting(report, [&] { return with_matrix(matrix, find_pairs); });
}

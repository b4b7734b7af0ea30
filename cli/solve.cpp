// `sennit solve`: tries solvers on a system from files until one converges, and reports the result.
#include <algorithm>
#include <chrono>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/solver_choice.hpp"
#include "cli/terminal.hpp"
#include "core/fail.hpp"
#include "distributed/access.hpp"
#include "solve/access.hpp"
#include "solve/checks.hpp"

namespace sennit::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// The enumerator that has this name. The parser has already checked that there is one.
template <class Enum>
Enum named(const std::string& name) {
  int index = 0;
  while (to_string(static_cast<Enum>(index)) != name) ++index;
  return static_cast<Enum>(index);
}

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

std::string_view advice(SolveStatus status) {
  switch (status) {
    case SolveStatus::iteration_limit: return "raise --maxiter, or try another --preconditioner";
    case SolveStatus::not_positive_definite:
      return "the matrix or the preconditioner is not positive definite; try --method gmres";
    case SolveStatus::not_finite:
      return "look for NaN or infinity in the matrix and the right-hand side";
    default:
      return "the matrix may be singular, or the tolerance too tight; try another --method or "
             "--preconditioner";
  }
}

/// Plots the residual against the iteration, on a logarithmic scale.
void plot(const std::vector<double>& residuals) {
  constexpr std::size_t width = 60;
  constexpr int height = 9;
  std::vector<double> levels;
  for (std::size_t column = 0, count = std::min(width, residuals.size());
       column < count && count > 1; ++column) {
    const double residual = residuals[column * (residuals.size() - 1) / (count - 1)];
    if (std::isfinite(residual)) levels.push_back(std::log10(std::max(residual, 1e-20)));
  }
  if (levels.empty()) return;
  const double top = std::ceil(std::ranges::max(levels));
  const double step = std::max(top - std::floor(std::ranges::min(levels)), 1.0) / (height - 1);
  for (int row = 0; row < height; ++row) {
    std::string line;
    for (const double level : levels) line += std::lround((top - level) / step) == row ? '*' : ' ';
    line.erase(line.find_last_not_of(' ') + 1);
    fmt::print("{:>8} |{}\n",
               row % 4 == 0 ? fmt::format("{:.0e}", std::pow(10, top - row * step)) : "", line);
  }
  fmt::print("{:>8} +{:-<{}} {}\n", "", "", levels.size(), residuals.size() - 1);
}

std::string json_number(double value) {
  return std::isfinite(value) ? fmt::format("{:.6g}", value) : "null";
}

/// One method's try at the system.
struct Attempt {
  std::string method;
  std::string preconditioner;
  std::string reason;
  Solution solution{};
  std::vector<double> residuals{1};
  double set_up_seconds = 0;
  double solve_seconds = 0;
  std::optional<std::string> warning{};
  bool lacks_symmetry = false;

  /// A callback that records each estimated residual.
  SolveCallback recorder() {
    return [this](i64 /*iteration*/, double residual) {
      residuals.push_back(residual);
      return false;
    };
  }
};

/// Restarted GMRES seldom speeds up again once it has become this slow.
bool has_stalled(const std::vector<double>& residuals) {
  constexpr std::size_t window = 200;
  return residuals.size() > window && residuals.back() > 0.7 * residuals[residuals.size() - window];
}

Attempt attempt_square(const System& system, const Array& b, const SolverChoice& choice,
                       SolveOptions options) {
  Attempt attempt{to_string(choice.method), to_string(choice.preconditioner), choice.reason};
  options.method = choice.method;
  options.preconditioner = choice.preconditioner;
  const bool may_give_up =
      choice.method == Method::gmres && choice.iteration_budget > 0 && !options.maxiter;
  if (choice.iteration_budget > 0 && !options.maxiter) options.maxiter = choice.iteration_budget;
  options.callback = [&, record = attempt.recorder()](i64 iteration, double residual) {
    return record(iteration, residual) || (may_give_up && has_stalled(attempt.residuals));
  };
  const auto start = Clock::now();
  Solver solver = system.with_matrix([&](const auto& a) { return Solver(a, options); });
  synchronize(b.device());
  attempt.set_up_seconds = seconds_since(start);
  attempt.solution = solver.solve(b);
  attempt.solve_seconds = seconds_since(start) - attempt.set_up_seconds;
  if (attempt.solution.status == SolveStatus::stopped)
    attempt.solution.status = SolveStatus::stagnated;
  attempt.warning = solver.warning();
  attempt.lacks_symmetry = !attempt.solution.converged &&
                           (choice.method == Method::cg || choice.method == Method::minres) &&
                           !detail::SolverAccess::seems_hermitian(solver);
  return attempt;
}

Attempt attempt_least_squares(const System& system, const Array& b, const SolveOptions& options,
                              std::string reason) {
  Attempt attempt{"lsmr", "none", std::move(reason)};
  const auto start = Clock::now();
  attempt.solution = system.with_matrix([&](const auto& a) {
    return lstsq(
        a, b, {.rtol = options.rtol, .maxiter = options.maxiter, .callback = attempt.recorder()});
  });
  attempt.solve_seconds = seconds_since(start);
  return attempt;
}

/// Tries the choices in turn, until one converges or uses up the iterations that the user allowed.
std::vector<Attempt> attempt_each(const System& system, const Array& b,
                                  const std::vector<SolverChoice>& choices,
                                  const SolveOptions& options) {
  std::vector<Attempt> attempts;
  bool is_indefinite = false;
  for (SolverChoice choice : choices) {
    if (is_indefinite && choice.method == Method::cg) continue;
    if (is_indefinite) choice.reason = "CG found the matrix not positive definite";
    const SolveStatus status =
        attempts.emplace_back(attempt_square(system, b, choice, options)).solution.status;
    if (status == SolveStatus::converged ||
        (options.maxiter && status == SolveStatus::iteration_limit))
      break;
    is_indefinite = is_indefinite || status == SolveStatus::not_positive_definite;
  }
  return attempts;
}

/// The solvers to try. If the user gave only a method or only a preconditioner, the other is the
/// simplest that suits the matrix.
std::vector<SolverChoice> choices_for(const System& system, const std::string& method,
                                      const std::string& preconditioner) {
  std::vector<SolverChoice> choices = choose_solvers(system);
  if (method.empty() && preconditioner.empty()) return choices;
  const Preconditioner chosen = preconditioner.empty() ? choices.back().preconditioner
                                                       : named<Preconditioner>(preconditioner);
  if (!method.empty()) return {{named<Method>(method), chosen, "as asked"}};
  choices = {{choices[0].method, chosen, choices[0].reason}};
  if (choices[0].method == Method::cg) choices.push_back({Method::gmres, chosen, "CG failed"});
  return choices;
}

void print_json(const Device& device, const Attempt& best, const std::vector<Attempt>& attempts) {
  double seconds = 0;
  for (const Attempt& each : attempts) seconds += each.set_up_seconds + each.solve_seconds;
  const Solution& solution = best.solution;
  fmt::print(
      R"({{"device": "{}", "method": "{}", "preconditioner": "{}", "converged": {}, "status": "{}", "iterations": {}, "residual": {}, "seconds": {:.4g}, "setup_seconds": {:.4g}, "solve_seconds": {:.4g}, "attempts": {}}})"
      "\n",
      to_string(device), best.method, best.preconditioner, solution.converged,
      to_string(solution.status), solution.iterations, json_number(solution.residual), seconds,
      best.set_up_seconds, best.solve_seconds, attempts.size());
}

void print_report(const System& system, const Attempt& best, const std::vector<Attempt>& attempts) {
  fmt::print("matrix  {}\n", system.describe());
  for (const Attempt& each : attempts) {
    if (&each == &best) continue;
    fmt::print("tried   {}, preconditioner {}: {} after {} iterations and {}\n", each.method,
               each.preconditioner, to_string(each.solution.status), each.solution.iterations,
               format_seconds(each.set_up_seconds + each.solve_seconds));
  }
  fmt::print("method  {}, preconditioner {} ({})\n", best.method, best.preconditioner, best.reason);
  if (best.warning) fmt::print("note    {}\n", *best.warning);
  fmt::print("result  {} after {} iterations and {}; relative residual {:.2e}\n",
             to_string(best.solution.status), best.solution.iterations,
             format_seconds(best.set_up_seconds + best.solve_seconds), best.solution.residual);
  fmt::print("time    {} to set up, and {} to solve\n", format_seconds(best.set_up_seconds),
             format_seconds(best.solve_seconds));
}

void solve_and_report(const SolveCommand& command, const System& system) {
  const auto& [matrix, b, output, method, preconditioner, options, json, alone] = command;
  const Dims shape = system.shape();
  const bool is_least_squares =
      method == "lsmr" || (method.empty() && preconditioner.empty() && shape[0] != shape[1]);
  if (!is_least_squares) solving::check_square("solve", shape);
  if (is_least_squares && !preconditioner.empty())
    fail("solve: lsmr scales the columns itself, and takes no preconditioner");
  const Array rhs = system.right_hand_side(b);
  SolveOptions square_options = options;
  // --block-size is for block_jacobi, and must not fail a multigrid that the command chose itself.
  if (preconditioner.empty()) square_options.block_size = BlockJacobi().block_size;

  const std::vector<Attempt> attempts =
      is_least_squares
          ? std::vector{attempt_least_squares(
                system, rhs, options, method.empty() ? "the matrix is not square" : "as asked")}
          : attempt_each(system, rhs, choices_for(system, method, preconditioner), square_options);
  const Attempt& best = *std::ranges::min_element(
      attempts, {}, [](const Attempt& each) { return each.solution.residual; });
  const Solution& solution = best.solution;
  if (!output.empty()) system.save_solution(output, solution.x);
  if (system.is_reporter() && json) print_json(rhs.device(), best, attempts);
  if (system.is_reporter() && !json) {
    print_report(system, best, attempts);
    if (!output.empty()) fmt::print("wrote   {}\n", output);
    plot(best.residuals);
  }
  std::fflush(stdout);
  if (solution.converged) return;
  fail<Error>("the solve did not converge ({}): {}", to_string(solution.status),
              best.lacks_symmetry
                  ? fmt::format("{} needs a Hermitian matrix; try --method gmres or bicgstab",
                                best.method == "cg" ? "CG" : "MINRES")
                  : std::string(advice(solution.status)));
}

/// The job that this process is a rank of, if all of its ranks were given the same files.
std::optional<distributed::Communicator> find_job(const SolveCommand& command) {
  if (command.alone || !distributed::mpi::was_launched_as_job()) return std::nullopt;
  const distributed::Communicator job;
  const distributed::RanksPtr ranks = detail::DistributedAccess::ranks(job);
  const std::string files = fmt::format("{}\n{}\n{}", command.matrix, command.b, command.output);
  const bool is_one_task = together(ranks, [&] { return is_same_on_all(ranks, files); });
  return is_one_task ? std::optional(job) : std::nullopt;
}

}  // namespace

void SolveCommand::run(FunctionRef<Device()> device) const {
  const std::optional<distributed::Communicator> job = find_job(*this);
  const auto work = [&] { solve_and_report(*this, System(matrix, device(), job)); };
  if (!job) return work();
  const distributed::RanksPtr ranks = detail::DistributedAccess::ranks(*job);
  try {
    together(ranks, work);
  } catch (const std::exception& error) {
    if (job->rank() == 0) report(error);
    // The launcher ends the job when any rank exits with an error, so all wait for rank 0's report.
    together(ranks, [] {});
    throw AlreadyReported();
  }
}

}  // namespace sennit::cli

// sennit solve
#include <algorithm>
#include <chrono>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/reading.hpp"
#include "core/fail.hpp"
#include "solve/access.hpp"
#include "solve/preconditioners.hpp"

namespace sennit::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// The parser has already checked the name.
template <class Enum>
Enum named(const std::string& name) {
  int index = 0;
  while (to_string(static_cast<Enum>(index)) != name) ++index;
  return static_cast<Enum>(index);
}

struct Choice {
  Method method;
  Preconditioner preconditioner;
  std::string reason;
};

Choice choose(const SparseMatrix& a) {
  if (a.shape(0) == 0) return {Method::gmres, Preconditioner::none, ""};
  const Array diagonal = solving::diagonal_blocks(a, 1);
  if (any(diagonal == 0).item<bool>())
    return {Method::gmres, Preconditioner::none, "the diagonal has a zero"};
  const Array probe = random::normal({a.shape(0)}, 0, DType::float32, a.device());
  const Array product = matmul(a, probe);
  if (!(max(abs(product - matmul(a.H(), probe))) <= 1e-12 * max(abs(product))).item<bool>()) {
    return {Method::gmres, Preconditioner::jacobi, "the matrix is not Hermitian"};
  }
  if (!all(real(diagonal) > 0).item<bool>())
    return {Method::gmres, Preconditioner::jacobi, "the diagonal is not positive"};
  return {Method::cg, Preconditioner::jacobi, "the matrix is Hermitian, with a positive diagonal"};
}

std::string_view advice(SolveStatus status) {
  switch (status) {
    case SolveStatus::iteration_limit: return "raise --maxiter, or try another --preconditioner";
    case SolveStatus::not_positive_definite:
      return "CG needs a positive definite matrix; try --method gmres";
    case SolveStatus::not_finite:
      return "look for NaN or infinity in the matrix and the right-hand side";
    default:
      return "the matrix may be singular, or the tolerance too tight; try another --method or "
             "--preconditioner";
  }
}

/// The residual against the iteration, on a logarithmic scale.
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

}  // namespace

void SolveCommand::run(const Device& device) const {
  const SparseMatrix a = read_matrix(matrix).to(device);
  solving::check_square(a);
  Array rhs = b.empty() ? matmul(a, ones({a.shape(1)}, a.dtype(), device)) : load(b).to(device);
  // Matrix Market stores a vector as one column.
  if (rhs.ndim() == 2 && rhs.shape(1) == 1) rhs = rhs.reshape({-1});

  Choice choice = choose(a);
  if (!method.empty()) choice = {named<Method>(method), choice.preconditioner, "as asked"};
  if (!preconditioner.empty()) choice.preconditioner = named<Preconditioner>(preconditioner);

  const auto start = Clock::now();
  std::vector<double> residuals;
  bool misuses_cg = false;
  const auto attempt = [&] {
    const StatusLine status;
    auto shown = start;
    SolveOptions chosen = options;
    chosen.method = choice.method;
    chosen.preconditioner = choice.preconditioner;
    chosen.callback = [&](i64 iteration, double residual) {
      residuals.push_back(residual);
      if (Clock::now() - shown > std::chrono::milliseconds(100)) {
        shown = Clock::now();
        status.show(fmt::format("{}: iteration {}, residual {:.2e}", to_string(choice.method),
                                iteration, residual));
      }
      return false;
    };
    residuals = {1};
    Solver solver(a, chosen);
    Solution result = solver.solve(rhs);
    misuses_cg = !result.converged && choice.method == Method::cg &&
                 !detail::SolverAccess::seems_hermitian(solver);
    return result;
  };
  Solution solution = attempt();
  if (method.empty() && solution.status == SolveStatus::not_positive_definite) {
    choice = {Method::gmres, choice.preconditioner, "CG found the matrix not positive definite"};
    solution = attempt();
  }
  const double seconds = std::chrono::duration<double>(Clock::now() - start).count();

  if (!output.empty()) save(output, solution.x);
  if (json) {
    fmt::print(
        R"({{"device": "{}", "method": "{}", "preconditioner": "{}", "converged": {}, "status": "{}", "iterations": {}, "residual": {}, "seconds": {:.4g}}})"
        "\n",
        to_string(device), to_string(choice.method), to_string(choice.preconditioner),
        solution.converged, to_string(solution.status), solution.iterations,
        json_number(solution.residual), seconds);
  } else {
    fmt::print("matrix  {} {} with {} entries, on {}\nmethod  {}, preconditioner {} ({})\n",
               to_string(a.dtype()), to_string(a.shape()), a.nnz(), to_string(device),
               to_string(choice.method), to_string(choice.preconditioner), choice.reason);
    fmt::print("result  {} after {} iterations and {}; relative residual {:.2e}\n",
               to_string(solution.status), solution.iterations, format_seconds(seconds),
               solution.residual);
    if (!output.empty()) fmt::print("wrote   {}\n", output);
    plot(residuals);
  }
  std::fflush(stdout);
  if (!solution.converged)
    fail<Error>("the solve did not converge ({}): {}", to_string(solution.status),
                misuses_cg ? "CG needs a Hermitian matrix; try --method gmres or bicgstab"
                           : advice(solution.status));
}

}  // namespace sennit::cli

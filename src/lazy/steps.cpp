// Sorts, scans and products as steps of an expression. Each learns its result's type, and has its
// arguments checked, from a call on arrays that are almost or wholly empty.
#include "expr/calls.hpp"
#include "sennit/lazy.hpp"
#include "sennit/sennit.hpp"
#include "sparse/state.hpp"

namespace sennit::lazy {
namespace {

/// Makes a step of a function whose result is as long as its argument on each axis, or longer by a
/// fixed number. A trial on one element finds that number.
template <class Options>
Expr along_axis(std::string_view name, Array (*function)(const Array&, const Options&),
                const Expr& x, const Options& options) {
  const auto call = [=](std::span<const Array> in) { return function(in[0], options); };
  if (x.ndim() == 0) return expr::called_after_trial(name, call, {x});
  const Array trial = function(zeros(Dims::filled(x.ndim(), 1), x.dtype(), Device()), options);
  Dims shape = x.shape();
  for (int axis = 0; axis < x.ndim(); ++axis) shape[axis] += trial.shape(axis) - 1;
  return expr::called(name, call, {x}, {trial.dtype(), shape});
}

}  // namespace

Expr sort(const Expr& x, const SortOptions& options) {
  return along_axis<SortOptions>("sort", sennit::sort, x, options);
}
Expr argsort(const Expr& x, const SortOptions& options) {
  return along_axis<SortOptions>("argsort", sennit::argsort, x, options);
}
Expr cumulative_sum(const Expr& x, const CumulativeOptions& options) {
  return along_axis<CumulativeOptions>("cumulative_sum", sennit::cumulative_sum, x, options);
}
Expr cumulative_prod(const Expr& x, const CumulativeOptions& options) {
  return along_axis<CumulativeOptions>("cumulative_prod", sennit::cumulative_prod, x, options);
}

Expr matmul(const Expr& a, const Expr& b) {
  const auto multiply = [](std::span<const Array> in) { return sennit::matmul(in[0], in[1]); };
  const bool agree =
      b.ndim() > 0 && a.ndim() > 1 && a.shape().back() == b.shape()[std::max(b.ndim() - 2, 0)];
  if (!agree) return expr::called_after_trial("matmul", multiply, {a, b});
  Dims no_rows = a.shape();
  const i64 rows = std::exchange(no_rows[a.ndim() - 2], 0);
  const Array trial = sennit::matmul(empty(no_rows, a.dtype(), Device()),
                                     expr::zeros_for_trial(b.shape(), b.dtype(), Device()));
  Dims shape = trial.shape();
  shape[shape.size() - std::min(b.ndim(), 2)] = rows;
  return expr::called("matmul", multiply, {a, b}, {trial.dtype(), shape});
}

Expr matmul(const SparseMatrix& a, const Expr& x) {
  const auto multiply = [a](std::span<const Array> in) { return sennit::matmul(a, in[0]); };
  // If a caller can reach the matrix's values, they count as an input, so that no output overwrites
  // them too soon.
  const std::optional<Array> values = detail::SparseAccess::state(a).exposed_values();
  const std::vector<Expr> inputs{x, values ? *values : empty({0}, a.dtype(), a.device())};
  if (x.ndim() < 1 || x.ndim() > 2 || x.shape()[0] != a.shape(1))
    return expr::called_after_trial("matmul", multiply, inputs);
  Dims shape = x.shape();
  shape[0] = a.shape(0);
  return expr::called(
      "matmul", multiply, inputs,
      {sennit::matmul(a, empty({a.shape(1), 0}, x.dtype(), a.device())).dtype(), shape});
}

}  // namespace sennit::lazy

#include "solve/space.hpp"

#include "expr/generators.hpp"

namespace sennit::solving {

Step::Step(const Space& space, const std::vector<Assignment>& updates,
           const std::vector<Assignment>& folds, expr::Op fold)
    : fold_count_(folds.size()), fold_(fold), ranks_(space.ranks) {
  std::vector<Expr> values;
  for (const auto* assignments : {&updates, &folds}) {
    for (const auto& [target, value] : *assignments) {
      targets_.push_back(target);
      values.push_back(value);
    }
  }
  plan_ = expr::shared_schedule(expr::goals_for(values, targets_));
}

void Step::operator()(std::initializer_list<Array> arguments) {
  plan_.schedule->run({.arrays = {arguments.begin(), arguments.size()},
                       .blocks = plan_.blocks,
                       .out = targets_,
                       .workspace = &workspace_});
  if (ranks_) distributed::complete(ranks_, std::span(targets_).last(fold_count_), fold_);
}

Array greatest_size(const RanksPtr& ranks, const Expr& sizes) {
  Array greatest = greatest_size(sizes);
  distributed::complete(ranks, {&greatest, 1}, expr::Op::maximum);
  return greatest;
}

std::vector<double> column_norms(const RanksPtr& ranks, const Expr& x) {
  const Array own = copy(vector_norm(x, {.axis = 0, .keepdims = true}),
                         empty({1, x.shape()[1]}, DType::float64, Device()));
  if (!ranks) return own.to_vector<double>();
  return Array(vector_norm(distributed::joined_parts(ranks, own), {.axis = 0})).to_vector<double>();
}

Expr power_of_two_below(const Expr& x) {
  const double smallest = x.dtype() == DType::float32 ? 0x1p-120 : 0x1p-1000;
  return pow(2, floor(log2(clip(x, smallest, 1 / smallest))));
}

Array random_vector(const Space& space, u64 seed) {
  const Expr fractions = expr::random_fractions(
      {space.rows, space.columns}, {seed, static_cast<u64>(distributed::rank_in(space.ranks))},
      DType::float32);
  return copy(2 * fractions - 1, space.vector());
}

}  // namespace sennit::solving

// Goals share a schedule only if it computes each of them.
#include "expr/shared_schedules.hpp"

#include "expr/calls.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

expr::SharedSchedule shared_for(const Expr& value) {
  return expr::shared_schedule(expr::goals_for({value}, {}));
}

std::vector<double> results_of(const expr::SharedSchedule& shared) {
  const std::vector<Array> out = shared.schedule->make_outputs();
  shared.schedule->run({.blocks = shared.blocks, .out = out});
  return reals(out[0]);
}

TEST(SharedSchedules, ServeOtherArraysAndKeepNone) {
  const auto formula = [](const Array& x) { return x / sum(x); };
  const expr::SharedSchedule earlier = shared_for(formula(asarray({2., 2.})));
  std::weak_ptr<Storage> memory;
  {
    const Array x = asarray({1., 3.});
    memory = ArrayAccess::shared_storage(x);
    const expr::SharedSchedule later = shared_for(formula(x));
    EXPECT_EQ(later.schedule, earlier.schedule);
    EXPECT_THAT(results_of(later), ElementsAre(0.25, 0.75));
    EXPECT_THAT(results_of(shared_for(x * x * x)), ElementsAre(1, 27));
  }
  EXPECT_TRUE(memory.expired());
  EXPECT_THAT(results_of(earlier), ElementsAre(0.5, 0.5));
}

TEST(SharedSchedules, TellApartGoalsThatDifferInOneThing) {
  const Array x = asarray({1., 2., 4., 8.}).reshape({2, 2});
  const Array y = asarray({3., 5., 7., 9.}).reshape({2, 2});
  const auto through_call = [&](double factor) {
    const auto scale = [factor](std::span<const Array> in) { return Array(in[0] * factor); };
    return expr::called("scale", scale, {x}, {float64, x.shape()});
  };
  const std::vector<Expr> goals{x - y,
                                x + y,
                                x - x,
                                x - y.T(),
                                x[0] - y,
                                x[1] - y,
                                x * 2,
                                x * 3,
                                1 / (x * 0.0),
                                1 / (x * -0.0),
                                (x - y) * x,
                                (x - y) * y,
                                sum(x, {.axis = 0}),
                                sum(x, {.axis = 1}),
                                max(x, {.axis = 1}),
                                through_call(2),
                                through_call(3)};
  for (const Expr& goal : goals)
    EXPECT_EQ(results_of(shared_for(goal)), reals(Array(goal))) << &goal - goals.data();
}

}  // namespace
}  // namespace sennit::testing

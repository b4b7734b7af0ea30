// How threads share out a job's tasks.
#include "cpu/job.hpp"

#include "support/targets.hpp"

namespace sennit::testing {
namespace {

TEST(Job, StartsAThreadOnItsOwnShareAndThenOnTheOthers) {
  std::array<cpu::Job::Share, 3> shares;
  std::vector<i64> order;
  const auto note = [&](i64 task) { order.push_back(task); };
  cpu::Job(7, shares, note).work(1);
  EXPECT_THAT(order, ElementsAre(2, 3, 4, 5, 6, 0, 1));
}

TEST(Job, RunsTheTasksBelowAFailureAndReportsTheLowest) {
  std::array<cpu::Job::Share, 2> shares;
  std::vector<i64> order;
  const auto fail_if_odd = [&](i64 task) {
    order.push_back(task);
    if (task % 2 == 1) throw ValueError(std::to_string(task));
  };
  cpu::Job job(8, shares, fail_if_odd);
  job.work(1);
  EXPECT_THAT(order, ElementsAre(4, 5, 0, 1));
  EXPECT_REFUSED(ValueError, job.rethrow_failure(), "1");
}

}  // namespace
}  // namespace sennit::testing

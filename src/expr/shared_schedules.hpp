// Planning a small solve's steps takes longer than running them. So on the CPU, goals that differ
// only in which arrays they read share one schedule.
#pragma once

#include "expr/schedule.hpp"

namespace sennit::expr {

/// A schedule, and the `Bindings::blocks` that make it compute one set of goals.
struct SharedSchedule {
  std::shared_ptr<const Schedule> schedule;
  std::vector<Array> blocks{};
};

/// Returns a schedule for the goals, which is one that this thread has made before if it can be.
/// The schedules that are kept hold no arrays.
SharedSchedule shared_schedule(std::vector<Goal> goals);

}  // namespace sennit::expr

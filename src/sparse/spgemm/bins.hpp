// Sharing the rows of a sparse product out among a GPU's teams, by their sizes.
#pragma once

#include "sparse/gpu/structure_kernels.hpp"

namespace sennit::sparse {

#include "sparse/spgemm/sizes.h"

/// Groups rows by the smallest team that can hold them. Rows of size 0 are left out.
class RowBins {
 public:
  /// A row that is too large for a team of 2^`most_log_team` threads goes in that team's bin. The
  /// list has the type `index`. It waits for the GPU.
  RowBins(const Expr& sizes, int most_log_team, DType index);

  /// Calls `visit(log_team, places in the list)` for each bin that has rows.
  void for_each(FunctionRef<void(int, Range)> visit) const;

  Array list;

 private:
  std::vector<i64> starts_;
};

/// A kernel of teams.h, and the groups that it needs for some tasks.
struct TeamLaunch {
  TeamLaunch(StructureKernel kernel, const CsrArrays& a, int log_team, i64 tasks);

  StructureVariant variant;
  i64 groups;
};

/// Rows that are cut into several tasks each.
struct RowTasks {
  /// `counts` has the number of tasks for each of `rows`. It waits for the GPU.
  RowTasks(const Array& rows, const Expr& counts);

  /// Turns an array with an element for each row into one with an element for each task.
  Array spread(const Array& per_row) const;

  /// Where each row's tasks start, as int64.
  Array offsets;
  /// For each task, its row's place in the list, the row itself, and how many of the row's tasks
  /// come before it.
  Array owners;
  Array rows;
  Array ordinals;
};

}  // namespace sennit::sparse

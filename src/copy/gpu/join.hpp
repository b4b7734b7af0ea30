// Joining many small arrays on a GPU, where a launch for each would take longer than its copy.
#pragma once

#include <vector>

#include "core/storage.hpp"

namespace sennit::copying {

/// Collects copies into slices of one output, and launches them together.
class JoinBatch {
 public:
  /// `count` is the number of arrays that are being joined.
  JoinBatch(const Array& out, int axis, std::size_t count);

  /// Adds an array at index `start` along the axis, or returns false if it must be copied by
  /// itself. The array must outlive the batch.
  bool add(const Array& array, i64 start);
  void flush();

 private:
  struct Part {
    const Array* array;
    /// The part's start and length in bytes, within one of the output's runs along the axis.
    i64 start;
    i64 run;
  };

  const Array& out_;
  int axis_;
  bool is_open_;
  /// The output's stride along the axis, in bytes.
  i64 step_;
  std::vector<Part> parts_;
};

}  // namespace sennit::copying

// The line on standard error that reports a long solve's progress.
#pragma once

#include <chrono>

#include "core/integers.hpp"

namespace sennit::solving {

/// On a terminal, the line appears after two seconds and is erased at the end. SENNIT_PROGRESS=0
/// turns it off. With SENNIT_PROGRESS=1, a standard error that is not a terminal gets a new line
/// every two seconds.
class ProgressLine {
 public:
  explicit ProgressLine(bool is_wanted) : is_wanted_(is_wanted) {}
  ~ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void update(i64 iteration, double residual);

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::seconds patience{2};

  bool is_wanted_;
  bool needs_erasing_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_ = start_ + patience;
};

}  // namespace sennit::solving

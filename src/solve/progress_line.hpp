// What a long solve shows of itself on standard error.
#pragma once

#include <chrono>

#include "core/integers.hpp"

namespace sennit::solving {

/// After two seconds it shows a line on a terminal, and erases it at the end. SENNIT_PROGRESS=0
/// turns that off, and SENNIT_PROGRESS=1 also writes a line to a log file every two seconds.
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

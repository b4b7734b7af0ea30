#include "solve/progress_line.hpp"

#include <unistd.h>

#include "core/settings.hpp"

namespace sennit::solving {
namespace {

constexpr const char* erase_line = "\r\033[K";

}  // namespace

ProgressLine::~ProgressLine() {
  if (needs_erasing_) std::fputs(erase_line, stderr);
}

void ProgressLine::update(i64 iteration, double residual) {
  if (!is_wanted_) return;
  const Clock::time_point now = Clock::now();
  if (now < next_) return;
  const std::string choice = setting("SENNIT_PROGRESS");
  const bool on_terminal = ::isatty(STDERR_FILENO) != 0;
  is_wanted_ = choice.empty() ? on_terminal : choice != "0";
  if (!is_wanted_) return;
  const std::string text =
      fmt::format("sennit: iteration {}, residual {:.2e}, {:.0f} s", iteration, residual,
                  std::chrono::duration<double>(now - start_).count());
  std::fputs((on_terminal ? erase_line + text : text + "\n").c_str(), stderr);
  needs_erasing_ = on_terminal;
  next_ = now + (on_terminal ? std::chrono::milliseconds(200) : patience);
}

}  // namespace sennit::solving

// Letting a function that allocates be captured in a CUDA graph.
#pragma once

#include <utility>

namespace sennit::gpu {

/// While a scope is open, the thread promises that nothing it allocates outlives the current call.
/// So the memory may belong to a CUDA graph that is being captured.
class ScratchScope {
 public:
  explicit ScratchScope(bool opens = true) : before_(std::exchange(state(), opens)) {}
  ~ScratchScope() { state() = before_; }
  ScratchScope(const ScratchScope&) = delete;
  ScratchScope& operator=(const ScratchScope&) = delete;

  static bool is_open() { return state(); }

 private:
  static bool& state() {
    thread_local bool is_open = false;
    return is_open;
  }

  bool before_;
};

}  // namespace sennit::gpu

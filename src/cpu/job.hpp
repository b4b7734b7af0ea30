// A batch of tasks, and how the pool's threads share them out.
#pragma once

#include <atomic>
#include <exception>
#include <limits>
#include <mutex>
#include <span>

#include "core/function_ref.hpp"
#include "cpu/host.hpp"

namespace sennit::cpu {

/// The tasks are cut into shares of consecutive ones. Thread i starts on share i and then helps
/// with the others. So from one call to the next it meets the same part of an array, which is in
/// its cache, or in the NUMA node where it first touched it.
class Job {
 public:
  struct alignas(cache_line) Share {
    std::atomic<i64> next;
    i64 end;
  };

  Job(i64 count, std::span<Share> shares, FunctionRef<void(i64)> task);

  void work(int thread);
  /// Rethrows the exception of the lowest-numbered task that threw, if any did.
  void rethrow_failure() const;

  /// Whether this thread is running a task. The pool is then busy, so nested loops run serially.
  static bool is_in_task();

 private:
  void run(i64 index);

  std::span<Share> shares_;
  FunctionRef<void(i64)> task_;
  std::mutex failing_;
  std::exception_ptr failure_;
  std::atomic<i64> failed_index_ = std::numeric_limits<i64>::max();
};

}  // namespace sennit::cpu

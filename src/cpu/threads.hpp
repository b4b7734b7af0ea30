// The thread pool. It is our own because OpenMP hangs in a forked child.
#pragma once

#include "core/function_ref.hpp"
#include "core/layout.hpp"

namespace sennit::cpu {

/// Returns SENNIT_THREADS, else as many as the affinity mask and the control groups' quotas allow.
int thread_count();
/// Uses at most `count` threads from now on, to leave cores for other processes. It does nothing if
/// SENNIT_THREADS is set.
void limit_threads(int count);
/// Replaces the pool, for tests. Call it while no work is running.
void set_thread_count(int count);

/// Runs `task(0)` to `task(count - 1)`, starting them in order, on this thread and the pool's, with
/// ExactFloats in force. While another call has the pool, this thread runs them all. Rethrows the
/// exception of the lowest task that threw one.
void parallel_for(i64 count, FunctionRef<void(i64)> task);

/// Cuts `count` items, of `bytes` in all, into ranges that are worth a thread and runs them. Each
/// thread starts on the same part of them every time.
void parallel_ranges(i64 count, i64 bytes, FunctionRef<void(Range)> task);

/// Like `parallel_ranges`, but calls `task` for each item.
template <class Item, class Task>
void parallel_each(std::span<Item> items, i64 bytes, const Task& task) {
  parallel_ranges(std::ssize(items), bytes, [&](Range range) {
    for (Item& item : items.subspan(range.begin, range.size())) task(item);
  });
}

}  // namespace sennit::cpu

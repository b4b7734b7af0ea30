#include "cpu/job.hpp"

#include <utility>

namespace sennit::cpu {
namespace {

thread_local bool runs_a_task = false;

}  // namespace

Job::Job(i64 count, std::span<Share> shares, FunctionRef<void(i64)> task)
    : shares_(shares), task_(task) {
  for (i64 i = 0; i < std::ssize(shares); ++i) {
    shares[i].next.store(count * i / std::ssize(shares), std::memory_order_relaxed);
    shares[i].end = count * (i + 1) / std::ssize(shares);
  }
}

void Job::work(int thread) {
  const ExactFloats exact;
  const bool was_in_task = std::exchange(runs_a_task, true);
  for (std::size_t turn = 0; turn < shares_.size(); ++turn) {
    Share& share = shares_[(thread + turn) % shares_.size()];
    // Reading before incrementing keeps a finished share's cache line from moving between cores.
    while (share.next < std::min<i64>(share.end, failed_index_)) {
      if (const i64 index = share.next++; index < share.end) run(index);
    }
  }
  runs_a_task = was_in_task;
}

void Job::run(i64 index) {
  try {
    task_(index);
  } catch (...) {
    const std::scoped_lock lock(failing_);
    if (index > failed_index_) return;
    failure_ = std::current_exception();
    failed_index_ = index;
  }
}

void Job::rethrow_failure() const {
  if (failure_) std::rethrow_exception(failure_);
}

bool Job::is_in_task() { return runs_a_task; }

}  // namespace sennit::cpu

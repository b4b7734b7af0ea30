#include "cpu/threads.hpp"

#include <hwy/cache_control.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>

#include "core/fail.hpp"
#include "core/settings.hpp"
#include "cpu/allowance.hpp"
#include "cpu/host.hpp"

namespace sennit::cpu {
namespace {

constexpr int max_threads = 1024;

int default_thread_count() {
  if (const std::string text = setting("SENNIT_THREADS"); !text.empty()) {
    int count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    if (error != std::errc() || *end != '\0' || count < 1 || count > max_threads) {
      fail("SENNIT_THREADS must be a number from 1 to {}, not '{}'", max_threads, text);
    }
    return count;
  }
  const cpu_set_t allowed = allowed_cores();
  const i64 quota = std::min<i64>(group_limits().cores.value_or(max_threads), max_threads);
  return std::clamp(CPU_COUNT(&allowed), 1, static_cast<int>(quota));
}

/// Whether this thread is running a task. The pool is then busy, so what it starts stays with it.
thread_local bool is_in_task = false;

class Job {
 public:
  Job(i64 count, FunctionRef<void(i64)> task) : count_(count), task_(task) {}

  void work() {
    const ExactFloats exact;
    const bool was_in_task = std::exchange(is_in_task, true);
    for (i64 index = next_++; index < count_; index = next_++) {
      try {
        task_(index);
      } catch (...) {
        const std::scoped_lock lock(failing_);
        if (!failure_ || index < failed_index_) {
          failure_ = std::current_exception();
          failed_index_ = index;
        }
        next_ = count_;
      }
    }
    is_in_task = was_in_task;
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  i64 count_;
  FunctionRef<void(i64)> task_;
  std::atomic<i64> next_ = 0;
  std::mutex failing_;
  std::exception_ptr failure_;
  i64 failed_index_ = 0;
};

/// Spins briefly, since waking a thread takes longer than most small jobs. Returns `done()`.
bool spin_until(FunctionRef<bool()> done) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(500);
  do {
    for (int i = 0; i < 32; ++i) {
      if (done()) return true;
      hwy::Pause();
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return done();
}

class Pool {
 public:
  explicit Pool(int threads) : threads_(threads) {}

  ~Pool() {
    stopping_ = true;
    announce();
    for (std::thread& worker : workers_) worker.join();
  }

  int threads() const { return threads_; }

  void run(Job& job) {
    if (threads_ == 1 || taken_.exchange(true)) return job.work();
    if (workers_.empty()) start_workers();
    job_ = &job;
    announce();
    job.work();
    // A worker that comes later finds no job, so a sleeping one delays nothing.
    job_ = nullptr;
    while (!spin_until([&] { return inside_ == 0; })) std::this_thread::yield();
    taken_ = false;
  }

 private:
  void start_workers() {
    // Signals are for the program's own threads.
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &previous);
    // A thread inherits its parent's cores, of which OpenMP may have left only one.
    const cpu_set_t cores = allowed_cores();
    try {
      while (std::ssize(workers_) < threads_ - 1) {
        std::thread& worker = workers_.emplace_back([this] { serve(); });
        ::pthread_setaffinity_np(worker.native_handle(), sizeof(cores), &cores);
      }
    } catch (const std::system_error& error) {
      log("running on {} threads: {}", workers_.size() + 1, error.what());
    }
    ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }

  void announce() {
    ++generation_;
    if (sleeping_ == 0) return;
    const std::scoped_lock lock(mutex_);
    wake_.notify_all();
  }

  void serve() {
    for (u64 seen = 0; !stopping_;) {
      const auto announced = [&] { return generation_ != seen || stopping_; };
      if (!spin_until(announced)) {
        std::unique_lock lock(mutex_);
        ++sleeping_;
        wake_.wait(lock, announced);
        --sleeping_;
      }
      seen = generation_;
      ++inside_;
      if (Job* job = job_) job->work();
      --inside_;
    }
  }

  int threads_;
  std::vector<std::thread> workers_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<bool> taken_ = false;
  std::atomic<bool> stopping_ = false;
  std::atomic<int> sleeping_ = 0;
  alignas(cache_line) std::atomic<u64> generation_ = 0;
  std::atomic<Job*> job_ = nullptr;
  alignas(cache_line) std::atomic<int> inside_ = 0;
};

std::atomic<Pool*> current_pool = nullptr;

// A forked child has none of the workers. It abandons their pool and starts its own.
[[maybe_unused]] const int fork_handler =
    ::pthread_atfork(nullptr, nullptr, [] { current_pool = nullptr; });

Pool& pool() {
  Pool* existing = current_pool;
  if (existing != nullptr) return *existing;
  auto fresh = std::make_unique<Pool>(default_thread_count());
  return current_pool.compare_exchange_strong(existing, fresh.get()) ? *fresh.release() : *existing;
}

}  // namespace

int thread_count() { return pool().threads(); }

void set_thread_count(int count) { delete current_pool.exchange(new Pool(count)); }

void parallel_for(i64 count, FunctionRef<void(i64)> task) {
  if (count == 1) {
    const ExactFloats exact;
    return task(0);
  }
  Job job(count, task);
  pool().run(job);
  job.rethrow_failure();
}

void parallel_ranges(i64 count, i64 bytes, FunctionRef<void(Range)> task) {
  if (count == 0) return;
  // Several tasks to a thread even out a core that is shared or slow to wake.
  constexpr i64 tasks_per_thread = 4;
  if (count == 1 || bytes < 2 * limits().task_bytes || is_in_task) {
    const ExactFloats exact;
    return task({0, count});
  }
  const i64 worthwhile = std::min(count, bytes / limits().task_bytes);
  const i64 threads = thread_count();
  const i64 tasks = threads == 1 ? 1 : std::min(worthwhile, tasks_per_thread * threads);
  const i64 even_tasks = tasks > threads ? round_down(tasks, threads) : tasks;
  const auto boundary = [&](i64 i) {
    return count / even_tasks * i + std::min(i, count % even_tasks);
  };
  parallel_for(even_tasks, [&](i64 i) { task({boundary(i), boundary(i + 1)}); });
}

}  // namespace sennit::cpu

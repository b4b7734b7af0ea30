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
#include "cpu/job.hpp"

namespace sennit::cpu {
namespace {

constexpr int max_threads = 1024;
std::atomic<int> thread_limit = max_threads;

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

using Clock = std::chrono::steady_clock;
constexpr std::chrono::microseconds spin_time(500);

/// Spins briefly, since waking a thread takes longer than most small jobs. Returns `done()`.
bool spin_until(FunctionRef<bool()> done) {
  const auto deadline = Clock::now() + spin_time;
  do {
    for (int i = 0; i < 32; ++i) {
      if (done()) return true;
      hwy::Pause();
    }
  } while (Clock::now() < deadline);
  return done();
}

/// Moves this thread off `core`, if it is there. Linux tends to wake a thread on its waker's core,
/// and takes milliseconds to separate two threads that spin.
void leave_core(int core) {
  cpu_set_t allowed;
  if (core < 0 || ::sched_getcpu() != core ||
      ::sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
    return;
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (CPU_COUNT(&others) > 0 && ::sched_setaffinity(0, sizeof(others), &others) == 0)
    ::sched_setaffinity(0, sizeof(allowed), &allowed);
}

class Pool {
 public:
  explicit Pool(int threads) : threads_(threads), shares_(threads) {}

  ~Pool() {
    stopping_ = true;
    announce(0);
    for (std::thread& worker : workers_) worker.join();
  }

  int threads() const { return std::min<int>(threads_, thread_limit); }

  /// Runs the tasks on up to `threads` threads, cut into `shares` shares (see Job). With one share,
  /// they start in order. A brief job runs on the caller alone if the workers are asleep.
  void run(i64 count, int threads, int shares, bool is_brief, FunctionRef<void(i64)> task) {
    if (threads == 1 || is_busy_.exchange(true)) return run_alone(count, task);
    const std::unique_ptr<Pool, decltype([](Pool* pool) { pool->is_busy_ = false; })> held(this);
    if (is_brief && is_idle()) {
      run_alone(count, task);
      last_alone_ = Clock::now();
      return;
    }
    if (workers_.empty()) start_workers();
    Job job(count, std::span(shares_).first(shares), task);
    job_ = &job;
    callers_core_ = ::sched_getcpu();
    announce(threads);
    job.work(0);
    // A worker that wakes after this finds no job, so the caller never waits for a sleeping one.
    job_ = nullptr;
    while (!spin_until([&] { return workers_in_job_ == 0; })) std::this_thread::yield();
    job.rethrow_failure();
  }

 private:
  /// `announcement_` tells the workers of each new job. It is the job's number times this, plus the
  /// number of threads that the job can use.
  static constexpr u64 announcement_step = 2 * max_threads;

  static void run_alone(i64 count, FunctionRef<void(i64)> task) {
    Job::Share all;
    Job job(count, {&all, 1}, task);
    job.work(0);
    job.rethrow_failure();
  }

  /// Whether the workers sleep, and jobs come too seldom to keep them awake.
  bool is_idle() const {
    return sleeping_ == std::ssize(workers_) && Clock::now() - last_alone_ > spin_time;
  }

  void start_workers() {
    // A thread inherits its parent's cores, of which OpenMP may have left only one.
    const std::vector<cpu_set_t> cores =
        cores_for_threads(threads(), allowed_cores(), ::sched_getcpu());
    // The workers inherit a mask that blocks every signal, so signals go to the program's threads.
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &previous);
    try {
      for (int thread = 1; thread < threads(); ++thread) {
        std::thread& worker = workers_.emplace_back([this, thread] { serve(thread); });
        ::pthread_setaffinity_np(worker.native_handle(), sizeof(cpu_set_t), &cores[thread]);
      }
    } catch (const std::system_error& error) {
      log("running on {} threads: {}", workers_.size() + 1, error.what());
    }
    ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }

  void announce(int threads) {
    announcement_ = (announcement_ / announcement_step + 1) * announcement_step + threads;
    if (sleeping_ == 0) return;
    // The first worker to wake wakes the others. Doing that here would take as long as a small job.
    const std::scoped_lock lock(mutex_);
    wake_.notify_one();
  }

  void serve(int thread) {
    for (u64 seen = 0; !stopping_;) {
      const auto announced = [&] { return announcement_ != seen || stopping_; };
      if (thread >= threads() || !spin_until(announced)) {
        std::unique_lock lock(mutex_);
        ++sleeping_;
        wake_.wait(lock, announced);
        if (--sleeping_ > 0) wake_.notify_all();
      }
      seen = announcement_;
      if (thread >= static_cast<int>(seen % announcement_step)) continue;
      leave_core(callers_core_);
      ++workers_in_job_;
      if (Job* job = job_) job->work(thread);
      --workers_in_job_;
    }
  }

  int threads_;
  std::vector<Job::Share> shares_;
  std::vector<std::thread> workers_;
  Clock::time_point last_alone_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<bool> is_busy_ = false;
  std::atomic<int> sleeping_ = 0;
  alignas(cache_line) std::atomic<u64> announcement_ = 0;
  std::atomic<bool> stopping_ = false;
  std::atomic<Job*> job_ = nullptr;
  std::atomic<int> callers_core_ = -1;
  alignas(cache_line) std::atomic<int> workers_in_job_ = 0;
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

void limit_threads(int count) {
  if (setting("SENNIT_THREADS").empty()) thread_limit = std::max(count, 1);
}

void set_thread_count(int count) { delete current_pool.exchange(new Pool(count)); }

void parallel_for(i64 count, FunctionRef<void(i64)> task) {
  if (count == 1) {
    const ExactFloats exact;
    return task(0);
  }
  if (count > 0)
    pool().run(count, static_cast<int>(std::min<i64>(count, thread_count())), 1, false, task);
}

void parallel_ranges(i64 count, i64 bytes, FunctionRef<void(Range)> task) {
  if (count == 0) return;
  // Several tasks for each thread balance the load if a core is shared or slow to wake.
  constexpr i64 tasks_per_thread = 4;
  if (count == 1 || bytes < 2 * limits().task_bytes || Job::is_in_task()) {
    const ExactFloats exact;
    return task({0, count});
  }
  const i64 worthwhile = std::min(count, bytes / limits().task_bytes);
  const i64 threads = std::min<i64>(thread_count(), worthwhile);
  const i64 tasks =
      threads == 1 ? 1 : round_down(std::min(worthwhile, tasks_per_thread * threads), threads);
  const auto boundary = [&](i64 i) { return count / tasks * i + std::min(i, count % tasks); };
  // Waking a thread takes its caller some microseconds, and the thread itself tens of them.
  const bool is_brief = bytes < 16 * limits().task_bytes;
  pool().run(tasks, static_cast<int>(threads), static_cast<int>(threads), is_brief, [&](i64 i) {
    task({boundary(i), boundary(i + 1)});
  });
}

}  // namespace sennit::cpu

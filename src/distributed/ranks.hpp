// The ranks of a communicator: messages between them, and calls that succeed or fail on them all.
//
// No rank ever blocks inside MPI. A rank that fails sends an alarm to a few others, which pass it
// on from whatever wait they are in. Each call ends with the ranks agreeing on its outcome, and
// after a failure they receive and discard the messages that are still on their way.
#pragma once

#include <chrono>
#include <mutex>
#include <vector>

#include "core/function_ref.hpp"
#include "core/storage.hpp"
#include "distributed/failure.hpp"
#include "distributed/mpi.hpp"

namespace sennit::distributed {

/// If this hook is set, a rank calls it every 50 ms while it sends or waits. The Python module sets
/// it to a function that throws after Ctrl-C.
inline void (*check_for_interrupt)() = nullptr;

class Ranks {
 public:
  explicit Ranks(mpi::Handle callers);
  ~Ranks() { mpi::release(handle_); }
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;

  int rank() const { return rank_; }
  int size() const { return size_; }

  using Describe = FunctionRef<Failure(const std::exception_ptr&)>;
  /// Runs one call, and throws on every rank if it throws on any. Calls may nest. The methods below
  /// may only be used inside such a call.
  void together(FunctionRef<void()> work, Describe describe = &Failure::of);

  /// These two start the transfer of a contiguous array on the CPU, which must own its memory.
  /// Messages between two ranks arrive in order. No message is sent for an empty array.
  void send(int peer, const Array& array) { start(Channel::data, peer, array, false); }
  void receive(int peer, const Array& array) { start(Channel::data, peer, array, true); }
  /// Waits for all the transfers that have been started.
  void wait() { wait(Channel::data); }

  /// A fold combines two arrays into the first. The second comes from higher ranks.
  using Fold = FunctionRef<void(const Array&, const Array&)>;
  /// Folds each rank's `values` in a fixed tree, in the order of the ranks, and returns the result.
  /// `values` must be fit for `send`, and is overwritten.
  Array reduce(Array values, Fold fold) { return reduce(Channel::data, std::move(values), fold); }
  /// Gives every rank the text of the rank `root`.
  std::string broadcast(int root, std::string_view text) {
    return broadcast(Channel::data, root, text);
  }

  /// Counts the calls of `reduce`, for tests and benchmarks.
  i64 reductions() const { return reductions_; }

 private:
  /// Each channel is an MPI tag. A failure interrupts waits on `data`, but never those on
  /// `outcome`, where the ranks agree on how a call ended.
  enum class Channel : u8 { data, alarm, outcome };

  struct Transfer {
    mpi::Handle request;
    /// Keeps the memory alive, even if the call that started the transfer has failed.
    Array array;
    Channel channel;
    bool is_receive;
  };

  void start(Channel channel, int peer, const Array& array, bool is_receive);
  void wait(Channel channel);
  Array reduce(Channel channel, Array values, Fold fold);
  std::string broadcast(Channel channel, int root, std::string_view text);

  void check_call_goes_on();
  bool hears_alarm() const;
  void raise_alarm();
  void end_call(const std::exception_ptr& failure, Describe describe);
  void discard_messages();

  mpi::Handle handle_;
  int rank_;
  int size_;
  std::vector<Transfer> transfers_;
  /// This counts the messages sent less those received, on the data and alarm channels. Its sum
  /// over the ranks is 0 once every message has a receiver.
  i64 balance_ = 0;
  i64 reductions_ = 0;

  std::recursive_mutex calling_;
  int depth_ = 0;
  bool has_raised_alarm_ = false;
  /// Whether this rank left the call because of another's alarm.
  bool was_called_off_ = false;
  /// The first exception from a nested call. Even if it is caught, the ranks are out of step.
  std::exception_ptr nested_failure_;
  std::chrono::steady_clock::time_point last_interrupt_check_;
};

/// The ranks that a matrix or a solve is shared out among. Null stands for this process alone.
using RanksPtr = std::shared_ptr<Ranks>;

/// Calls `ranks->together(work)`, and returns the work's result. With no ranks it just calls
/// `work`.
template <class Work>
auto together(const RanksPtr& ranks, const Work& work) {
  if (!ranks) return work();
  if constexpr (std::is_void_v<decltype(work())>) {
    ranks->together(work);
  } else {
    std::optional<decltype(work())> result;
    ranks->together([&] { result.emplace(work()); });
    return std::move(*result);
  }
}

}  // namespace sennit::distributed

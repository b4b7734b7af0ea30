#include "distributed/ranks.hpp"

#include <algorithm>
#include <bit>
#include <thread>

#include "core/fail.hpp"
#include "sennit/creation.hpp"

namespace sennit::distributed {
namespace {

/// After this many calls of MPI_Test, a wait looks for alarms and lets other processes run.
constexpr int tests_between_pauses = 64;
constexpr std::chrono::milliseconds interrupt_period(50);

Array on_host(i64 number) { return asarray({number}); }

void keep_least(const Array& first, const Array& second) {
  *first.data<i64>() = std::min(*first.data<i64>(), *second.data<i64>());
}
void add_up(const Array& first, const Array& second) { *first.data<i64>() += *second.data<i64>(); }

}  // namespace

Ranks::Ranks(mpi::Handle callers)
    : handle_(mpi::duplicate(callers)),
      rank_(mpi::rank_in(handle_)),
      size_(mpi::size_of(handle_)) {}

void Ranks::together(FunctionRef<void()> work, Describe describe) {
  const std::scoped_lock lock(calling_);
  if (depth_ == 0) mpi::check_running();
  std::exception_ptr failure;
  ++depth_;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  if (--depth_ == 0) return end_call(failure ? failure : nested_failure_, describe);
  if (!failure) return;
  if (!nested_failure_) nested_failure_ = failure;
  std::rethrow_exception(failure);
}

void Ranks::end_call(const std::exception_ptr& given, Describe describe) {
  const bool was_called_off = std::exchange(was_called_off_, false);
  const std::exception_ptr failure = was_called_off ? nullptr : given;
  nested_failure_ = nullptr;
  if (failure) raise_alarm();
  const i64 first =
      *reduce(Channel::outcome, on_host(failure ? rank_ : size_), &keep_least).data<i64>();
  if (first == size_) return;
  const std::string packed = broadcast(Channel::outcome, static_cast<int>(first),
                                       first == rank_ ? describe(failure).packed() : "");
  discard_messages();
  has_raised_alarm_ = false;
  if (failure) std::rethrow_exception(failure);
  Failure::unpacked(packed).raise(static_cast<int>(first));
}

// Cancels this rank's receives, and drains the messages that a failed call left on their way. The
// transfers that remain are moved to the outcome's channel, so that its waits finish them.
void Ranks::discard_messages() {
  // A rank sends nothing after its alarm, so the sum below counts every message.
  raise_alarm();
  for (Transfer& transfer : transfers_) {
    if (!transfer.is_receive) continue;
    mpi::cancel(transfer.request);
    mpi::Progress progress = mpi::Progress::pending;
    while ((progress = mpi::test(transfer.request, true)) == mpi::Progress::pending)
      std::this_thread::yield();
    balance_ += progress == mpi::Progress::cancelled ? 1 : 0;
  }
  std::erase_if(transfers_, [](const Transfer& transfer) { return transfer.is_receive; });
  do {
    for (int peer = 0; peer < size_; ++peer) {
      for (const Channel channel : {Channel::data, Channel::alarm}) {
        while (const auto bytes = mpi::probe(handle_, peer, static_cast<int>(channel))) {
          start(channel, peer, empty({*bytes}, DType::uint8, Device()), true);
          transfers_.back().channel = Channel::outcome;
        }
      }
    }
  } while (*reduce(Channel::outcome, on_host(balance_), &add_up).data<i64>() != 0);
  for (Transfer& transfer : transfers_) transfer.channel = Channel::outcome;
  wait(Channel::outcome);
}

bool Ranks::hears_alarm() const {
  for (int step = 1; step < size_; step *= 2) {
    if (mpi::probe(handle_, (rank_ + size_ - step) % size_, static_cast<int>(Channel::alarm)))
      return true;
  }
  return false;
}

void Ranks::raise_alarm() {
  if (std::exchange(has_raised_alarm_, true)) return;
  for (int step = 1; step < size_; step *= 2)
    start(Channel::alarm, (rank_ + step) % size_, on_host(0), false);
}

void Ranks::check_call_goes_on() {
  if (was_called_off_ || nested_failure_)
    fail<Error>("the call has already failed on one of the ranks");
  const auto now = std::chrono::steady_clock::now();
  if (check_for_interrupt == nullptr || now - last_interrupt_check_ < interrupt_period) return;
  last_interrupt_check_ = now;
  check_for_interrupt();
}

void Ranks::start(Channel channel, int peer, const Array& array, bool is_receive) {
  if (channel == Channel::data && depth_ > 0) check_call_goes_on();
  const int tag = static_cast<int>(channel);
  for (i64 first = 0; first < array.nbytes(); first += mpi::longest_message) {
    const std::span bytes(bytes_of(array) + first,
                          std::min(array.nbytes() - first, mpi::longest_message));
    transfers_.reserve(std::bit_ceil(transfers_.size() + 1));
    transfers_.push_back({is_receive ? mpi::start_receive(handle_, peer, tag, bytes)
                                     : mpi::start_send(handle_, peer, tag, bytes),
                          array, channel, is_receive});
    if (channel != Channel::outcome) balance_ += is_receive ? -1 : 1;
  }
}

void Ranks::wait(Channel channel) {
  for (int tests = 1;; ++tests) {
    const auto oldest = std::ranges::find(transfers_, channel, &Transfer::channel);
    if (oldest == transfers_.end()) return;
    if (mpi::test(oldest->request) == mpi::Progress::finished) transfers_.erase(oldest);
    if (tests < tests_between_pauses) continue;
    tests = 0;
    const bool is_alarmed = has_raised_alarm_ || hears_alarm();
    if (is_alarmed) raise_alarm();
    if (channel == Channel::data) {
      was_called_off_ = is_alarmed;
      check_call_goes_on();
    }
    std::this_thread::yield();
  }
}

// This is an all-reduce by recursive doubling, which needs a power of two of ranks. Each surplus
// rank hands its values to a neighbour first, and gets the result back at the end.
Array Ranks::reduce(Channel channel, Array values, Fold fold) {
  reductions_ += channel == Channel::data ? 1 : 0;
  const int active = static_cast<int>(std::bit_floor(static_cast<u32>(size_)));
  const int paired = 2 * (size_ - active);
  const auto transfer = [&](int peer, const Array& array, bool is_receive) {
    start(channel, peer, array, is_receive);
    wait(channel);
  };
  if (rank_ < paired && rank_ % 2 == 1) {
    transfer(rank_ - 1, values, false);
    transfer(rank_ - 1, values, true);
    return values;
  }
  Array other = empty_like(values);
  if (rank_ < paired) {
    transfer(rank_ + 1, other, true);
    fold(values, other);
  }
  const int place = rank_ < paired ? rank_ / 2 : rank_ - paired / 2;
  for (int bit = 1; bit < active; bit *= 2) {
    const int peer = 2 * (place ^ bit) < paired ? 2 * (place ^ bit) : (place ^ bit) + paired / 2;
    start(channel, peer, other, true);
    transfer(peer, values, false);
    if (peer < rank_) std::swap(values, other);
    fold(values, other);
  }
  if (rank_ < paired) transfer(rank_ + 1, values, false);
  return values;
}

// Broadcasts are rare and short, so this is just a reduction in which every rank but the root
// contributes zeros.
std::string Ranks::broadcast(Channel channel, int root, std::string_view text) {
  const i64 length =
      *reduce(channel, on_host(rank_ == root ? std::ssize(text) : 0), &add_up).data<i64>();
  Array bytes = zeros({length}, DType::uint8, Device());
  if (rank_ == root) std::ranges::copy(text, bytes.data<u8>());
  bytes = reduce(channel, bytes, [&](const Array& first, const Array& second) {
    for (i64 i = 0; i < length; ++i) first.data<u8>()[i] |= second.data<u8>()[i];
  });
  return {bytes.data<u8>(), bytes.data<u8>() + length};
}

}  // namespace sennit::distributed

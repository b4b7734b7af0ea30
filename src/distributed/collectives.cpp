#include "distributed/collectives.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "copy/execute.hpp"
#include "copy/transfer.hpp"
#include "core/fail.hpp"
#include "core/key_hash.hpp"
#include "sennit/creation.hpp"

namespace sennit::distributed {
namespace {

template <class T, class Combine>
std::vector<T> folded(const RanksPtr& ranks, std::vector<T> values, const Combine& combine) {
  if (!ranks) return values;
  const Array result = ranks->reduce(asarray(values), [&](const Array& first, const Array& second) {
    T* const out = first.data<T>();
    std::transform(out, out + values.size(), second.data<T>(), out, combine);
  });
  std::copy_n(result.data<T>(), values.size(), values.begin());
  return values;
}

/// The lowest rank on which a condition holds, or the number of ranks.
int first_rank_with(const RanksPtr& ranks, bool holds) {
  return -static_cast<int>(greatest(ranks, holds ? -ranks->rank() : -ranks->size()));
}

Array on_host_like(const Array& x) { return empty(x.shape(), x.dtype(), Device()); }

bool can_be_sent(const Array& x) { return on_cpu(x) && x.is_contiguous(); }

}  // namespace

Shares Shares::even(i64 total, int ranks) {
  Shares shares;
  for (int rank = 0; rank < ranks; ++rank)
    shares.starts.push_back(total / ranks * rank + std::min<i64>(rank, total % ranks));
  shares.starts.push_back(total);
  return shares;
}

Shares shares_of(const RanksPtr& ranks, i64 count) {
  std::vector<i64> starts(ranks ? ranks->size() + 1 : 2);
  starts[rank_in(ranks) + 1] = count;
  starts = totals(ranks, std::move(starts));
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return {starts};
}

std::vector<i64> totals(const RanksPtr& ranks, std::vector<i64> counts) {
  return folded(ranks, std::move(counts), std::plus());
}

std::vector<double> maxima(const RanksPtr& ranks, std::vector<double> numbers) {
  return folded(ranks, std::move(numbers),
                [](double a, double b) { return a > b || std::isnan(a) ? a : b; });
}

void complete(const RanksPtr& ranks, std::span<const Array> parts, expr::Op fold) {
  if (!ranks || parts.empty()) return;
  const auto numbers_in = [](const Array& part) {
    return part.size() * (is_complex(part.dtype()) ? 2 : 1);
  };
  i64 count = 0;
  for (const Array& part : parts) count += numbers_in(part);
  std::vector<double> numbers(count);
  const auto for_each_part = [&](const auto& visit) {
    double* next = numbers.data();
    for (const Array& part : parts) {
      visit(part, wrap(next, part.shape(),
                       is_complex(part.dtype()) ? DType::complex128 : DType::float64));
      next += numbers_in(part);
    }
  };
  for_each_part([](const Array& part, const Array& packed) { copy(part, packed); });
  numbers = fold == expr::Op::add ? folded(ranks, numbers, std::plus()) : maxima(ranks, numbers);
  for_each_part([](const Array& part, const Array& packed) { copy(packed, part); });
}

std::optional<std::string> first_text(const RanksPtr& ranks,
                                      const std::optional<std::string>& text) {
  if (!ranks) return text;
  const int first = first_rank_with(ranks, text.has_value());
  if (first == ranks->size()) return std::nullopt;
  return ranks->broadcast(first, text.value_or(""));
}

bool is_same_on_all(const RanksPtr& ranks, std::string_view text) {
  // The hashes are equal if each bit is either set in all of them or clear in all of them.
  const u64 hash = KeyHash()(text);
  const std::vector<u64> common = folded(ranks, std::vector{hash, ~hash}, std::bit_and());
  return common[0] == ~common[1];
}

void check_same(const RanksPtr& ranks, std::string_view operation, std::string_view description) {
  if (!ranks) return;
  const std::string own = fmt::format("{} with {}", operation, description);
  if (is_same_on_all(ranks, own)) return;
  const std::string first = ranks->broadcast(0, own);
  const int other = first_rank_with(ranks, own != first);
  fail("{}: the ranks disagree; rank 0 calls {}, but rank {} calls {}", operation, first, other,
       ranks->broadcast(other, own));
}

// This is Bruck's all-gather. A rank holds a run of parts that starts with its own and may wrap
// round, and each round doubles that run.
void share_parts(const RanksPtr& ranks, const Array& whole, const Shares& shares) {
  if (!ranks) return;
  const int size = ranks->size();
  const int rank = ranks->rank();
  const Array on_host = can_be_sent(whole) ? whole : on_host_like(whole);
  if (!can_be_sent(whole))
    copy(whole[slice_of(shares.of(rank))], on_host[slice_of(shares.of(rank))]);
  const auto pieces = [&](int first, int count) {
    const int wrapped = std::max(first + count - size, 0);
    return std::array{on_host[Slice{shares.starts[first], shares.starts[first + count - wrapped]}],
                      on_host[Slice{0, shares.starts[wrapped]}]};
  };
  for (int held = 1; held < size; held *= 2) {
    const int count = std::min(held, size - held);
    const int above = (rank + held) % size;
    for (const Array& piece : pieces(above, count)) ranks->receive(above, piece);
    for (const Array& piece : pieces(rank, count)) ranks->send((rank + size - held) % size, piece);
    ranks->wait();
  }
  if (!can_be_sent(whole)) copy(on_host, whole);
}

Array joined_parts(const RanksPtr& ranks, const Array& part) {
  if (!ranks) return part;
  const Shares shares = shares_of(ranks, part.shape(0));
  Dims shape = part.shape();
  shape[0] = shares.total();
  Array whole = empty(shape, part.dtype(), part.device());
  copy(part, whole[slice_of(shares.of(ranks->rank()))]);
  share_parts(ranks, whole, shares);
  return whole;
}

// Each notice travels by the powers of two that add up to its distance, so that no rank has to hear
// from all the others.
std::vector<Parcel> announce(Ranks& ranks, std::span<const Parcel> outgoing) {
  struct Notice {
    i64 sender;
    i64 receiver;
    i64 rows;
  };
  constexpr i64 words = sizeof(Notice) / sizeof(i64);
  const int size = ranks.size();
  const int rank = ranks.rank();
  std::vector<Notice> held;
  for (const Parcel& parcel : outgoing) held.push_back({rank, parcel.peer, parcel.rows.size()});
  for (int step = 1; step < size; step *= 2) {
    const auto leaving = std::ranges::partition(held, [&](const Notice& notice) {
      return ((notice.receiver + size - rank) % size & step) == 0;
    });
    const auto pass_on = [&](const Array& sent, const Dims& expected) {
      Array received = empty(expected, DType::int64, Device());
      ranks.receive((rank + size - step) % size, received);
      ranks.send((rank + step) % size, sent);
      ranks.wait();
      return received;
    };
    const Array sent = empty({std::ssize(leaving), words}, DType::int64, Device());
    std::ranges::copy(leaving, reinterpret_cast<Notice*>(bytes_of(sent)));
    held.erase(leaving.begin(), leaving.end());
    const auto count = pass_on(asarray({sent.shape(0)}), {1}).item<i64>();
    const Array arrived = pass_on(sent, {count, words});
    std::copy_n(reinterpret_cast<const Notice*>(bytes_of(arrived)), count,
                std::back_inserter(held));
  }
  std::ranges::sort(held, {}, &Notice::sender);
  std::vector<Parcel> incoming;
  for (const Notice& notice : held) {
    const i64 first = incoming.empty() ? 0 : incoming.back().rows.end;
    incoming.push_back({static_cast<int>(notice.sender), {first, first + notice.rows}});
  }
  return incoming;
}

Array exchange(Ranks& ranks, const Array& x, std::span<const Parcel> outgoing,
               std::span<const Parcel> incoming, FunctionRef<void()> meanwhile) {
  Dims shape = x.shape();
  shape[0] = incoming.empty() ? 0 : incoming.back().rows.end;
  const Array received = empty(shape, x.dtype(), Device());
  for (const Parcel& parcel : incoming) ranks.receive(parcel.peer, received[slice_of(parcel.rows)]);
  // On a GPU, `meanwhile` is queued behind the download, so that it runs while the host sends.
  const bool downloads = !on_cpu(x) && x.size() > 0;
  const Array sent = can_be_sent(x) ? x : on_host_like(x);
  if (downloads) {
    copying::download(copying::contiguous(x), sent, 1, meanwhile);
  } else if (!can_be_sent(x)) {
    copy(x, sent);
  }
  for (const Parcel& parcel : outgoing) ranks.send(parcel.peer, sent[slice_of(parcel.rows)]);
  if (!downloads) meanwhile();
  ranks.wait();
  return received.to(x.device());
}

}  // namespace sennit::distributed

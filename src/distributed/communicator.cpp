// The public communicator, and how the ranks on one host divide its cores, memory and GPUs.
#include <unistd.h>

#include <cstring>

#include "core/fail.hpp"
#include "core/key_hash.hpp"
#include "cpu/allowance.hpp"
#include "cpu/host.hpp"
#include "cpu/threads.hpp"
#include "distributed/access.hpp"
#include "runtime/devices.hpp"
#include "sennit/sennit.hpp"

namespace sennit::distributed {
namespace {

using detail::DistributedAccess;

/// A seat says where a rank runs: a hash of its host's name, and the cores that it may use.
struct Seat {
  u64 host;
  cpu_set_t cores;
};

Seat own_seat() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return {KeyHash()(name.data()), cpu::allowed_cores()};
}

/// A rank takes an even share of the cores that it has in common with others, and a GPU in turn.
/// A later communicator with no more ranks on this host changes nothing.
void share_host(const RanksPtr& ranks) {
  Seat own = own_seat();
  const Array bytes = joined_parts(ranks, wrap(&own, {i64{sizeof(Seat)}}, DType::uint8));
  int on_host = 0;
  int earlier = 0;
  int on_same_cores = 0;
  for (int rank = 0; rank < ranks->size(); ++rank) {
    Seat seat{};
    std::memcpy(&seat, bytes_of(bytes) + rank * sizeof(Seat), sizeof(Seat));
    if (seat.host != own.host) continue;
    ++on_host;
    earlier += rank < ranks->rank() ? 1 : 0;
    CPU_AND(&seat.cores, &seat.cores, &own.cores);
    on_same_cores += CPU_COUNT(&seat.cores) > 0 ? 1 : 0;
  }
  static std::atomic<int> most_on_host = 1;
  if (on_host <= most_on_host) return;
  most_on_host = on_host;
  const i64 share = CPU_COUNT(&own.cores) / on_same_cores;
  cpu::limit_threads(static_cast<int>(
      std::min(share, cpu::group_limits().cores.value_or(share * on_host) / on_host)));
  cpu::share_memory(on_host);
  take_gpu_in_turn(earlier);
}

std::string kind_of_array(const Array& x, const Dims& shape) {
  return fmt::format("{} of shape {}", to_string(x.dtype()), to_string(shape));
}

Array folded(const Communicator& communicator, std::string_view name, const Array& x, DType type,
             Expr (*fold)(const Expr&, const Expr&)) {
  const RanksPtr ranks = DistributedAccess::ranks(communicator);
  return together(ranks, [&] {
    check_same(ranks, name, kind_of_array(x, x.shape()));
    const DType wide = is_floating(type) ? sparse::working_type(type) : type;
    Array values = copy(x, empty(x.shape(), wide, Device()));
    if (ranks)
      values = ranks->reduce(values, [&](const Array& first, const Array& second) {
        copy(fold(first, second), first);
      });
    return copy(values, empty(x.shape(), type, x.device()));
  });
}

}  // namespace

std::shared_ptr<Ranks> Communicator::duplicate(std::uintptr_t handle) {
  auto ranks = std::make_shared<Ranks>(handle);
  ranks->together([&] { share_host(ranks); });
  return ranks;
}

Communicator::Communicator() : Communicator(duplicate(mpi::world())) {}
Communicator Communicator::from_fortran(int handle) {
  return Communicator(duplicate(mpi::from_fortran(handle)));
}

int Communicator::rank() const { return ranks_->rank(); }
int Communicator::size() const { return ranks_->size(); }

Array Communicator::sum(const Array& x) const {
  const DType wide = kind_of(x.dtype()) == Kind::unsigned_integer ? DType::uint64 : DType::int64;
  return folded(*this, "sum", x, is_floating(x.dtype()) ? x.dtype() : wide, add);
}

Array Communicator::max(const Array& x) const {
  return together(DistributedAccess::ranks(*this), [&] {
    if (is_complex(x.dtype())) fail<TypeError>("max: not defined for {}", to_string(x.dtype()));
    return folded(*this, "max", x, x.dtype(), maximum);
  });
}

Array Communicator::gather(const Array& x) const {
  const RanksPtr ranks = DistributedAccess::ranks(*this);
  return together(ranks, [&] {
    const Array part = x.ndim() == 0 ? x.reshape({1}) : x;
    Dims row = part.shape();
    row.erase(0);
    check_same(ranks, "gather", "rows of " + kind_of_array(x, row));
    return ranks ? joined_parts(ranks, part) : copy(part);
  });
}

}  // namespace sennit::distributed

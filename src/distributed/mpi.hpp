// The few MPI calls that Sennit needs, from a library that is opened at run time. It may have the
// binary interface of MPICH, of Open MPI or of MPI 5.
#pragma once

#include <optional>
#include <span>

#include "core/integers.hpp"

namespace sennit::distributed::mpi {

/// MPICH's handles are integers and the others' are pointers. A register carries either.
using Handle = std::uintptr_t;

/// The most bytes in one message, whose length MPI counts in an `int`.
inline constexpr i64 longest_message = GiB;

/// The number of ranks that the launcher of this process says that it started, or else 1.
int launched_ranks();
/// Tells whether the launcher started several ranks, and gave them a way to find each other.
bool was_launched_as_job();

void check_running();
/// Returns MPI_COMM_WORLD, after starting MPI if the program has not.
Handle world();
Handle from_fortran(int communicator);
/// Makes a communicator of the same ranks, whose errors are returned rather than fatal.
Handle duplicate(Handle communicator);
void release(Handle communicator) noexcept;
int rank_in(Handle communicator);
int size_of(Handle communicator);
/// Ends every rank of the job, if MPI is running.
void abort_job(int status);

Handle start_send(Handle communicator, int peer, int tag, std::span<const std::byte> bytes);
Handle start_receive(Handle communicator, int peer, int tag, std::span<std::byte> bytes);
void cancel(Handle& request);

enum class Progress : u8 { pending, finished, cancelled };
/// A request that is no longer pending must not be tested again.
Progress test(Handle& request, bool may_be_cancelled = false);
/// The length of a message from this peer that is waiting to be received, if there is one.
std::optional<i64> probe(Handle communicator, int peer, int tag);

}  // namespace sennit::distributed::mpi

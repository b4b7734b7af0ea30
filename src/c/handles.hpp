// What the C interface's handles hold, and how its functions turn exceptions into statuses.
#pragma once

#include <map>
#include <variant>

#include "core/fail.hpp"
#include "distributed/access.hpp"
#include "sennit/sennit.h"
#include "sennit/sennit.hpp"

// NOLINTBEGIN(readability-identifier-naming): the C header names these.
struct sennit_device {
  sennit::Device device;
  std::string name;
};

struct sennit_array {
  sennit::Array array;
};

struct sennit_comm {
  sennit::distributed::Communicator communicator;
};

struct sennit_matrix {
  std::variant<sennit::SparseMatrix, sennit::distributed::Matrix> matrix;
};

struct sennit_options {
  std::map<std::string, std::variant<std::string, double, sennit::Array>> values;
  sennit::SolveCallback callback;
};

struct sennit_solver {
  sennit::Solver solver;
  sennit::Device device;
  std::string description;
};
// NOLINTEND(readability-identifier-naming)

namespace sennit::c {

/// Keeps the message for `sennit_last_error`, and returns the status.
sennit_status fail_with(sennit_status status, const char* message) noexcept;
/// Runs the body of a C function, and turns any exception into a status.
sennit_status guarded(FunctionRef<void()> body) noexcept;

/// Dereferences a pointer, or throws an error with the argument's name if it is null.
template <class T>
T& required(T* pointer, std::string_view name) {
  if (pointer == nullptr) fail("the argument '{}' is null", name);
  return *pointer;
}

/// Gives the caller a new handle, or else null and an error. Every error, even a null `result`,
/// reaches all of `ranks`.
template <class Handle, class Make>
sennit_status create(const distributed::RanksPtr& ranks, Handle** result,
                     const Make& make) noexcept {
  if (result != nullptr) *result = nullptr;
  return guarded([&] {
    std::unique_ptr<Handle> made = distributed::together(ranks, [&] {
      required(result, "result");
      return std::make_unique<Handle>(Handle{make()});
    });
    *result = made.release();
  });
}

template <class Handle, class Make>
sennit_status create(Handle** result, const Make& make) noexcept {
  return create(distributed::RanksPtr(), result, make);
}

inline Device device_of(const sennit_device* device) {
  return device != nullptr ? device->device : Device();
}

/// These return the ranks that share a handle's calls, or null if the handle is null or is not
/// shared.
inline distributed::RanksPtr ranks_of(const sennit_comm* comm) {
  return comm != nullptr ? detail::DistributedAccess::ranks(comm->communicator) : nullptr;
}
inline distributed::RanksPtr ranks_of(const sennit_matrix* matrix) {
  if (matrix == nullptr) return nullptr;
  const auto* shared = std::get_if<distributed::Matrix>(&matrix->matrix);
  return shared != nullptr ? detail::DistributedAccess::ranks(*shared) : nullptr;
}

/// Calls `function` with a handle's matrix of either kind. Its errors reach all the matrix's ranks.
template <class Function>
auto with_matrix(const sennit_matrix* matrix, const Function& function) {
  return together(ranks_of(matrix),
                  [&] { return std::visit(function, required(matrix, "matrix").matrix); });
}

/// Returns a handle's array, copied to `device` if it is on the CPU.
inline Array operand(const sennit_array* given, std::string_view name, const Device& device) {
  const Array& array = required(given, name).array;
  return on_cpu(array) ? array.to(device) : array;
}

}  // namespace sennit::c

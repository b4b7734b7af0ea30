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
/// Runs the body of a C function.
sennit_status guarded(FunctionRef<void()> body) noexcept;

/// What a pointer that must not be null points to.
template <class T>
T& required(T* pointer, std::string_view name) {
  if (pointer == nullptr) fail("the argument '{}' is null", name);
  return *pointer;
}

/// Gives the caller a new handle, or else null and an error.
template <class Handle, class Make>
sennit_status create(Handle** result, const Make& make) noexcept {
  return guarded([&] {
    required(result, "result") = nullptr;
    *result = new Handle{make()};
  });
}

inline Device device_of(const sennit_device* device) {
  return device != nullptr ? device->device : Device();
}

inline distributed::RanksPtr ranks_of(const sennit_matrix& matrix) {
  const auto* shared = std::get_if<distributed::Matrix>(&matrix.matrix);
  return shared != nullptr ? detail::DistributedAccess::ranks(*shared) : nullptr;
}

/// Calls `function` with a handle's matrix of either kind. Its errors reach all the matrix's ranks.
template <class Function>
auto with_matrix(const sennit_matrix* matrix, const Function& function) {
  return together(ranks_of(required(matrix, "matrix")),
                  [&] { return std::visit(function, matrix->matrix); });
}

/// An operand, which is sent to `device` if it is on the CPU.
inline Array operand(const sennit_array* given, std::string_view name, const Device& device) {
  const Array& array = required(given, name).array;
  return on_cpu(array) ? array.to(device) : array;
}

}  // namespace sennit::c

// The C interface's communicators and sparse matrices.
#include "c/handles.hpp"
#include "c/options.hpp"

using namespace sennit;
using c::create;
using c::device_of;
using c::guarded;
using c::operand;
using c::required;
using c::with_matrix;

namespace {

Array counted_from_zero(const sennit_array* indices, std::string_view name, i32 base) {
  const Array& given = required(indices, name).array;
  if (base == 0 || !is_integer(given.dtype())) return given;
  return astype(given, given.dtype() == DType::int32 ? DType::int32 : DType::int64) - base;
}

/// Copies the caller's three arrays into a matrix. `Arrays` is Csr or Coo.
template <class Arrays>
sennit_matrix make_matrix(const sennit_array* data,
                          const std::array<const sennit_array*, 2>& indices, const Dims& shape,
                          i32 base, const sennit_device* device) {
  if (base != 0 && base != 1) fail("index_base must be 0 or 1, not {}", base);
  constexpr bool is_csr = std::is_same_v<Arrays, Csr>;
  const Arrays arrays{required(data, "data").array,
                      counted_from_zero(indices[0], is_csr ? "indices" : "row", base),
                      counted_from_zero(indices[1], is_csr ? "indptr" : "col", base)};
  try {
    return {
        csr(arrays, shape, {.device = device_of(device), .copy = true, .sum_duplicates = !is_csr})};
  } catch (const ValueError& error) {
    if (base == 0) throw;
    fail("{} (this message counts from 0, so it has each index and offset less one)", error.what());
  }
}

std::pair<i64, i64> own_part(const SparseMatrix& a, int axis) { return {0, a.shape(axis)}; }
std::pair<i64, i64> own_part(const distributed::Matrix& a, int axis) {
  return axis == 0 ? a.row_range() : a.column_range();
}

}  // namespace

sennit_status sennit_comm_world(sennit_comm** comm) {
  return create(comm, [] { return distributed::Communicator(); });
}

sennit_status sennit_comm_from_mpi(uintptr_t handle, sennit_comm** comm) {
  return create(comm, [&] { return distributed::Communicator(handle); });
}

sennit_status sennit_comm_from_fortran(int32_t handle, sennit_comm** comm) {
  return create(comm, [&] { return distributed::Communicator::from_fortran(handle); });
}

void sennit_comm_free(sennit_comm* comm) { delete comm; }
int32_t sennit_comm_rank(const sennit_comm* comm) {
  return comm != nullptr ? comm->communicator.rank() : -1;
}
int32_t sennit_comm_size(const sennit_comm* comm) {
  return comm != nullptr ? comm->communicator.size() : -1;
}

sennit_status sennit_matrix_from_csr(const sennit_array* data, const sennit_array* indices,
                                     const sennit_array* indptr, int64_t rows, int64_t columns,
                                     int32_t index_base, const sennit_device* device,
                                     sennit_matrix** matrix) {
  return create(matrix, [&] {
    return make_matrix<Csr>(data, {indices, indptr}, {rows, columns}, index_base, device);
  });
}

sennit_status sennit_matrix_from_coo(const sennit_array* data, const sennit_array* row,
                                     const sennit_array* col, int64_t rows, int64_t columns,
                                     int32_t index_base, const sennit_device* device,
                                     sennit_matrix** matrix) {
  return create(matrix, [&] {
    return make_matrix<Coo>(data, {row, col}, {rows, columns}, index_base, device);
  });
}

sennit_status sennit_matrix_load(const char* path, const sennit_comm* comm,
                                 const sennit_options* options, const sennit_device* device,
                                 sennit_matrix** matrix) {
  return create(c::ranks_of(comm), matrix, [&]() -> sennit_matrix {
    c::GivenOptions given(options);
    const int block_size = given.take_count_or("block_size", 1);
    if (block_size < 1) fail("load: block_size must be 1 or more, not {}", block_size);
    if (given.callback()) fail("load: a callback is only for solvers");
    given.refuse_rest("load");
    const char* const file = &required(path, "path");
    if (comm == nullptr) return {load_sparse(file).to(device_of(device))};
    return {distributed::load_sparse(file, comm->communicator,
                                     {.device = device_of(device), .block_size = block_size})};
  });
}

sennit_status sennit_matrix_distribute(const sennit_matrix* rows, const sennit_comm* comm,
                                       int64_t own_columns, sennit_matrix** matrix) {
  return create(c::ranks_of(comm), matrix, [&] {
    const distributed::Communicator& communicator = required(comm, "comm").communicator;
    const auto* own = std::get_if<SparseMatrix>(&required(rows, "rows").matrix);
    if (own == nullptr) fail("the matrix is already distributed");
    return distributed::csr(*own, communicator,
                            {own_columns == -1 ? std::nullopt : std::optional(own_columns)});
  });
}

sennit_status sennit_matrix_transpose(const sennit_matrix* matrix, int32_t conjugates,
                                      sennit_matrix** transpose) {
  return create(transpose, [&] {
    return std::visit([&](const auto& a) { return sennit_matrix{conjugates != 0 ? a.H() : a.T()}; },
                      required(matrix, "matrix").matrix);
  });
}

sennit_status sennit_matrix_optimize(const sennit_matrix* matrix, sennit_matrix** optimized) {
  return create(c::ranks_of(matrix), optimized, [&] {
    return with_matrix(matrix, [](const auto& a) { return sennit_matrix{a.optimize()}; });
  });
}

void sennit_matrix_free(sennit_matrix* matrix) { delete matrix; }

sennit_status sennit_matrix_extent(const sennit_matrix* matrix, int32_t axis, int64_t* length,
                                   int64_t* start, int64_t* stop) {
  const auto measure = [&](const auto& a) {
    required(length, "length") = a.shape(axis);
    std::tie(required(start, "start"), required(stop, "stop")) = own_part(a, axis);
  };
  return guarded([&] {
    if (axis != 0 && axis != 1) fail("a matrix has the axes 0 and 1, not {}", axis);
    std::visit(measure, required(matrix, "matrix").matrix);
  });
}

sennit_status sennit_matrix_update_values(sennit_matrix* matrix, const sennit_array* data) {
  return guarded([&] {
    with_matrix(matrix, [&](const auto& a) { a.update_values(operand(data, "data", a.device())); });
  });
}

sennit_status sennit_matmul(const sennit_matrix* matrix, const sennit_array* x, sennit_array* out,
                            double alpha, double beta) {
  const auto multiply = [&](const auto& a) {
    const Array& target = required(out, "out").array;
    const bool is_staged = on_cpu(target) && a.device() != Device();
    const Array sums = is_staged && beta == 0 ? empty_like(target, {}, a.device())
                                              : operand(out, "out", a.device());
    matmul(a, operand(x, "x", a.device()), sums, {alpha, beta});
    if (is_staged) copy(sums, target);
  };
  return guarded([&] { with_matrix(matrix, multiply); });
}

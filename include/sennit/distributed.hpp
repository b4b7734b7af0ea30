// Matrices and grids that are shared out among the ranks of an MPI job.
//
// Every rank makes each call here, in the same order. If it fails on one rank, it throws on all of
// them, and the communicator stays usable. MPI is opened at run time, so nothing links against it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "sennit/io.hpp"
#include "sennit/sparse.hpp"

namespace sennit::detail {
struct DistributedAccess;
}

namespace sennit::distributed {

class Ranks;

/// A shared handle to Sennit's own duplicate of an MPI communicator. Making one shares out the
/// host's cores and GPUs among its ranks.
class SENNIT_API Communicator {
 public:
  /// A communicator of all the job's ranks. If the program has not started MPI, this starts it, and
  /// also finalises it at exit.
  Communicator();
  /// Duplicates the caller's `MPI_Comm`, which may be an integer or a pointer.
  template <class Handle>
  requires std::is_integral_v<Handle> || std::is_pointer_v<Handle>
  explicit Communicator(Handle handle) : Communicator(duplicate(bits_of(handle))) {}
  /// Duplicates a communicator that is given by its Fortran integer handle.
  static Communicator from_fortran(int handle);

  int rank() const;
  int size() const;

  /// These combine arrays of one shape and type element by element, and give every rank the same
  /// bits. As in `sennit::sum`, a sum of integers has 64 bits.
  Array sum(const Array& x) const;
  Array max(const Array& x) const;
  /// Joins the ranks' arrays along their first axis, and gives every rank the result. Arrays with
  /// no axes are joined into a vector.
  Array gather(const Array& x) const;

 private:
  friend struct detail::DistributedAccess;
  explicit Communicator(std::shared_ptr<Ranks> ranks) : ranks_(std::move(ranks)) {}
  static std::shared_ptr<Ranks> duplicate(std::uintptr_t handle);

  template <class Handle>
  static std::uintptr_t bits_of(Handle handle) {
    if constexpr (std::is_pointer_v<Handle>) {
      return reinterpret_cast<std::uintptr_t>(handle);
    } else {
      return static_cast<std::make_unsigned_t<Handle>>(handle);
    }
  }

  std::shared_ptr<Ranks> ranks_;
};

/// A shared handle to a sparse matrix of which each rank holds consecutive rows. A vector is an
/// ordinary array of this rank's part.
class SENNIT_API Matrix {
 public:
  /// The shape and the number of entries are those of the whole matrix.
  Dims shape() const;
  std::int64_t shape(int axis) const;
  std::int64_t nnz() const;
  DType dtype() const;
  Device device() const;
  Communicator communicator() const;

  /// The half-open ranges of rows and of columns that this rank owns. They locate its part of a
  /// product's result and of its operand.
  std::pair<std::int64_t, std::int64_t> row_range() const;
  std::pair<std::int64_t, std::int64_t> column_range() const;

  /// The transpose and the conjugate transpose, which follow this matrix's values. The first use
  /// of each after new values makes a transposed copy.
  Matrix T() const;
  Matrix H() const;

  /// A copy of this rank's rows, with global column indices. Its entries are sorted, and duplicates
  /// are summed.
  SparseMatrix local_rows() const;

  /// A copy that is repacked for faster products.
  Matrix optimize() const;
  /// Replaces this rank's values. `data` is what `SparseMatrix::update_values` would take for the
  /// rows that this matrix was made from.
  void update_values(const Array& data) const;

 private:
  friend struct detail::DistributedAccess;
  struct State;
  explicit Matrix(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
  bool transposed_ = false;
  bool conjugated_ = false;
};

struct MatrixOptions {
  /// How many columns this rank owns. By default a square matrix's columns are split as its rows
  /// are, and another's evenly.
  std::optional<std::int64_t> columns = std::nullopt;
};

/// Stacks each rank's rows, in the order of the ranks, into one matrix. The rows have global column
/// indices, and are copied. A rank may have no rows.
SENNIT_API Matrix csr(const SparseMatrix& rows, const Communicator& communicator,
                      const MatrixOptions& options = {});

struct LoadMatrixOptions {
  std::optional<DType> dtype = std::nullopt;
  /// The device that holds this rank's rows, by default the CPU.
  Device device = {};
  /// Each rank's number of rows is a multiple of this, as `Multigrid::block_size` needs.
  int block_size = 1;
};

/// Reads any file that `sennit::load_sparse` reads, and gives the ranks about equal numbers of
/// entries. Only the first rank opens the file. `update_values` then takes values in the order of
/// `local_rows`.
SENNIT_API Matrix load_sparse(const std::filesystem::path& path, const Communicator& communicator,
                              const LoadMatrixOptions& options = {});

/// Multiplies as `sennit::matmul` does. `x` and the result are this rank's parts of the two
/// vectors.
SENNIT_API Array matmul(const Matrix& a, const Array& x, const MatmulOptions& options = {});
SENNIT_API Array matmul(const Matrix& a, const Array& x, const Output& out,
                        const MatmulOptions& options = {});
inline Array operator*(const Matrix& a, const Array& x) { return matmul(a, x); }

struct HaloOptions {
  /// The number of ghost layers on each side. `width` and `periodic` each have a value for every
  /// axis, or one for all.
  Dims width = {1};
  std::vector<bool> periodic = {false};
};

/// Exchanges the ghost layers of a structured grid, of which each rank has a dense block.
class SENNIT_API Halo {
 public:
  /// `grid` has the number of ranks along each axis. They are laid out in row-major order.
  Halo(Communicator communicator, const Dims& grid, const HaloOptions& options = {});

  /// This rank's place in the grid.
  Dims coordinates() const;
  /// Fills the ghost layers of `block`'s leading axes, corners included, from the neighbouring
  /// ranks. Layers at an edge of the grid that is not periodic stay as they are.
  void exchange(const Output& block) const;

 private:
  /// The rank one step along an axis, if there is one.
  std::optional<int> neighbour(int axis, int step) const;
  void check_faces(const Array& block) const;
  void exchange_along(const Array& block, int axis) const;

  Communicator communicator_;
  Dims grid_;
  HaloOptions options_;
};

}  // namespace sennit::distributed

namespace sennit {
using distributed::matmul;
}

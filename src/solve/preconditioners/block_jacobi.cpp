// Block Jacobi: the inverses of the diagonal blocks, as a sparse matrix.
#include "core/fail.hpp"
#include "primitives/gather.hpp"
#include "solve/preconditioners/kinds.hpp"
#include "sparse/rowwise/factorization.hpp"
#include "sparse/rowwise/scaling.hpp"

namespace sennit::solving {
namespace {

constexpr i64 largest_block = 32;

class BlockJacobiPreconditioner final : public Preconditioner {
 public:
  BlockJacobiPreconditioner(MatrixOperator& a, i64 size) : a_(a), size_(size) {
    if (size < 1 || size > largest_block)
      fail("solve: block_size must be from 1 to {}, not {}", largest_block, size);
    if (a.block().shape(0) > sparse::most_rowwise_entries)
      fail("block_jacobi: {} rows are past the limit of {}", a.block().shape(0),
           sparse::most_rowwise_entries);
  }

  void set_up() override {
    const i64 n = a_.block().shape(0);
    const Device device = a_.block().device();
    const DType index = sparse::index_type(n + size_);
    const Dims shape{round_up(n, size_), size_};
    const Array rows = broadcast_to(expand_dims(arange(0, shape[0], 1, index, device), 1), shape);
    const Array columns = floor_divide(rows, size_) * size_ + arange(0, size_, 1, index, device);
    const auto clamped = [&](const Array& places) {
      return Array(minimum(places, n - 1)).reshape({-1});
    };

    // Where the last block sticks out of the matrix, it is padded with the identity.
    const auto [pattern, values] = sparse::canonical_form(a_.block());
    const Array found =
        primitives::gather(values, sparse::locate(*pattern, clamped(rows), clamped(columns)));
    const DType type = sparse::working_type(values.dtype());
    const Array blocks =
        where(maximum(rows, columns) < n, astype(found.reshape(shape), type), rows == columns);
    const auto [inverses, pivots] = sparse::invert_blocks(
        blocks.reshape({-1, size_, size_}), zeros({shape[0]}, part_of(type), device), false);
    if (any(pivots == 0).item<bool>()) {
      fail(
          "solve: the diagonal block at row {} is singular; use another block size, or the "
          "preconditioner none",
          a_.matrix().first_column() + round_down(argmax(pivots == 0).item<i64>(), size_));
    }
    // The last block's missing columns hold zeros, and repeat the last column's index.
    const Slice entries{0, n * size_};
    const Array starts = arange(0, n * size_ + 1, size_, sparse::index_type(n * size_), device);
    const auto structure =
        std::make_shared<sparse::Pattern>(sparse::Structure{starts, clamped(columns)[entries], n});
    inverse_.emplace(sparse::make_matrix({structure, copy(inverses).reshape({-1})[entries]}));
    inverse_->expect_many_products();
  }

  void adapt(const Space& space) override {
    Preconditioner::adapt(space);
    z_ = space.vector();
  }

  void prepare(const Array& r) override { inverse_->apply(r, z_); }
  Expr result(const Expr& /*r*/) const override { return z_; }
  std::string describe() const override {
    return fmt::format("block_jacobi, with blocks of {} in {} bytes", size_,
                       inverse_->matrix().nbytes());
  }

 private:
  MatrixOperator& a_;
  i64 size_;
  std::optional<MatrixOperator> inverse_;
  Array z_;
};

}  // namespace

std::unique_ptr<Preconditioner> make_block_jacobi(MatrixOperator& a, const BlockJacobi& options) {
  return std::make_unique<BlockJacobiPreconditioner>(a, options.block_size);
}

}  // namespace sennit::solving

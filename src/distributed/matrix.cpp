// The public distributed matrix: its checks, and the transposes that it keeps.
#include "core/conversion.hpp"
#include "core/fail.hpp"
#include "core/overlap.hpp"
#include "distributed/access.hpp"
#include "sennit/sennit.hpp"

namespace sennit {

using detail::DistributedAccess;

struct distributed::Matrix::State {
  Communicator communicator;
  Shares rows;
  Shares columns;
  i64 entries;
  SplitMatrix matrix;
  /// These copies are indexed as [transposed][conjugated], and are made on first use.
  std::array<std::array<std::optional<SplitMatrix>, 2>, 2> views{};
};

distributed::Matrix DistributedAccess::make(const SparseMatrix& rows,
                                            const distributed::Communicator& communicator,
                                            const distributed::MatrixOptions& options) {
  using namespace distributed;
  const RanksPtr all = ranks(communicator);
  const i64 width = rows.shape(1);
  if (options.columns && (*options.columns < 0 || *options.columns > width))
    fail("csr: a rank cannot own {} of the {} columns", *options.columns, width);
  check_same(all, "csr",
             fmt::format("{} columns of {} on the {} back end{}", width, to_string(rows.dtype()),
                         to_string(rows.device().backend()),
                         options.columns ? ", and its own count of them" : ""));
  const Shares row_shares = shares_of(all, rows.shape(0));
  const Shares columns = options.columns               ? shares_of(all, *options.columns)
                         : row_shares.total() == width ? row_shares
                                                       : Shares::even(width, communicator.size());
  if (columns.total() != width)
    fail("csr: the ranks own {} columns in all, but the matrix has {}", columns.total(), width);
  const SplitMatrix matrix = all ? SplitMatrix(rows, all, columns) : SplitMatrix(rows).clone();
  return Matrix(std::make_shared<Matrix::State>(
      Matrix::State{communicator, row_shares, columns, total(all, rows.nnz()), matrix}));
}

distributed::SplitMatrix DistributedAccess::split(const distributed::Matrix& a) {
  const distributed::SplitMatrix& stored = a.state_->matrix;
  if (!a.transposed_ && !a.conjugated_) return stored;
  if (!stored.ranks()) {
    const SparseMatrix turned = a.conjugated_ ? stored.block().H() : stored.block().T();
    return a.transposed_ ? turned : turned.T();
  }
  // After a failed call, only some of the ranks may have the view.
  auto& view = a.state_->views[a.transposed_][a.conjugated_];
  if (distributed::on_any_rank(stored.ranks(), !view)) {
    distributed::SplitMatrix turned = stored.transposed(a.conjugated_);
    if (!a.transposed_) turned = turned.transposed(false);
    if (stored.block().is_optimized()) turned.optimize();
    view = turned;
  }
  return *view;
}

namespace distributed {
namespace {

std::pair<i64, i64> own_range(const Shares& shares, const Communicator& communicator) {
  const Range own = shares.of(communicator.rank());
  return {own.begin, own.end};
}

Dims result_shape(const Matrix& a, const Array& x) {
  const auto [first, end] = a.column_range();
  if (x.ndim() < 1 || x.ndim() > 2 || x.shape(0) != end - first) {
    fail(
        "matmul: this rank owns {} of the matrix's columns, so x must be a vector or a matrix of "
        "as many rows, not of shape {}",
        end - first, to_string(x.shape()));
  }
  Dims shape = x.shape();
  shape[0] = a.row_range().second - a.row_range().first;
  return shape;
}

Array as_matrix(const Array& x) { return x.ndim() == 2 ? x : expand_dims(x, 1); }

}  // namespace

Dims Matrix::shape() const {
  const Dims stored{state_->rows.total(), state_->columns.total()};
  return transposed_ ? reversed(stored) : stored;
}

i64 Matrix::shape(int axis) const { return shape()[checked_axis("shape", axis, 2)]; }
i64 Matrix::nnz() const { return state_->entries; }
DType Matrix::dtype() const { return state_->matrix.block().dtype(); }
Device Matrix::device() const { return state_->matrix.block().device(); }
Communicator Matrix::communicator() const { return state_->communicator; }

std::pair<i64, i64> Matrix::row_range() const {
  return own_range(transposed_ ? state_->columns : state_->rows, state_->communicator);
}
std::pair<i64, i64> Matrix::column_range() const { return T().row_range(); }

Matrix Matrix::T() const {
  Matrix result = *this;
  result.transposed_ = !transposed_;
  return result;
}

Matrix Matrix::H() const {
  Matrix result = T();
  result.conjugated_ = is_complex(dtype()) && !conjugated_;
  return result;
}

SparseMatrix Matrix::local_rows() const {
  return together(DistributedAccess::ranks(*this), [&] {
    const SplitMatrix split = DistributedAccess::split(*this);
    const auto [data, indices, indptr] = split.all_entries().to_csr();
    return sennit::csr(
               Csr{data, split.ghosts() ? split.ghosts()->to_global(indices) : indices, indptr},
               {split.rows(), shape(1)}, {.dtype = dtype(), .copy = true})
        .canonical();
  });
}

Matrix Matrix::optimize() const {
  return together(DistributedAccess::ranks(*this), [&] {
    Matrix result = *this;
    result.state_ =
        std::make_shared<State>(State{state_->communicator, state_->rows, state_->columns,
                                      state_->entries, state_->matrix.clone()});
    result.state_->matrix.optimize();
    return result;
  });
}

void Matrix::update_values(const Array& data) const {
  together(DistributedAccess::ranks(*this), [&] {
    state_->views = {};
    state_->matrix.update_values(data);
  });
}

Matrix csr(const SparseMatrix& rows, const Communicator& communicator,
           const MatrixOptions& options) {
  return together(DistributedAccess::ranks(communicator),
                  [&] { return DistributedAccess::make(rows, communicator, options); });
}

Array matmul(const Matrix& a, const Array& x, const MatmulOptions& options) {
  return together(DistributedAccess::ranks(a), [&] {
    if (to_complex(options.beta) != 0.0) fail("matmul: beta scales the output, so it needs one");
    const DType type = sparse::product_type(a.dtype(), x.dtype(), options);
    return matmul(a, x, empty(result_shape(a, x), type, a.device()), options);
  });
}

Array matmul(const Matrix& a, const Array& x, const Output& out, const MatmulOptions& options) {
  const RanksPtr ranks = DistributedAccess::ranks(a);
  if (!ranks) return sennit::matmul(DistributedAccess::split(a).block(), x, out, options);
  return together(ranks, [&]() -> Array {
    const DType working =
        sparse::check_product(result_shape(a, x), a.dtype(), a.device(), x, out, options);
    check_same(ranks, "matmul",
               fmt::format("a {}{} x {} matrix times {} columns of {}",
                           DistributedAccess::describe_view(a), a.shape(0), a.shape(1),
                           as_matrix(x).shape(1), to_string(x.dtype())));
    // A row's own and ghost terms are added in two passes. An output of another type would round
    // between them, so it gets a temporary.
    const bool is_direct = out.dtype() == working && !may_overlap(x, out);
    const std::complex<double> beta = to_complex(options.beta);
    const Array sums = is_direct     ? Array(out)
                       : beta != 0.0 ? copy(out, {.dtype = working})
                                     : empty(out.shape(), working, out.device());
    DistributedAccess::split(a).multiply(
        {as_matrix(x), as_matrix(sums), working, to_complex(options.alpha), beta, false});
    return is_direct ? sums : copy(sums, out);
  });
}

}  // namespace distributed
}  // namespace sennit

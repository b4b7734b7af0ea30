// Linear maps, as the methods see them.
#pragma once

#include "distributed/split_matrix.hpp"
#include "solve/space.hpp"

namespace sennit::solving {

using distributed::SplitMatrix;

class Operator {
 public:
  Operator() = default;
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  /// Prepares the operator for results in this space. It must be called before the first use.
  virtual void adapt(const Space& space);
  /// `out = A x`, for vectors that do not overlap.
  virtual void apply(const Array& x, const Array& out) = 0;
  /// Also computes `result = inner(with, out)`, in the same pass if the operator can.
  virtual void apply_and_dot(const Array& x, const Array& out, const Array& with,
                             const Array& result);

 protected:
  const Space& space() const { return *space_; }

 private:
  std::optional<Space> space_;
  Step dot_;
};

/// The scaling and additions that are fused into a product: `out = alpha A x + beta out + gamma
/// addend`.
struct Epilogue {
  double alpha = 1;
  double beta = 0;
  const Array* addend = nullptr;
  double gamma = 1;
};

/// A matrix that the solver owns. It is optimised once it has been used enough to pay for that.
class MatrixOperator final : public Operator {
 public:
  explicit MatrixOperator(SplitMatrix matrix) : matrix_(std::move(matrix)) {}

  void adapt(const Space& space) override;
  void apply(const Array& x, const Array& out) override { apply(x, out, {}); }
  void apply(const Array& x, const Array& out, const Epilogue& epilogue);
  void apply_and_dot(const Array& x, const Array& out, const Array& with,
                     const Array& result) override;

  const SplitMatrix& matrix() const { return matrix_; }
  /// The whole matrix, or across ranks the block of this rank's rows and columns.
  const SparseMatrix& block() const { return matrix_.block(); }
  /// Stops the matrix from being optimised later, so that its products always give the same bits.
  void keep_format() { keeps_format_ = true; }
  /// Optimises the matrix now, if it gains from that and there is memory, and then keeps the
  /// format.
  void expect_many_products();

 private:
  void count_product();
  void optimize();

  SplitMatrix matrix_;
  i64 products_ = 0;
  bool keeps_format_ = false;
  Array dot_terms_;
  Array boundary_terms_;
  Step add_terms_;
};

/// A caller's function, which takes one column at a time.
class FunctionOperator final : public Operator {
 public:
  explicit FunctionOperator(LinearFunction function);

  void apply(const Array& x, const Array& out) override;

 private:
  LinearFunction function_;
  bool has_run_ = false;
  Array x_column_;
  Array out_column_;
};

/// Whether (u, A v) equals (A u, v), but for rounding, for two random vectors of the space.
bool seems_hermitian(FunctionRef<void(const Array& x, const Array& out)> apply, const Space& space);

}  // namespace sennit::solving

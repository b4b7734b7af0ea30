// Approximate inverses of a matrix.
#pragma once

#include "solve/operator.hpp"

namespace sennit::solving {

/// What a method knows of the matrix, and so needs of its preconditioner.
enum class Symmetry : u8 {
  unknown,
  /// The matrix is meant to be positive definite, and the preconditioner must be Hermitian too.
  hermitian,
  /// The matrix may be indefinite, but the preconditioner must be positive definite.
  made_definite,
};

/// Applying one ends in an element-wise formula, which a method can fuse with its own next step.
class Preconditioner : public Operator {
 public:
  /// Takes what it needs from the matrix's values. Later calls are for new values in the same
  /// structure, and `adapt` must follow each.
  virtual void set_up() {}

  /// Does all but the last, element-wise part of applying the preconditioner to `r`.
  virtual void prepare(const Array& /*r*/) {}
  /// That last part. It is the product with the vector that was last prepared, which `r` is too.
  virtual Expr result(const Expr& r) const = 0;
  /// Whether there is nothing to prepare, so that `result` takes any vector.
  virtual bool is_elementwise() const { return false; }
  /// Whether it takes several products' time on a matrix that keeps a GPU busy.
  virtual bool is_costly() const { return false; }
  /// It is not if it rounds its vectors to a lower precision.
  virtual bool is_exactly_linear() const { return true; }

  virtual std::string describe() const = 0;
  /// Why it does not suit the matrix, if the set-up found that.
  virtual std::optional<std::string> warning() const { return std::nullopt; }

  void adapt(const Space& space) override;
  void apply(const Array& r, const Array& out) final;

 private:
  Step store_;
};

/// Makes a preconditioner and sets it up. `a` is null if the matrix is a function, and otherwise
/// outlives the result. A matrix that it does not exist for is refused, with advice.
std::unique_ptr<Preconditioner> make_preconditioner(std::string_view operation,
                                                    const PreconditionerChoice& choice,
                                                    MatrixOperator* a, Symmetry symmetry);

}  // namespace sennit::solving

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

/// A preconditioner is applied in two parts, `prepare` and `result`. The second is an element-wise
/// formula, which a method can fuse with its own next step.
class Preconditioner : public Operator {
 public:
  /// Computes the preconditioner from the matrix's values. Later calls are for new values in the
  /// same structure. `adapt` must follow each call.
  virtual void set_up() {}

  /// Does all but the last, element-wise part of applying the preconditioner to `r`.
  virtual void prepare(const Array& /*r*/) {}
  /// The formula for M r, where `r` is the vector that was last given to `prepare`.
  virtual Expr result(const Expr& r) const = 0;
  /// Whether there is nothing to prepare, so that `result` takes any vector.
  virtual bool is_elementwise() const { return false; }
  /// Whether applying it takes as long as several products, on a matrix large enough to keep a GPU
  /// busy.
  virtual bool is_costly() const { return false; }
  /// A preconditioner that rounds its vectors to a lower precision is not exactly linear.
  virtual bool is_exactly_linear() const { return true; }

  virtual std::string describe() const = 0;
  /// Why it does not suit the matrix, if the set-up found that.
  virtual std::optional<std::string> warning() const { return std::nullopt; }

  void adapt(const Space& space) override;
  void apply(const Array& r, const Array& out) final;

 private:
  Step store_;
};

/// Returns which kind of preconditioner was chosen. A function, or no choice, gives `none`.
sennit::Preconditioner name_of(const PreconditionerChoice& choice);

/// Makes a preconditioner and sets it up. `a` is null if the matrix is a function, and otherwise
/// must outlive the result. If the matrix has no such preconditioner, it throws with advice.
std::unique_ptr<Preconditioner> make_preconditioner(std::string_view operation,
                                                    const PreconditionerChoice& choice,
                                                    MatrixOperator* a, Symmetry symmetry);

}  // namespace sennit::solving

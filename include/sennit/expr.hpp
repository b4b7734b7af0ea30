// Expressions: array maths that runs, fused, when its result is asked for.
#pragma once

#include <memory>
#include <type_traits>
#include <vector>

#include "sennit/array.hpp"
#include "sennit/scalar.hpp"

namespace sennit {

namespace detail {
struct Value;
}

/// A calculation that has not run. It keeps its operands alive, and reads them each time it runs.
class SENNIT_API Expr {
 public:
  Expr(const Array& array);
  Expr(const Scalar& scalar);
  template <class T>
  requires std::is_arithmetic_v<T> Expr(T number) : Expr(Scalar(number)) {}
  template <class T>
  Expr(std::complex<T> number) : Expr(Scalar(number)) {}

  const Dims& shape() const;
  int ndim() const { return shape().size(); }
  DType dtype() const;

  /// These work as Array's do. They run nothing, since the view is applied to the operands.
  Expr operator[](const Index& index) const { return (*this)[std::initializer_list<Index>{index}]; }
  Expr operator[](std::initializer_list<Index> indices) const;
  Expr permute(const Dims& axes) const;
  Expr reshape(const Dims& shape) const;

  /// Evaluates the expression into a new array.
  operator Array() const;
  /// Evaluates the expression, and returns its only element.
  template <class T>
  T item() const {
    return operator Array().item<T>();
  }

  /// These two are for Sennit's own use.
  explicit Expr(std::shared_ptr<const detail::Value> value) : value_(std::move(value)) {}
  const detail::Value& value() const { return *value_; }

 private:
  std::shared_ptr<const detail::Value> value_;
};

/// Evaluates `src` into `out`, broadcasting and converting it, and returns `out`.
SENNIT_API Array copy(const Expr& src, const Output& out);

/// Evaluates several expressions together, in as few passes as possible, into `out` or into new
/// arrays. All operands are read before any output is written.
SENNIT_API std::vector<Array> evaluate(const std::vector<Expr>& expressions,
                                       const std::vector<Array>& out = {});
/// Expressions cannot be outputs, since the call would write temporaries.
template <std::same_as<Expr> E>
void evaluate(const std::vector<Expr>& expressions, std::initializer_list<E> out) = delete;

}  // namespace sennit

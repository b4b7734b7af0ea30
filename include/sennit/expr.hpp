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
  explicit Expr(std::shared_ptr<const detail::Value> value) : value_(std::move(value)) {}

  const Dims& shape() const;
  int ndim() const { return shape().size(); }
  DType dtype() const;

  /// Runs it into a new array.
  operator Array() const;
  /// Runs it, and reads the only element.
  template <class T>
  T item() const {
    return operator Array().item<T>();
  }

  const detail::Value& value() const { return *value_; }

 private:
  std::shared_ptr<const detail::Value> value_;
};

/// Runs `src` into `out`, broadcasting and converting it, and returns `out`.
SENNIT_API Array copy(const Expr& src, const Array& out);

/// Runs several expressions together, in as few passes as it can, into `out` or new arrays. All
/// operands are read before any output is written.
SENNIT_API std::vector<Array> evaluate(const std::vector<Expr>& expressions,
                                       const std::vector<Array>& out = {});

}  // namespace sennit

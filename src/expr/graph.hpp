// What lies behind an Expr, and the pieces that its functions are built from.
#pragma once

#include <string_view>

#include "expr/program.hpp"
#include "sennit/expr.hpp"

namespace sennit::expr {

struct Node;
using NodePtr = std::shared_ptr<const Node>;

/// A number known when the expression is built, or one of a function's parameters.
struct Number {
  Scalar value = 0;
  int parameter = none;
  /// What it is converted to, and must be in the range of.
  DType type = DType::float64;
};

/// Nodes have no shapes. An operand broadcasts to that of whatever is computed from it.
struct Node {
  Op op;
  DType type;
  std::array<NodePtr, 3> args{};
  u16 part = 0;
  std::optional<Array> array{};
  Number number{};
  int depth = 0;
};

/// A calculation whose result is in memory before anything reads it.
struct Stage {
  NodePtr value;
  Dims shape;
  /// Nothing for a plain store.
  std::optional<Op> fold;
  /// With length 1 on the reduced axes.
  Dims result_shape;
};

/// Storage without memory, so that views of it work like any others. It stands for a function's
/// parameter, or a stage's result, or else for positions.
struct Placeholder final : Storage {
  int parameter = none;
  std::optional<Stage> stage;
};

}  // namespace sennit::expr

struct sennit::detail::Value {
  DType type;
  Dims shape;
  /// Nothing if no array takes part.
  std::optional<Device> device;
  /// In the type's working type. `imag` is null for a real type.
  expr::NodePtr real;
  expr::NodePtr imag;
  /// Only for a bare number, which takes the type of what it meets.
  std::optional<expr::Number> weak{};
};

namespace sennit::expr {

using detail::Value;

inline Expr make(Value value) { return Expr(std::make_shared<const Value>(std::move(value))); }
NodePtr make_node(Node node);
NodePtr converted(const NodePtr& node, DType type);

/// Stand-ins for a function's arguments. Only the example's layout or kind is kept.
Expr array_parameter(int index, const Array& example);
Expr number_parameter(int index, const Scalar& example);

/// The sum of each coordinate times its stride, as int64.
Expr positions(const Dims& shape, const Dims& strides);
/// The element of `array` that lies `bytes` further on.
Expr gathered(const Array& array, const Expr& bytes);
/// `x` computed into memory, folded along the axes on which `result_shape` is 1.
Expr staged(const Expr& x, std::optional<Op> fold, const Dims& result_shape);
/// Applies a function that makes views to each operand, and so to the whole.
Expr viewed(const Expr& x, FunctionRef<Array(const Array&)> view);
/// The same for any new shape.
Expr reshaped(const Expr& x, const Dims& shape);

/// NumPy's promotion, in which numbers are weak.
DType common_type(const Expr& a, const Expr& b);
/// To a type that `x` promotes to. Nothing is rounded to a narrow float.
Expr promoted(const Expr& x, DType type);
/// Real arguments, already promoted. The result of a narrow integer type wraps.
Expr apply(std::string_view name, Op op, DType type, std::initializer_list<Expr> args);

/// A complex expression from real ones of its parts' type.
Expr from_parts(const Expr& real, const Expr& imag);
/// `x` repeated over a shape that it broadcasts to.
Expr spread(const Expr& x, const Dims& shape);

}  // namespace sennit::expr

// What lies behind an Expr, and the pieces that its functions are built from.
#pragma once

#include <functional>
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
  /// For a gather: the bytes that it may read, counted from each element of `array`.
  Range reach{};
  int depth = 0;
  /// The work of computing it from what is in memory, in additions. See `cost_of`.
  int cost = 0;
  /// Whether any value that it is computed from is costly enough that storing it could pay.
  bool has_costly_part = false;
};

/// A value that costs no more than this is recomputed wherever it is needed.
inline constexpr int trivial_cost = 10;
/// Costs stop here, since shared nodes are counted once for each use.
inline constexpr int greatest_cost = 1 << 20;

/// A calculation whose result is in memory before anything reads it.
struct Stage {
  NodePtr value{};
  Dims shape;
  /// Nothing for a plain store.
  std::optional<Op> fold{};
  /// With length 1 on the reduced axes.
  Dims result_shape;
  /// The stage only gives a view something to refer to, so it need not be stored after all.
  bool is_optional = false;
  /// If set, this stage is a fallback. It is needed only where the result that `primary` loads is
  /// not finite, or is smaller in magnitude than `least_primary`.
  NodePtr primary{};
  double least_primary = 0;
};

using ArrayFunction = std::function<Array(std::span<const Array>)>;

/// A step that is no formula, such as a sort. Its inputs are in memory before it runs.
struct Call {
  ArrayFunction function;
  /// Each loads a whole input, whose shape is beside it.
  std::vector<std::pair<NodePtr, Dims>> inputs;
  DType type;
  Dims shape;
  /// Whether it may refuse the values that it is given. No output is written before it, then.
  bool checks_values = false;
};

/// Storage without memory, so that views of it work like any others. It stands for a function's
/// parameter, or the result of a stage or a call, or else for positions.
struct Placeholder final : Storage {
  int parameter = none;
  std::optional<Stage> stage;
  std::optional<Call> call;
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
/// Makes `shape` the one that it and `other` broadcast to. They must be known to agree.
void widen(Dims& shape, const Dims& other);
/// The array's shape, with length 1 along the axes on which it only repeats.
Dims varying_shape(const Array& array);
/// Null if the array is real memory.
const Placeholder* placeholder_of(const Array& array);
/// The stage whose result a node reads, or null.
const Stage* stage_read_by(const Node& node);
/// The call whose result a node reads, or null.
const Call* call_read_by(const Node& node);
/// The whole result of a new call.
Expr result_of(Call call, const Device& device);
/// A node that loads the whole result of a new stage.
NodePtr load_of(Stage stage);
NodePtr converted(const NodePtr& node, DType type);

/// Stand-ins for a function's arguments. Only the example's layout or kind is kept.
Expr array_parameter(int index, const Array& example);
Expr number_parameter(int index, const Scalar& example);

/// The sum of each coordinate times its stride, as int64.
Expr positions(const Dims& shape, const Dims& strides);
/// `x` computed into memory, folded along the axes on which `result_shape` is 1.
Expr staged(const Expr& x, std::optional<Op> fold, const Dims& result_shape);
/// `staged`, but with no stage for one element or none. With none, `fold` must add or multiply.
Expr folded(const Expr& x, Op fold, const Dims& result_shape);
/// How many of the elements of `shape` go into each one of `result_shape`.
i64 folded_count(const Dims& shape, const Dims& result_shape);
/// The slices that go into each result, if they lie along one axis; otherwise none.
std::vector<Expr> elements_along(const Expr& x, const Dims& result_shape);
/// A value of a new shape, in which each node that reads an array has been changed to suit it. It
/// copies the graph, so it is only for small ones.
Expr with_operands_changed(const Expr& x, const Dims& shape, FunctionRef<void(Node&)> change);
/// Applies a function that makes views to an expression. It takes a constant time: the view of a
/// costly value is left pending, as an optional stage, until a schedule knows the value's uses.
Expr viewed(const Expr& x, FunctionRef<Array(const Array&)> view);
/// The same for any new shape.
Expr reshaped(const Expr& x, const Dims& shape);

/// NumPy's promotion, in which numbers are weak.
DType common_type(const Expr& a, const Expr& b);
/// To a type that `x` promotes to. Nothing is rounded to a narrow float.
Expr promoted(const Expr& x, DType type);
/// Real arguments, already promoted. The result of a narrow integer type wraps.
Expr apply(std::string_view name, Op op, DType type, std::initializer_list<Expr> args);

/// The same bits as another real type of the same size.
Expr reinterpreted(const Expr& x, DType type);

/// Whether it is known to run on a GPU.
inline bool is_for_gpu(const Expr& x) {
  return x.value().device && x.value().device->backend() != Backend::cpu;
}

/// A complex expression from real ones of its parts' type.
Expr from_parts(const Expr& real, const Expr& imag);
/// `x` repeated over a shape that it broadcasts to.
Expr spread(const Expr& x, const Dims& shape);

}  // namespace sennit::expr

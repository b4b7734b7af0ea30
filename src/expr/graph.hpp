// The graph behind an Expr, and the helpers that Expr's functions are built from.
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
  /// The type that the number is converted to. The number must be in its range.
  DType type = DType::float64;
};

/// One real operation in the graph. Nodes have no shapes: an operand broadcasts to the shape of
/// whatever is computed from it.
struct Node {
  Op op;
  DType type;
  std::array<NodePtr, 3> args{};
  // This is 1 if the node reads the imaginary part of a complex operand.
  u16 part = 0;
  std::optional<Array> array{};
  Number number{};
  /// For a gather, the range of bytes that it may read, relative to each element of `array`.
  Range reach{};
  int depth = 0;
  /// The work of computing the node from arrays in memory, in additions. See `cost_of`.
  int cost = 0;
  /// Whether any value that it is computed from is costly enough that storing it could pay.
  bool has_costly_part = false;
};

/// A value that costs no more than this is recomputed wherever it is needed.
inline constexpr int trivial_cost = 10;
/// Costs saturate here. A shared node counts once for each use, so they can grow exponentially.
inline constexpr int greatest_cost = 1 << 20;

/// An intermediate result, plain or reduced, that is written to memory before anything reads it.
struct Stage {
  NodePtr value{};
  Dims shape;
  /// The reducing operation, or nothing for a plain store.
  std::optional<Op> fold{};
  /// This is `shape`, with length 1 on the reduced axes.
  Dims result_shape;
  /// An optional stage exists only so that a view of a computed value has an array to refer to. A
  /// schedule may apply the view to the value's operands instead, and store nothing.
  bool is_optional = false;
  /// If set, this stage is a fallback. It is needed only where the result that `primary` loads is
  /// not finite, or is smaller in magnitude than `least_primary`.
  NodePtr primary{};
  double least_primary = 0;
};

using ArrayFunction = std::function<Array(std::span<const Array>)>;

/// A step that is not an element-wise formula, such as a sort. Its inputs are in memory first.
struct Call {
  ArrayFunction function;
  /// For each input, the node that loads all of it, and its shape.
  std::vector<std::pair<NodePtr, Dims>> inputs;
  DType type;
  Dims shape;
  /// Whether the function may throw because of its inputs' values. If so, no output is written
  /// before it has run.
  bool checks_values = false;
};

/// Storage without memory, so that views of it work like any others. It stands for a function's
/// parameter, or for the result of a stage or a call. With none of those set, it backs `positions`.
struct Placeholder final : Storage {
  int parameter = none;
  std::optional<Stage> stage;
  std::optional<Call> call;
};

}  // namespace sennit::expr

// What an Expr holds: the root nodes of its graph, with its type, shape and device.
struct sennit::detail::Value {
  DType type;
  Dims shape;
  /// The device is empty if no array takes part.
  std::optional<Device> device;
  /// Both nodes have the type `working_type(type)`. `imag` is null for a real type.
  expr::NodePtr real;
  expr::NodePtr imag;
  /// This is set only for a bare number, which takes the type of the other operand, as in NumPy.
  std::optional<expr::Number> weak{};
};

namespace sennit::expr {

using detail::Value;

inline Expr make(Value value) { return Expr(std::make_shared<const Value>(std::move(value))); }
NodePtr make_node(Node node);
/// Broadcasts `shape` with `other`, in place. The two must be known to be compatible.
void widen(Dims& shape, const Dims& other);
/// Returns the array's shape, with length 1 on its broadcast (stride 0) axes.
Dims varying_shape(const Array& array);
/// Returns the array's storage as a placeholder, or null if the array is real memory.
const Placeholder* placeholder_of(const Array& array);
/// The stage whose result a node reads, or null.
const Stage* stage_read_by(const Node& node);
/// The call whose result a node reads, or null.
const Call* call_read_by(const Node& node);
/// Adds a call to the graph, and returns an expression that loads its whole result.
Expr result_of(Call call, const Device& device);
/// A node that loads the whole result of a new stage.
NodePtr load_of(Stage stage);
NodePtr converted(const NodePtr& node, DType type);

/// These make stand-ins for a traced function's arguments. They stand for any array of the
/// example's layout, or any number of its kind.
Expr array_parameter(int index, const Array& example);
Expr number_parameter(int index, const Scalar& example);

/// Returns, for each element, the sum of its coordinates times the strides, as int64.
Expr positions(const Dims& shape, const Dims& strides);
/// Makes `x` a stage. With a `fold`, it is reduced along the axes on which `result_shape` is 1.
Expr staged(const Expr& x, std::optional<Op> fold, const Dims& result_shape);
/// Like `staged`, but makes no stage if each result has one term or none. If it has none, `fold`
/// must be add or multiply.
Expr folded(const Expr& x, Op fold, const Dims& result_shape);
/// How many of the elements of `shape` go into each one of `result_shape`.
i64 folded_count(const Dims& shape, const Dims& result_shape);
/// Returns the slices of `x` that a reduction combines, if it is along one axis; otherwise none.
std::vector<Expr> elements_along(const Expr& x, const Dims& result_shape);
/// Returns `x` with a new shape, after `change` has adapted each node that reads an array. It
/// copies the graph, so it is only for small graphs.
Expr with_operands_changed(const Expr& x, const Dims& shape, FunctionRef<void(Node&)> change);
/// Applies a function that makes views to an expression. It takes a constant time: the view of a
/// costly value is left pending, as an optional stage, until a schedule knows the value's uses.
Expr viewed(const Expr& x, FunctionRef<Array(const Array&)> view);
/// Like `viewed`, for a reshape. The value is stored first if its operands cannot be reshaped.
Expr reshaped(const Expr& x, const Dims& shape);

/// Returns the result type by NumPy's promotion rules, in which bare numbers are weakly typed.
DType common_type(const Expr& a, const Expr& b);
/// Converts `x` to a type that it promotes to. Nothing is rounded to a float narrower than float32.
Expr promoted(const Expr& x, DType type);
/// Adds a node for `op`. The arguments must be real and already promoted. A result of a narrow
/// integer type wraps around.
Expr apply(std::string_view name, Op op, DType type, std::initializer_list<Expr> args);

/// Returns the bits of `x` as another real type of the same size.
Expr reinterpreted(const Expr& x, DType type);

/// Whether the expression is known to run on a GPU.
inline bool is_for_gpu(const Expr& x) {
  return x.value().device && x.value().device->backend() != Backend::cpu;
}

/// Makes a complex expression from its real and imaginary parts.
Expr from_parts(const Expr& real, const Expr& imag);
/// Broadcasts `x` to `shape`, without checking that it can be.
Expr spread(const Expr& x, const Dims& shape);

}  // namespace sennit::expr

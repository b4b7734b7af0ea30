#include "expr/graph.hpp"

#include <unordered_map>

#include "core/conversion.hpp"
#include "core/fail.hpp"
#include "core/overlap.hpp"
#include "sennit/maths.hpp"
#include "sennit/views.hpp"

namespace sennit {
namespace expr {
namespace {

// Graphs are walked and freed by recursion, so their depth is limited to protect the stack.
constexpr int max_depth = 10'000;
// A stage or a call takes several stack frames to walk, so it counts as this many levels.
constexpr int depth_of_stage = 8;

Array stand_in(std::shared_ptr<Placeholder> storage, DType type, const Dims& shape,
               const Dims& strides) {
  storage->device = &Device().state();
  return ArrayAccess::make(std::move(storage), type, shape, strides);
}

/// Returns a value of `type` that `leaf`, a load or a scalar, reads. In memory it has the type
/// `stored`. A complex value gets one copy of the leaf for each part.
Value from_leaf(Node leaf, DType type, DType stored) {
  leaf.type = part_of(stored);
  Value value{type, {}, std::nullopt, converted(make_node(leaf), working_type(type)), nullptr};
  leaf.part = 1;
  if (is_complex(type)) value.imag = make_node(std::move(leaf));
  return value;
}

Value loaded(const Array& array, std::optional<Device> device) {
  Value value =
      from_leaf({.op = Op::load, .type = {}, .array = array}, array.dtype(), array.dtype());
  value.shape = array.shape();
  value.device = device;
  return value;
}

Value typed_number(Number number, DType type, DType stored) {
  number.type = stored;
  return from_leaf({.op = Op::scalar, .type = {}, .number = number}, type, stored);
}

Value weak_number(const Number& number) {
  Value value = typed_number(number, dtype_of(number.value), dtype_of(number.value));
  value.weak = number;
  return value;
}

/// Orders the kinds of type for promotion: bool, integer, real, complex.
int promotion_rank(DType type) {
  return type == DType::bool_ ? 0 : is_integer(type) ? 1 : is_complex(type) ? 3 : 2;
}

// Merges an operand's device and shape into a result's, and throws if they do not agree.
void merge_operand(std::string_view name, Value& into, const Value& other) {
  if (into.device && other.device && *into.device != *other.device) {
    fail("{}: one operand is on {}, and another on {}", name, to_string(*into.device),
         to_string(*other.device));
  }
  if (!into.device) into.device = other.device;
  Dims shape = into.shape;
  while (shape.size() < other.shape.size()) shape.insert(0, 1);
  for (int axis = 0; axis < other.shape.size(); ++axis) {
    i64& length = shape[shape.size() - other.shape.size() + axis];
    if (length == 1) length = other.shape[axis];
    if (length != other.shape[axis] && other.shape[axis] != 1) {
      fail("{}: cannot broadcast shapes {} and {} together", name, to_string(into.shape),
           to_string(other.shape));
    }
  }
  check_shape(name, shape, 1);
  into.shape = shape;
}

Expr in_stage(const Expr& x, Stage stage) {
  const auto load = [&](const NodePtr& part) {
    stage.value = part;
    return part ? load_of(stage) : nullptr;
  };
  const Value& value = x.value();
  return make({value.type, stage.result_shape, value.device, load(value.real), load(value.imag)});
}

Expr with_viewed_operands(const Expr& x, const Dims& shape, FunctionRef<Array(const Array&)> view) {
  return with_operands_changed(x, shape, [&](Node& operand) {
    operand.array = view(broadcast_to(*operand.array, x.shape()));
  });
}

bool is_trivial(const Value& value) {
  return value.real->cost <= trivial_cost && (!value.imag || value.imag->cost <= trivial_cost);
}

// Wraps `x` in an optional stage, which a view can refer to until a schedule resolves it.
Expr pending(const Expr& x) {
  return in_stage(x, {.shape = x.shape(), .result_shape = x.shape(), .is_optional = true});
}

/// A row-major array without memory, on which a view can be tried.
Array layout_of(const Dims& shape) {
  return stand_in(std::make_shared<Placeholder>(), DType::uint8, shape, row_major_strides(shape));
}

}  // namespace

void widen(Dims& shape, const Dims& other) {
  while (shape.size() < other.size()) shape.insert(0, 1);
  for (int back = 1; back <= other.size(); ++back) {
    if (other[other.size() - back] != 1) shape[shape.size() - back] = other[other.size() - back];
  }
}

Dims varying_shape(const Array& array) {
  Dims shape = array.shape();
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (array.strides()[axis] == 0) shape[axis] = std::min<i64>(shape[axis], 1);
  }
  return shape;
}

const Placeholder* placeholder_of(const Array& array) {
  return dynamic_cast<const Placeholder*>(&ArrayAccess::storage(array));
}

const Stage* stage_read_by(const Node& node) {
  const Placeholder* source = node.array ? placeholder_of(*node.array) : nullptr;
  return source != nullptr && source->stage ? &*source->stage : nullptr;
}

const Call* call_read_by(const Node& node) {
  const Placeholder* source = node.array ? placeholder_of(*node.array) : nullptr;
  return source != nullptr && source->call ? &*source->call : nullptr;
}

Expr result_of(Call call, const Device& device) {
  auto storage = std::make_shared<Placeholder>();
  const Call& kept = storage->call.emplace(std::move(call));
  return make(
      loaded(stand_in(storage, kept.type, kept.shape, row_major_strides(kept.shape)), device));
}

NodePtr make_node(Node node) {
  const auto follow = [&](const Node& part, int steps) {
    node.depth = std::max(node.depth, part.depth + steps);
    node.has_costly_part = node.has_costly_part || part.has_costly_part || part.cost > trivial_cost;
  };
  node.cost = cost_of(node.op);
  for (const NodePtr& arg : node.args) {
    if (!arg) continue;
    follow(*arg, 1);
    node.cost = std::min(node.cost + arg->cost, greatest_cost);
  }
  if (const Stage* stage = stage_read_by(node)) {
    follow(*stage->value, stage->is_optional ? 1 : depth_of_stage);
    node.has_costly_part = node.has_costly_part || stage->is_optional;
  }
  if (const Call* call = call_read_by(node)) {
    for (const auto& [input, shape] : call->inputs) follow(*input, depth_of_stage);
  }
  if (node.depth > max_depth)
    fail("an expression may nest {} steps deep; run a part of it first", max_depth);
  return std::make_shared<const Node>(std::move(node));
}

NodePtr load_of(Stage stage) {
  const DType type = stage.value->type;
  const Dims shape = stage.result_shape;
  auto storage = std::make_shared<Placeholder>();
  storage->stage = std::move(stage);
  return make_node({.op = Op::load,
                    .type = type,
                    .array = stand_in(storage, type, shape, row_major_strides(shape))});
}

NodePtr converted(const NodePtr& node, DType type) {
  return node->type == type ? node : make_node({Op::convert, type, {node}});
}

Expr array_parameter(int index, const Array& example) {
  auto storage = std::make_shared<Placeholder>();
  storage->parameter = index;
  return make(loaded(stand_in(storage, example.dtype(), example.shape(), example.strides()),
                     example.device()));
}

Expr number_parameter(int index, const Scalar& example) {
  return make(weak_number({example, index}));
}

Expr positions(const Dims& shape, const Dims& strides) {
  const Array array = stand_in(std::make_shared<Placeholder>(), DType::uint8, shape, strides);
  return make({DType::int64, shape, std::nullopt,
               make_node({.op = Op::position, .type = DType::int64, .array = array}), nullptr});
}

Expr staged(const Expr& x, std::optional<Op> fold, const Dims& result_shape) {
  return in_stage(x, {.shape = x.shape(), .fold = fold, .result_shape = result_shape});
}

i64 folded_count(const Dims& shape, const Dims& result_shape) {
  i64 count = 1;
  for (int axis = 0; axis < shape.size(); ++axis)
    count *= result_shape[axis] == 1 ? shape[axis] : 1;
  return count;
}

std::vector<Expr> elements_along(const Expr& x, const Dims& result_shape) {
  const i64 count = folded_count(x.shape(), result_shape);
  std::vector<Expr> elements;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    for (i64 i = 0; i < count && x.shape()[axis] == count && result_shape[axis] == 1; ++i)
      elements.push_back(viewed(x, [&](const Array& a) { return a.slice(axis, {i, i + 1}); }));
  }
  return elements;
}

Expr folded(const Expr& x, Op fold, const Dims& result_shape) {
  const i64 count = folded_count(x.shape(), result_shape);
  if (count == 1) return positive(x);
  if (count > 0) return staged(positive(x), fold, result_shape);
  Value identity = spread(promoted(fold == Op::add ? 0 : 1, x.dtype()), result_shape).value();
  identity.device = x.value().device;
  return make(std::move(identity));
}

Expr with_operands_changed(const Expr& x, const Dims& shape, FunctionRef<void(Node&)> change) {
  std::unordered_map<const Node*, NodePtr> done;
  const auto rebuild = [&](const auto& self, const NodePtr& node) -> NodePtr {
    if (!node) return nullptr;
    if (const auto known = done.find(node.get()); known != done.end()) return known->second;
    Node fresh = *node;
    for (NodePtr& arg : fresh.args) arg = self(self, arg);
    if (fresh.array) change(fresh);
    return done[node.get()] = make_node(std::move(fresh));
  };
  const Value& value = x.value();
  return make({value.type, shape, value.device, rebuild(rebuild, value.real),
               rebuild(rebuild, value.imag)});
}

Expr viewed(const Expr& x, FunctionRef<Array(const Array&)> view) {
  const Array whole = layout_of(x.shape());
  const Array part = view(whole);
  if (!x.value().weak && same_elements(whole, part)) return x;
  return with_viewed_operands(is_trivial(x.value()) ? x : pending(x), part.shape(), view);
}

Expr reshaped(const Expr& x, const Dims& shape) {
  const Dims resolved = layout_of(x.shape()).reshape(shape).shape();
  if (!x.value().weak && resolved == x.shape()) return x;
  bool needs_copy = false;
  const auto view = [&](const Array& array) {
    const auto strides = reshaped_strides(array.shape(), array.strides(), resolved);
    needs_copy = needs_copy || !strides;
    return restride(array, array.dtype(), resolved, strides.value_or(resolved));
  };
  if (is_trivial(x.value())) {
    Expr result = with_viewed_operands(x, resolved, view);
    if (!needs_copy) return result;
  }
  return with_viewed_operands(pending(x), resolved, view);
}

DType common_type(const Expr& a, const Expr& b) {
  const bool a_weak = a.value().weak.has_value();
  if (a_weak == b.value().weak.has_value()) {
    return a_weak && is_integer(a.dtype()) && is_integer(b.dtype())
               ? DType::int64
               : result_type(a.dtype(), b.dtype());
  }
  const DType weak = (a_weak ? a : b).dtype();
  const DType strong = (a_weak ? b : a).dtype();
  if (promotion_rank(weak) <= promotion_rank(strong)) return strong;
  if (is_floating(strong)) return result_type(strong, DType::complex64);
  return is_integer(weak) ? DType::int64 : weak;
}

Expr promoted(const Expr& x, DType type) {
  Value value = x.value();
  if (value.weak)
    return make(typed_number(*value.weak, type, is_narrow_float(type) ? DType::float32 : type));
  if (value.type == type) return x;
  value.type = type;
  value.real = converted(value.real, working_type(type));
  if (is_complex(type)) {
    value.imag = value.imag ? converted(value.imag, working_type(type))
                            : promoted(0, part_of(type)).value().real;
  }
  return make(std::move(value));
}

Expr apply(std::string_view name, Op op, DType type, std::initializer_list<Expr> args) {
  Value value{type, {}, std::nullopt, nullptr, nullptr};
  Node node{op, working_type(type)};
  for (const Expr& arg : args) {
    merge_operand(name, value, arg.value());
    node.args[&arg - args.begin()] = arg.value().real;
  }
  value.real = make_node(std::move(node));
  const bool stays_in_range = is_test(op) || op == Op::select || op == Op::minimum ||
                              op == Op::maximum || (op >= Op::bit_and && op <= Op::bit_xor);
  if (!is_floating(type) && !stays_in_range)
    value.real = converted(converted(value.real, type), working_type(type));
  return make(std::move(value));
}

Expr reinterpreted(const Expr& x, DType type) {
  Value value = x.value();
  value.real = converted(make_node({Op::reinterpret, type, {converted(value.real, x.dtype())}}),
                         working_type(type));
  value.type = type;
  return make(std::move(value));
}

Expr from_parts(const Expr& real, const Expr& imag) {
  const DType part = common_type(real, imag);
  Value value = promoted(real, part).value();
  merge_operand("complex", value, imag.value());
  value.type = result_type(part, DType::complex64);
  value.imag = promoted(imag, part).value().real;
  return make(std::move(value));
}

Expr spread(const Expr& x, const Dims& shape) {
  Value value = promoted(x, x.dtype()).value();
  value.shape = shape;
  return make(std::move(value));
}

}  // namespace expr

using namespace expr;

Expr::Expr(const Array& array) : Expr(make(loaded(array, array.device()))) {}
Expr::Expr(const Scalar& scalar) : Expr(make(weak_number({scalar}))) {}

const Dims& Expr::shape() const { return value_->shape; }
DType Expr::dtype() const { return value_->type; }

Expr Expr::operator[](std::initializer_list<Index> indices) const {
  return viewed(*this, [&](const Array& array) { return array[indices]; });
}

Expr Expr::permute(const Dims& axes) const {
  return viewed(*this, [&](const Array& array) { return array.permute(axes); });
}

Expr Expr::reshape(const Dims& shape) const { return reshaped(*this, shape); }

Expr astype(const Expr& x, DType type) {
  check_convertible("astype", x.dtype(), type);
  if (x.value().weak) return make(typed_number(*x.value().weak, type, type));
  if (is_complex(type)) return promoted(x, type);
  if (is_complex(x.dtype())) return x != 0;
  Value value = x.value();
  value.type = type;
  value.real = converted(converted(value.real, type), working_type(type));
  return make(std::move(value));
}

Expr real(const Expr& x) {
  const Value value = promoted(x, x.dtype()).value();
  return make({part_of(value.type), value.shape, value.device, value.real, nullptr});
}

Expr imag(const Expr& x) {
  const Value value = promoted(x, x.dtype()).value();
  if (!value.imag) fail<TypeError>("imag: {} has no imaginary part", to_string(value.type));
  return make({part_of(value.type), value.shape, value.device, value.imag, nullptr});
}

}  // namespace sennit

#include "expr/graph.hpp"

#include <unordered_map>

#include "core/conversion.hpp"
#include "core/fail.hpp"
#include "sennit/maths.hpp"
#include "sennit/views.hpp"

namespace sennit {
namespace expr {
namespace {

// Graphs are walked and freed by recursion.
constexpr int max_depth = 10'000;

const Placeholder* placeholder_of(const Array& array) {
  return dynamic_cast<const Placeholder*>(&ArrayAccess::storage(array));
}

Array stand_in(std::shared_ptr<Placeholder> storage, DType type, const Dims& shape,
               const Dims& strides) {
  storage->device = &Device().state();
  return ArrayAccess::make(std::move(storage), type, shape, strides);
}

/// A value of `type` whose parts are read by `leaf`.
Value from_leaf(Node leaf, DType type, DType stored) {
  leaf.type = part_of(stored);
  Value value{type, {}, std::nullopt, converted(make_node(leaf), working_type(type)), nullptr};
  leaf.part = 1;
  if (is_complex(type)) value.imag = make_node(std::move(leaf));
  return value;
}

Value loaded(const Array& array, std::optional<Device> device, Node leaf = {Op::load, {}}) {
  leaf.array = array;
  Value value = from_leaf(std::move(leaf), array.dtype(), array.dtype());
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

/// Bool, integer, real or complex.
int rank_of(DType type) {
  return type == DType::bool_ ? 0 : is_integer(type) ? 1 : is_complex(type) ? 3 : 2;
}

void join(std::string_view name, Value& into, const Value& other) {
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

}  // namespace

NodePtr make_node(Node node) {
  for (const NodePtr& arg : node.args) node.depth = std::max(node.depth, arg ? arg->depth + 1 : 0);
  if (const Placeholder* source = node.array ? placeholder_of(*node.array) : nullptr;
      source && source->stage) {
    node.depth = std::max(node.depth, source->stage->value->depth + 8);
  }
  if (node.depth > max_depth)
    fail("an expression may nest {} steps deep; run a part of it first", max_depth);
  return std::make_shared<const Node>(std::move(node));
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

Expr gathered(const Array& array, const Expr& bytes) {
  Value value = loaded(array, array.device(), {Op::gather, {}, {bytes.value().real}});
  join("take", value, bytes.value());
  return make(std::move(value));
}

Expr staged(const Expr& x, std::optional<Op> fold, const Dims& result_shape) {
  const auto stage = [&](const NodePtr& part) {
    auto storage = std::make_shared<Placeholder>();
    storage->stage = {part, x.shape(), fold, result_shape};
    return loaded(stand_in(storage, part->type, result_shape, row_major_strides(result_shape)), {})
        .real;
  };
  const Value& value = x.value();
  return make({value.type, result_shape, value.device, stage(value.real),
               value.imag ? stage(value.imag) : nullptr});
}

Expr viewed(const Expr& x, FunctionRef<Array(const Array&)> view) {
  std::unordered_map<const Node*, NodePtr> done;
  const auto rebuild = [&](const auto& self, const NodePtr& node) -> NodePtr {
    if (!node) return nullptr;
    if (const auto known = done.find(node.get()); known != done.end()) return known->second;
    const std::array args{self(self, node->args[0]), self(self, node->args[1]),
                          self(self, node->args[2])};
    return done[node.get()] = [&]() __attribute__((noinline)) {
      Node fresh = *node;
      fresh.args = args;
      if (fresh.array) fresh.array = view(broadcast_to(*fresh.array, x.shape()));
      return make_node(std::move(fresh));
    }
    ();
  };
  const Value& value = x.value();
  const Dims shape =
      view(*positions(x.shape(), row_major_strides(x.shape())).value().real->array).shape();
  return make({value.type, shape, value.device, rebuild(rebuild, value.real),
               rebuild(rebuild, value.imag)});
}

Expr reshaped(const Expr& x, const Dims& shape) {
  const Dims resolved = positions(x.shape(), row_major_strides(x.shape()))
                            .value()
                            .real->array->reshape(shape)
                            .shape();
  bool needs_copy = false;
  const auto view = [&](const Array& array) {
    const auto strides = reshaped_strides(array.shape(), array.strides(), resolved);
    needs_copy = needs_copy || !strides;
    return restride(array, array.dtype(), resolved, strides.value_or(resolved));
  };
  const Expr result = viewed(x, view);
  return needs_copy ? viewed(staged(x, std::nullopt, x.shape()), view) : result;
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
  if (rank_of(weak) <= rank_of(strong)) return strong;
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
    join(name, value, arg.value());
    node.args[&arg - args.begin()] = arg.value().real;
  }
  value.real = make_node(std::move(node));
  const bool stays_in_range = is_test(op) || op == Op::select || op == Op::minimum ||
                              op == Op::maximum || (op >= Op::bit_and && op <= Op::bit_xor);
  if (!is_floating(type) && !stays_in_range)
    value.real = converted(converted(value.real, type), working_type(type));
  return make(std::move(value));
}

Expr from_parts(const Expr& real, const Expr& imag) {
  const DType part = common_type(real, imag);
  Value value = promoted(real, part).value();
  join("complex", value, imag.value());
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

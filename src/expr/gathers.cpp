#include "expr/gathers.hpp"

#include "sennit/maths.hpp"
#include "sennit/views.hpp"

namespace sennit::expr {
namespace {

/// Indices below this are computed in int32, which still holds sums and doublings of a few of them.
constexpr i64 int32_index_limit = i64{1} << 28;

/// Whether the node is a cheap formula of arrays in memory. If so, the gather is applied to those
/// arrays and the formula comes after it, so nothing has to be stored.
bool can_follow_gather(const NodePtr& node) {
  if (!node) return true;
  const Stage* stage = stage_read_by(*node);
  return node->cost <= trivial_cost && node->op != Op::gather && node->op != Op::position &&
         (stage == nullptr || !stage->is_optional) &&
         std::ranges::all_of(node->args, can_follow_gather);
}

/// Turns a load into a gather from `source`. The other arguments are those of `gathered`.
Node gather_from(Node load, const Array& source, const Dims& shape, const Dims& own_axes,
                 const std::vector<AxisPositions>& read) {
  const i64 size = size_of(source.dtype());
  load.reach = {0, size};
  for (const auto& [axis, positions] : read) {
    const i64 farthest = (source.shape(axis) - 1) * source.strides()[axis] * size;
    (farthest < 0 ? load.reach.begin : load.reach.end) += farthest;
  }
  const DType type = load.reach.size() < 8 * int32_index_limit ? DType::int32 : DType::int64;
  std::optional<Expr> bytes;
  for (const auto& [axis, positions] : read) {
    const i64 stride = source.shape(axis) > 1 ? source.strides()[axis] * size : 0;
    const Expr term = astype(positions, type) * stride;
    bytes = bytes ? *bytes + term : term;
  }
  Dims strides = shape;
  for (int axis = 0; axis < shape.size(); ++axis)
    strides[axis] = own_axes[axis] == none ? 0 : source.strides()[own_axes[axis]];
  load.op = Op::gather;
  load.args[0] = astype(*bytes, DType::int64).value().real;
  load.array = restride(source, source.dtype(), shape, strides);
  return load;
}

}  // namespace

Expr gathered(const Expr& x, const Dims& shape, const Dims& own_axes,
              const std::vector<AxisPositions>& read) {
  const Expr typed = promoted(x, x.dtype());
  const bool is_cheap =
      can_follow_gather(typed.value().real) && can_follow_gather(typed.value().imag);
  const auto gather = [&](Node& load) {
    load = gather_from(load, broadcast_to(*load.array, x.shape()), shape, own_axes, read);
  };
  Value value = with_operands_changed(is_cheap ? typed : staged(typed, std::nullopt, x.shape()),
                                      shape, gather)
                    .value();
  for (const auto& [axis, positions] : read) {
    if (!value.device) value.device = positions.value().device;
  }
  return make(std::move(value));
}

Expr coordinates(const Dims& shape, int axis) {
  Dims lengths = Dims::filled(shape.size(), 1);
  Dims strides = Dims::filled(shape.size(), 0);
  lengths[axis] = shape[axis];
  strides[axis] = 1;
  return astype(positions(lengths, strides),
                shape[axis] < int32_index_limit ? DType::int32 : DType::int64);
}

}  // namespace sennit::expr

#include "expr/cpu/affine.hpp"

#include <algorithm>
#include <ranges>

namespace sennit::expr::host {
namespace {

/// Larger values are not followed, so that no sum of two can overflow.
constexpr i64 largest_followed = i64{1} << 56;

bool is_constant(const Placement& value) {
  return std::ranges::count(value.strides, 0) == value.strides.size();
}

/// Returns `a + factor * b`, or nothing if a product is too large.
std::optional<Placement> add_multiple(Placement a, i64 factor, const Placement& b) {
  const auto add = [&](i64& sum, i64 term) {
    if (term != 0 && std::abs(factor) > largest_followed / std::abs(term)) return false;
    sum += factor * term;
    return true;
  };
  for (int axis = 0; axis < a.strides.size(); ++axis) {
    if (!add(a.strides[axis], b.strides[axis])) return std::nullopt;
  }
  return add(a.offset, b.offset) ? std::optional(a) : std::nullopt;
}

/// Whether to cut an axis of length `whole` down to `kept`, if a step along it passes `step`
/// elements. The two parts of a rolled row would each read all of it. So a cut must take only a
/// border, of up to an eighth, or leave very long runs. A minimum or a maximum is exempt, since it
/// marks where a join changes its source, and the parts then read different arrays.
bool is_worth_cutting(Op op, i64 whole, i64 kept, i64 step) {
  constexpr i64 very_long_run = 32'768;
  const bool rereads = op != Op::minimum && op != Op::maximum && 8 * kept < 7 * whole;
  return kept == whole || kept * step >= (rereads ? very_long_run : least_single_gapped_row);
}

}  // namespace

AffineValues::AffineValues(const Pass& pass) : pass_(pass) {
  for (const i64 length : pass.shape) box_.push_back({0, length});
  values_.reserve(pass.program.code.size());
  for (const Instruction& instruction : pass.program.code) {
    std::optional<Placement> value;
    if (!is_floating(instruction.type)) value = evaluate(instruction);
    values_.push_back(value && fits(*value, instruction.type) ? value : std::nullopt);
  }
}

std::optional<i32> AffineValues::chosen_side(const Instruction& instruction) const {
  if (instruction.op != Op::select) return std::nullopt;
  const std::optional<Placement>& condition = values_[instruction.args[2]];
  if (!condition || !is_constant(*condition)) return std::nullopt;
  return instruction.args[condition->offset != 0 ? 0 : 1];
}

std::optional<Placement> AffineValues::evaluate(const Instruction& instruction) {
  if (instruction.op == Op::position) return pass_.at[instruction.source];
  if (instruction.op == Op::scalar) {
    const u64 bits = pass_.scalars[instruction.source];
    return constant(instruction.type == DType::int32 ? static_cast<i32>(bits)
                                                     : static_cast<i64>(bits));
  }
  if (const std::optional<i32> side = chosen_side(instruction)) return values_[*side];
  const i32 a = instruction.args[0];
  const i32 b = instruction.args[1];
  if (a == none || !values_[a]) return std::nullopt;
  if (instruction.op == Op::convert) return values_[a];
  if (b == none || !values_[b]) return std::nullopt;
  return combine(instruction.op, *values_[a], *values_[b]);
}

std::optional<Placement> AffineValues::combine(Op op, const Placement& a, const Placement& b) {
  const auto choose = [](std::optional<bool> test, const Placement& yes, const Placement& no) {
    return test ? std::optional(*test ? yes : no) : std::nullopt;
  };
  switch (op) {
    case Op::add: return add_multiple(a, 1, b);
    case Op::subtract: return add_multiple(a, -1, b);
    case Op::multiply:
      if (is_constant(a)) return add_multiple(constant(0), a.offset, b);
      return is_constant(b) ? add_multiple(constant(0), b.offset, a) : std::nullopt;
    case Op::minimum: return choose(decide_less(op, b, a), b, a);
    case Op::maximum: return choose(decide_less(op, a, b), b, a);
    case Op::less: return choose(decide_less(op, a, b), constant(1), constant(0));
    case Op::less_equal: return choose(decide_less(op, b, a), constant(0), constant(1));
    case Op::equal: {
      const std::optional<bool> is_below = decide_less(op, a, b);
      if (is_below != false) return choose(is_below, constant(0), constant(1));
      return choose(decide_less(op, b, a), constant(0), constant(1));
    }
    case Op::bit_and:
      if (!is_constant(a) || !is_constant(b)) return std::nullopt;
      return constant(a.offset & b.offset);
    default: return std::nullopt;
  }
}

// A comparison is left undecided if it depends on several axes, or would leave short runs.
std::optional<bool> AffineValues::decide_less(Op op, const Placement& a, const Placement& b) {
  const std::optional<Placement> gap = add_multiple(a, -1, b);
  if (!gap || std::ranges::count(gap->strides, 0) + 1 < gap->strides.size()) return std::nullopt;
  if (is_constant(*gap)) return gap->offset < 0;

  const auto axis =
      static_cast<int>(std::ranges::find_if(gap->strides, [](i64 stride) { return stride != 0; }) -
                       gap->strides.begin());
  const auto holds_at = [&](i64 i) { return gap->offset + i * gap->strides[axis] < 0; };
  Range kept = box_[axis];
  // The answer changes at most once along the axis.
  const auto coordinates = std::views::iota(kept.begin, kept.end);
  const auto is_as_first = [&](i64 i) { return holds_at(i) == holds_at(kept.begin); };
  const i64 seam =
      kept.begin + (std::ranges::partition_point(coordinates, is_as_first) - coordinates.begin());
  const i64 centre = pass_.shape[axis] / 2;
  (centre < seam ? kept.end : kept.begin) = seam;
  const i64 step = row_major_strides(pass_.shape)[axis];
  if (!is_worth_cutting(op, box_[axis].size(), kept.size(), step)) return std::nullopt;
  box_[axis] = kept;
  return holds_at(centre);
}

// Where a value fits its type all over the pass, the program's arithmetic cannot have wrapped.
bool AffineValues::fits(const Placement& value, DType type) const {
  double reach = std::abs(static_cast<double>(value.offset));
  for (int axis = 0; axis < pass_.shape.size(); ++axis)
    reach +=
        std::abs(static_cast<double>(value.strides[axis])) * static_cast<double>(pass_.shape[axis]);
  if (reach > largest_followed) return false;
  const bool is_signed = kind_of(type) == Kind::signed_integer;
  const i64 bits = type == DType::bool_ ? 1 : 8 * size_of(type) - (is_signed ? 1 : 0);
  const i64 end = i64{1} << std::min<i64>(bits, 62);
  const Range span = byte_span(pass_.shape, value, 1);
  return span.begin >= (is_signed ? -end : 0) && span.end <= end;
}

}  // namespace sennit::expr::host

#include "expr/pass.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>

#include "cpu/threads.hpp"

namespace sennit::expr {
namespace {

/// Points a pass's reductions at new arrays, and sets up the pass that folds those.
void divert_reductions(Pass& pass, i64 splits, Pass& next, std::vector<Array>& partial,
                       Allocate allocate) {
  const Dims kept = pass.axes(false);
  next.shape = permuted(pass.shape, kept);
  const i64 results = product(next.shape);
  next.shape.push_back(splits);
  // The next pass's innermost axis should be long. So if there are few results, the parts of each
  // one lie side by side; otherwise the results of each part do.
  constexpr i64 least_long_axis = 32;
  const bool splits_inside = results < least_long_axis;
  pass.splits = splits;
  pass.split_stride = splits_inside ? 1 : results;

  const int count = next.program.inputs();
  partial.reserve(count);
  for (int i = 0; i < count; ++i) {
    const int k = pass.program.operands() - count + i;
    next.arrays[count + i] = pass.arrays[k];
    next.at[count + i] = {pass.at[k].offset, permuted(pass.at[k].strides, kept)};
    next.at[count + i].strides.push_back(0);

    partial.push_back(allocate({results * splits}, pass.program.operand_types[k]));
    pass.arrays[k] = next.arrays[i] = &partial[i];
    pass.at[k].offset = address_of(partial[i]);
    i64 stride = pass.size(k) * (splits_inside ? splits : 1);
    for (const i64 axis : kept)
      pass.at[k].strides[axis] = std::exchange(stride, stride * pass.shape[axis]);
    next.at[i] = {pass.at[k].offset, permuted(pass.at[k].strides, kept)};
    next.at[i].strides.push_back(pass.split_stride * pass.size(k));
  }
}

template <class T>
bool all_in_range(const T* values, i64 count, T least) {
  std::atomic<bool> result = true;
  cpu::parallel_ranges(count, count * i64{sizeof(T)}, [&](Range range) {
    int outside = 0;
    for (const T value : std::span(values + range.begin, range.size())) {
      outside |= !(std::abs(value) >= least);
      outside |= std::abs(value) > std::numeric_limits<T>::max();
    }
    if (outside != 0) result = false;
  });
  return result;
}

}  // namespace

int leading_operand(const Pass& pass) {
  const int inputs = pass.program.inputs();
  if (pass.program.sinks[0].action == Action::store || inputs == 0) return inputs;
  int leader = 0;
  i64 most = 0;
  for (int k = 0; k < inputs; ++k) {
    const i64 bytes = pass.distinct_bytes(k);
    if (bytes > std::exchange(most, std::max(most, bytes))) leader = k;
  }
  return leader;
}

void simplify(Pass& pass) {
  const int count = pass.program.operands();
  std::array<Placement*, max_operands> operands{};
  for (int k = 0; k < count; ++k) operands[k] = &pass.at[k];
  std::swap(operands[0], operands[leading_operand(pass)]);
  sennit::simplify(pass.shape, std::span(operands.data(), count));
  if (!pass.shape.empty()) return;
  pass.shape = {1};
  for (int k = 0; k < count; ++k) pass.at[k].strides = {0};
}

i64 Pass::distinct_bytes(int operand) const {
  i64 bytes = arrays[operand] != nullptr ? size(operand) : 0;
  for (int axis = 0; axis < shape.size(); ++axis)
    bytes *= at[operand].strides[axis] != 0 ? shape[axis] : 1;
  return bytes;
}

int Pass::transposed_axis(int operand) const {
  constexpr i64 least_inner_stride_bytes = 64;
  constexpr i64 least_extent = 16;
  const Dims& strides = at[operand].strides;
  const auto loads = [&](const Instruction& each) {
    return each.op == Op::load && each.source == operand;
  };
  if (operand >= program.inputs() || reduces() ||
      std::abs(strides.back()) < least_inner_stride_bytes || shape.back() < least_extent)
    return none;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (std::abs(strides[axis]) == size(operand) && shape[axis] >= least_extent &&
        std::ranges::any_of(program.code, loads))
      return axis;
  }
  return none;
}

u64 identity_of(Op fold, DType type) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (is_floating(type)) {
    const double value = fold == Op::add        ? 0
                         : fold == Op::multiply ? 1
                         : fold == Op::minimum  ? infinity
                                                : -infinity;
    return type == DType::float64 ? std::bit_cast<u64>(value)
                                  : std::bit_cast<u32>(static_cast<float>(value));
  }
  if (fold == Op::add || fold == Op::multiply) return fold == Op::add ? 0 : 1;
  const u64 ones = ~u64{0} >> (64 - 8 * size_of(type));
  const u64 highest = kind_of(type) == Kind::signed_integer ? ones >> 1 : ones;
  return fold == Op::minimum ? highest : ones ^ highest;
}

void run_pass(Pass& pass, const Program& refold, const Device& device, Allocate allocate) {
  simplify(pass);
  Pass next(refold, {}, {});
  std::vector<Array> partial;
  const auto split = [&](i64 splits) {
    if (splits > 1) divert_reductions(pass, splits, next, partial, allocate);
  };
  device.backend() == Backend::cpu ? run_on_cpu(pass, split) : run_on_gpu(pass, device, split);
  if (pass.splits > 1) run_pass(next, refold, device, allocate);
}

bool all_in_range(const std::byte* values, i64 count, DType type, double least) {
  return type == DType::float32
             ? all_in_range(reinterpret_cast<const float*>(values), count,
                            static_cast<float>(least))
             : all_in_range(reinterpret_cast<const double*>(values), count, least);
}

}  // namespace sennit::expr

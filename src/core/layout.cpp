#include "core/layout.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/fail.hpp"

namespace sennit {

void Dims::refuse_rank() { fail("an array has at most {} axes", max_rank); }

std::string to_string(const Dims& dims) {
  std::string text;
  for (const i64 value : dims) text += (text.empty() ? "" : ", ") + std::to_string(value);
  return fmt::format("({}{})", text, dims.size() == 1 ? "," : "");
}

void check_shape(std::string_view operation, const Dims& shape, i64 element_size) {
  i64 bytes = element_size;
  for (const i64 length : shape) {
    if (length < 0) fail("{}: shape {} has a negative length", operation, to_string(shape));
    if (__builtin_mul_overflow(bytes, std::max<i64>(length, 1), &bytes) || bytes > max_bytes) {
      fail("{}: shape {} is past the limit of 2^56 bytes", operation, to_string(shape));
    }
  }
}

int checked_axis(std::string_view operation, i64 axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail<IndexError>("{}: there is no axis {} in {} dimensions", operation, axis, rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Dims row_major_strides(const Dims& shape) {
  Dims strides = shape;
  i64 stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= std::max<i64>(shape[axis], 1);
  }
  return strides;
}

Dims reversed(Dims dims) {
  std::reverse(dims.begin(), dims.end());
  return dims;
}

Dims permuted(const Dims& dims, const Dims& order) {
  Dims result;
  for (const i64 axis : order) result.push_back(dims[axis]);
  return result;
}

// This is an insertion sort, since std::stable_sort allocates.
Dims memory_order(const Dims& strides) {
  Dims order = strides;
  for (int axis = 0; axis < strides.size(); ++axis) {
    int slot = axis;
    for (; slot > 0 && std::abs(strides[order[slot - 1]]) < std::abs(strides[axis]); --slot) {
      order[slot] = order[slot - 1];
    }
    order[slot] = axis;
  }
  return order;
}

std::optional<Dims> reshaped_strides(const Dims& shape, const Dims& strides,
                                     const Dims& new_shape) {
  Dims result = row_major_strides(new_shape);
  if (product(shape) == 0) return result;
  // Each new axis, innermost first, is cut from a run of old axes that are adjacent in memory.
  int next = shape.size() - 1;
  i64 run = 1;
  i64 stride = 1;
  for (int axis = new_shape.size() - 1; axis >= 0; --axis) {
    for (; run % new_shape[axis] != 0; --next) {
      if (shape[next] == 1) continue;
      if (run == 1) stride = strides[next];
      if (strides[next] != stride * run) return std::nullopt;
      run *= shape[next];
    }
    result[axis] = stride;
    stride *= new_shape[axis];
    run /= new_shape[axis];
  }
  return result;
}

std::optional<Dims> broadcast_strides(const Dims& shape, const Dims& strides,
                                      const Dims& new_shape) {
  const int added = new_shape.size() - shape.size();
  if (added < 0) return std::nullopt;
  Dims result = Dims::filled(new_shape.size(), 0);
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == new_shape[added + axis]) {
      result[added + axis] = strides[axis];
    } else if (shape[axis] != 1) {
      return std::nullopt;
    }
  }
  return result;
}

Range byte_span(const Dims& shape, const Placement& placement, i64 element_size) {
  Range span{placement.offset, placement.offset + element_size};
  for (int axis = 0; axis < shape.size(); ++axis) {
    const i64 reach = (shape[axis] - 1) * placement.strides[axis];
    (reach < 0 ? span.begin : span.end) += reach;
  }
  return span;
}

Dims simplify(Dims& shape, std::span<Placement* const> operands, u32 pinned) {
  const auto is_pinned = [&](i64 axis) { return (pinned >> axis & 1) != 0; };
  Dims kept;
  for (const i64 axis : memory_order(operands[0]->strides)) {
    if (!is_pinned(axis)) {
      if (shape[axis] == 1) continue;
      if (operands[0]->strides[axis] < 0) {
        for (Placement* operand : operands) {
          operand->offset += (shape[axis] - 1) * operand->strides[axis];
          operand->strides[axis] = -operand->strides[axis];
        }
      }
      const auto adjacent = [&](const Placement* operand) {
        return operand->strides[kept.back()] == shape[axis] * operand->strides[axis];
      };
      if (!kept.empty() && !is_pinned(kept.back()) && std::ranges::all_of(operands, adjacent)) {
        shape[axis] *= shape[kept.back()];
        kept.pop_back();
      }
    }
    kept.push_back(axis);
  }
  shape = permuted(shape, kept);
  for (Placement* operand : operands) operand->strides = permuted(operand->strides, kept);
  return kept;
}

}  // namespace sennit

#include "array/dense/product.hpp"

#include <algorithm>
#include <limits>

#include "sennit/creation.hpp"
#include "sennit/views.hpp"

namespace sennit::dense {
namespace {

Dims batch_part(Dims dims) {
  dims.pop_back();
  dims.pop_back();
  return dims;
}

/// Views the same matrices with a new shape and placement for their batch axes.
Array rebatched(const Array& matrices, Dims shape, Placement batch) {
  for (const int axis : {matrices.ndim() - 2, matrices.ndim() - 1}) {
    shape.push_back(matrices.shape()[axis]);
    batch.strides.push_back(matrices.strides()[axis]);
  }
  return restride(matrices, matrices.dtype(), shape, batch.strides,
                  batch.offset * size_of(matrices.dtype()));
}

Array at_position(const Array& array, int axis, i64 position) {
  return moveaxis(array, axis, 0)[position];
}

/// The matrices along the last batch axis as one taller matrix, if a view can show them so.
std::optional<Array> stacked(const Array& matrices) {
  Dims shape = matrices.shape();
  const int axis = matrices.ndim() - 3;
  shape[axis + 1] *= shape[axis];
  shape.erase(axis);
  const auto strides = reshaped_strides(matrices.shape(), matrices.strides(), shape);
  if (!strides) return std::nullopt;
  return restride(matrices, matrices.dtype(), shape, *strides);
}

std::optional<Product> with_batch_in_rows(const Product& product) {
  const int axis = product.batch_rank() - 1;
  if (axis < 0 || product.b.strides()[axis] != 0) return std::nullopt;
  const std::optional<Array> a = stacked(product.a);
  const std::optional<Array> out = stacked(product.out);
  if (!a || !out) return std::nullopt;
  return Product{*a,          at_position(product.b, axis, 0), *out, product.type, product.alpha,
                 product.beta};
}

}  // namespace

DType Product::working() const {
  if (is_narrow_float(type)) return DType::float32;
  // Bools are multiplied by counting the true terms, and the count must not wrap around to zero.
  if (type == DType::bool_ && depth() >= std::numeric_limits<i32>::max()) return DType::int64;
  return size_of(type) < 4 ? DType::int32 : type;
}

cpu::Element Product::factor(const Scalar& value) const {
  return cpu::to_element("matmul", value, working());
}

Product Product::transposed() const {
  return {matrix_transpose(b), matrix_transpose(a), matrix_transpose(out), type, alpha, beta};
}

Product Product::simplified() const {
  if (batch_rank() == 0) return *this;
  Dims shape = batch_part(out.shape());
  Placement of_a{0, batch_part(a.strides())};
  Placement of_b{0, batch_part(b.strides())};
  Placement of_out{0, batch_part(out.strides())};
  simplify(shape, std::array{&of_out, &of_a, &of_b});
  Product merged{rebatched(a, shape, of_a),
                 rebatched(b, shape, of_b),
                 rebatched(out, shape, of_out),
                 type,
                 alpha,
                 beta};
  if (const auto taller = with_batch_in_rows(merged)) return *taller;
  if (const auto wider = with_batch_in_rows(merged.transposed())) return *wider;
  return merged;
}

void Product::for_each_part(int rank, FunctionRef<void(const Product&)> visit) const {
  if (batch_rank() <= rank) return visit(*this);
  const Dims lengths = batch_part(out.shape());
  const int shortest = static_cast<int>(std::ranges::min_element(lengths) - lengths.begin());
  for (i64 i = 0; i < lengths[shortest]; ++i) {
    const auto part = [&](const Array& array) { return at_position(array, shortest, i); };
    Product{part(a), part(b), part(out), type, alpha, beta}.for_each_part(rank, visit);
  }
}

Array row_major_copy(const Array& matrices, DType type) {
  Array distinct = matrices;
  for (int axis = 0; axis < matrices.ndim() - 2; ++axis) {
    if (matrices.strides()[axis] == 0) distinct = distinct.slice(axis, {0, 1});
  }
  return broadcast_to(copy(distinct, {.dtype = type}), matrices.shape());
}

}  // namespace sennit::dense

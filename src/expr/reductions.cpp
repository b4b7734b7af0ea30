// The reductions, made of the four folds that back ends have.
#include "sennit/reductions.hpp"

#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "expr/graph.hpp"
#include "sennit/maths.hpp"
#include "sennit/views.hpp"

namespace sennit {
namespace {

using namespace expr;

constexpr double infinity = std::numeric_limits<double>::infinity();

/// How sums that could leave a type's range are scaled back into it. The scales are powers of two,
/// so they round nothing. They suit up to 2^40 terms.
struct Scaling {
  /// A sum of squares below this may have lost its digits to underflow.
  double least_sum_of_squares;
  /// Brings the squares of the least values into range, and its inverse those of the greatest.
  double scale;
  double greatest;
};

/// Nothing for the types whose sums and squares are all in the range of their working type.
std::optional<Scaling> scaling_for(DType type) {
  if (part_of(type) == DType::float64)
    return Scaling{0x1p-900, 0x1p600, std::numeric_limits<double>::max()};
  if (part_of(type) == DType::float32 || type == DType::bfloat16)
    return Scaling{0x1p-70, 0x1p86, std::numeric_limits<float>::max()};
  return std::nullopt;
}

Expr squared_size(const Expr& x) {
  return is_complex(x.dtype()) ? square(real(x)) + square(imag(x)) : square(x);
}

/// Unlike a complex product, this makes no NaN of an infinite part.
Expr scaled(const Expr& x, double factor) {
  return is_complex(x.dtype()) ? from_parts(real(x) * factor, imag(x) * factor) : x * factor;
}

Expr floating(const Expr& x) { return is_floating(x.dtype()) ? x : promoted(x, DType::float64); }

/// The axes that one call reduces.
class Reduction {
 public:
  template <class Options>
  Reduction(std::string_view name, const Dims& shape, const Options& options)
      : name_(name), shape_(shape), kept_(shape), keepdims_(options.keepdims) {
    if (!options.axis.chosen) axes_ = ~0U;
    for (const i64 given : options.axis.chosen.value_or(Dims())) {
      const int axis = checked_axis(name, given, shape.size());
      if (has(axis)) fail("{}: axis {} is repeated", name, axis);
      axes_ |= 1U << axis;
    }
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (has(axis)) count_ *= std::exchange(kept_[axis], 1);
    }
  }

  i64 count() const { return count_; }

  /// These keep the reduced axes, so their results broadcast against `x`.
  Expr fold(Op op, const Expr& x) const {
    if (count_ == 1) return positive(x);
    if (count_ > 0)
      return op == Op::multiply && is_complex(x.dtype()) ? product_by_halves(x)
                                                         : staged(positive(x), op, kept_);
    if (op == Op::minimum || op == Op::maximum)
      fail("{}: there are no elements along the axes of shape {}", name_, to_string(shape_));
    Value identity = spread(promoted(op == Op::add ? 0 : 1, x.dtype()), kept_).value();
    identity.device = x.value().device;
    return make(std::move(identity));
  }

  Expr extreme(Op op, const Expr& x) const {
    if (is_complex(x.dtype()))
      fail<TypeError>("{}: not defined for {}", name_, to_string(x.dtype()));
    return fold(op, x);
  }

  Expr mean(const Expr& x) const {
    const auto count = static_cast<double>(count_);
    const std::optional<Scaling> scaling = scaling_for(x.dtype());
    if (!scaling || count_ < 2) return fold(Op::add, floating(x)) / count;
    if (is_complex(x.dtype())) return from_parts(mean(real(x)), mean(imag(x)));
    const Expr plain = plain_sum(x);
    const Expr shrunk = fallback_sum(x * (1 / scaling->scale), plain, 0) / count;
    // The mean of finite values is finite, even if rounding has taken it past the greatest.
    const Expr bounded = clip(shrunk * scaling->scale, -scaling->greatest, scaling->greatest);
    return where(abs(plain) < infinity, plain / count,
                 where(abs(shrunk) < infinity, bounded, shrunk));
  }

  /// Adds up the squares of `x`, or of its differences from its mean. `finish` turns a sum of
  /// squares, of values in units of some power of two, into the result.
  Expr from_squares(const Expr& given, bool about_mean,
                    FunctionRef<Expr(const Expr& sum, double unit)> finish) const {
    const auto count = static_cast<double>(count_);
    const Expr x = floating(given);
    const Expr terms = about_mean ? x - plain_sum(x) / count : x;
    const std::optional<Scaling> scaling = scaling_for(given.dtype());
    if (!scaling || count_ == 0) return finish(fold(Op::add, squared_size(terms)), 1);
    const double least = scaling->least_sum_of_squares;
    const double scale = scaling->scale;
    const Expr plain = plain_sum(squared_size(terms));
    const auto sum_of = [&](const Expr& y) { return fallback_sum(y, plain, least); };

    const Expr grown = sum_of(squared_size(scaled(terms, scale)));
    // The mean and the differences may overflow too, so they are taken again after shrinking.
    Expr small = scaled(x, 1 / scale);
    if (about_mean) small = small - sum_of(small) / count;
    Expr shrunk = sum_of(squared_size(small));
    if (about_mean) {
      // Even the square of the mean's rounding error may overflow, so that error is taken out.
      const Expr rest = shrunk - squared_size(sum_of(small) / std::sqrt(count));
      const double noise = part_of(x.dtype()) == DType::float64 ? 0x1p-48 : 0x1p-19;
      shrunk = where(rest < shrunk * noise, 0, rest);
    }
    return where((plain >= least) & (plain < infinity), finish(plain, 1),
                 where(grown < infinity, finish(grown, 1 / scale), finish(shrunk, scale)));
  }

  /// Each element's row-major position among the reduced axes.
  Expr places() const {
    Dims strides = shape_;
    i64 stride = 1;
    for (int axis = shape_.size() - 1; axis >= 0; --axis) {
      strides[axis] = has(axis) ? std::exchange(stride, stride * shape_[axis]) : 0;
    }
    return positions(shape_, strides);
  }

  Expr finish(const Expr& folded) const {
    Dims shape;
    for (int axis = 0; axis < shape_.size(); ++axis) {
      if (keepdims_ || !has(axis)) shape.push_back(kept_[axis]);
    }
    return reshaped(folded, shape);
  }

 private:
  bool has(int axis) const { return (axes_ >> axis & 1) != 0; }

  /// The axis whose few elements a GPU adds one by one, which saves storing several sums of them.
  std::optional<int> unrolled_axis(const Expr& x) const {
    constexpr i64 most_unrolled = 4;
    const std::optional<Device>& device = x.value().device;
    if (count_ < 2 || count_ > most_unrolled || !device || device->backend() == Backend::cpu)
      return std::nullopt;
    for (int axis = 0; axis < shape_.size(); ++axis) {
      if (has(axis) && shape_[axis] == count_) return axis;
    }
    return std::nullopt;
  }

  Expr plain_sum(const Expr& x) const {
    const std::optional<int> axis = unrolled_axis(x);
    if (!axis) return fold(Op::add, x);
    const auto element = [&](i64 i) {
      return viewed(x, [&](const Array& array) { return array.slice(*axis, {i, i + 1}); });
    };
    Expr total = 0 + element(0);
    for (i64 i = 1; i < count_; ++i) total = total + element(i);
    return total;
  }

  /// A sum that matters only where `primary` is not finite, or is under `least`.
  Expr fallback_sum(const Expr& x, const Expr& primary, double least) const {
    if (count_ == 1 || unrolled_axis(x)) return plain_sum(x);
    if (is_complex(x.dtype()))
      return from_parts(fallback_sum(real(x), primary, least),
                        fallback_sum(imag(x), primary, least));
    Value value = x.value();
    value.shape = kept_;
    value.real = load_of({.value = value.real,
                          .shape = shape_,
                          .fold = Op::add,
                          .result_shape = kept_,
                          .primary = primary.value().real,
                          .least_primary = least});
    return make(std::move(value));
  }

  /// A fold works on one part at a time, which a complex product cannot.
  Expr product_by_halves(Expr x) const {
    for (int axis = 0; axis < shape_.size(); ++axis) {
      const auto part = [&](i64 begin, i64 end) {
        return viewed(x, [&](const Array& array) { return array.slice(axis, {begin, end}); });
      };
      std::vector<Expr> odd_ones;
      for (i64 length = shape_[axis]; has(axis) && length > 1; length /= 2) {
        if (length % 2 != 0) odd_ones.push_back(part(length - 1, length));
        const Expr halved = part(0, length / 2) * part(length / 2, length / 2 * 2);
        x = staged(halved, std::nullopt, halved.shape());
      }
      for (const Expr& factor : odd_ones) x = x * factor;
    }
    return x;
  }

  std::string_view name_;
  Dims shape_;
  Dims kept_;
  bool keepdims_;
  u32 axes_ = 0;
  i64 count_ = 1;
};

Expr total(std::string_view name, Op op, const Expr& x, const SumOptions& options) {
  const Reduction reduction(name, x.shape(), options);
  const DType wide = kind_of(x.dtype()) == Kind::unsigned_integer ? DType::uint64 : DType::int64;
  if (!options.dtype)
    return reduction.finish(reduction.fold(op, is_floating(x.dtype()) ? x : promoted(x, wide)));
  return reduction.finish(astype(reduction.fold(op, astype(x, *options.dtype)), *options.dtype));
}

Expr extreme(std::string_view name, Op op, const Expr& x, const ReduceOptions& options) {
  const Reduction reduction(name, x.shape(), options);
  return reduction.finish(reduction.extreme(op, x));
}

Expr place_of_extreme(std::string_view name, Op op, const Expr& x, const ReduceOptions& options) {
  const Reduction reduction(name, x.shape(), options);
  const Expr found = (x == reduction.extreme(op, x)) | isnan(x);
  return reduction.finish(
      reduction.fold(Op::minimum, where(found, reduction.places(), reduction.count())));
}

Expr quantifier(std::string_view name, bool is_all, const Expr& x, const ReduceOptions& options) {
  const Reduction reduction(name, x.shape(), options);
  const Op if_empty = is_all ? Op::multiply : Op::add;
  return reduction.finish(reduction.fold(reduction.count() == 0 ? if_empty
                                         : is_all               ? Op::minimum
                                                                : Op::maximum,
                                         x != 0));
}

Expr in_units(const Expr& x, double unit) { return unit == 1 ? x : x * unit; }

// Two passes, since a running sum of squares cancels.
Expr spread_about_mean(std::string_view name, bool takes_root, const Expr& x,
                       const VarianceOptions& options) {
  const Reduction reduction(name, x.shape(), options);
  const double freedom = static_cast<double>(reduction.count()) - options.correction;
  const auto finish = [&](const Expr& sum, double unit) {
    const Expr variance = sum / (freedom > 0 ? freedom : std::nan(""));
    return in_units(takes_root ? sqrt(variance) : in_units(variance, unit), unit);
  };
  return reduction.finish(reduction.from_squares(x, true, finish));
}

}  // namespace

Expr sum(const Expr& x, const SumOptions& options) { return total("sum", Op::add, x, options); }
Expr prod(const Expr& x, const SumOptions& options) {
  return total("prod", Op::multiply, x, options);
}
Expr min(const Expr& x, const ReduceOptions& options) {
  return extreme("min", Op::minimum, x, options);
}
Expr max(const Expr& x, const ReduceOptions& options) {
  return extreme("max", Op::maximum, x, options);
}
Expr any(const Expr& x, const ReduceOptions& options) {
  return quantifier("any", false, x, options);
}
Expr all(const Expr& x, const ReduceOptions& options) {
  return quantifier("all", true, x, options);
}
Expr argmin(const Expr& x, const ReduceOptions& options) {
  return place_of_extreme("argmin", Op::minimum, x, options);
}
Expr argmax(const Expr& x, const ReduceOptions& options) {
  return place_of_extreme("argmax", Op::maximum, x, options);
}
Expr var(const Expr& x, const VarianceOptions& options) {
  return spread_about_mean("var", false, x, options);
}
Expr stddev(const Expr& x, const VarianceOptions& options) {
  return spread_about_mean("std", true, x, options);
}

Expr mean(const Expr& x, const ReduceOptions& options) {
  const Reduction reduction("mean", x.shape(), options);
  return reduction.finish(reduction.mean(x));
}

Expr vecdot(const Expr& x1, const Expr& x2, const VecdotOptions& options) {
  const auto last = [&](const Expr& x) {
    const int axis = checked_axis("vecdot", options.axis, x.ndim());
    return viewed(x, [&](const Array& array) { return moveaxis(array, axis, -1); });
  };
  const Expr a = last(x1);
  const Expr b = last(x2);
  if (a.shape().back() != b.shape().back()) {
    fail("vecdot: shapes {} and {} differ along axis {}", to_string(x1.shape()),
         to_string(x2.shape()), options.axis);
  }
  const Expr products = conj(a) * b;
  const DType type = products.dtype();
  return sum(products,
             {.axis = -1, .dtype = is_floating(type) ? std::nullopt : std::optional(type)});
}

Expr vector_norm(const Expr& given, const NormOptions& options) {
  const Reduction reduction("vector_norm", given.shape(), options);
  const Expr x = floating(given);
  const double ord = options.ord;
  const auto total = [&](const Expr& terms) {
    return reduction.finish(reduction.fold(Op::add, terms));
  };
  if (ord == 2) {
    const auto root = [](const Expr& sum, double unit) { return in_units(sqrt(sum), unit); };
    return reduction.finish(reduction.from_squares(given, false, root));
  }
  if (ord == 1 || (ord > 0 && reduction.count() == 0)) return total(abs(x));
  if (ord == 0) return total(promoted(x != 0, part_of(x.dtype())));
  if (std::isinf(ord))
    return reduction.finish(reduction.fold(ord > 0 ? Op::maximum : Op::minimum, abs(x)));
  if (reduction.count() == 0) return pow(total(abs(x)), 1 / ord);
  // High powers leave the range even for ordinary values, unless they are of ratios.
  const Expr extreme = reduction.fold(ord > 0 ? Op::maximum : Op::minimum, abs(x));
  const Expr unit = where(isfinite(extreme) & (extreme > 0), extreme, 1);
  return reduction.finish(unit * pow(reduction.fold(Op::add, pow(abs(x) / unit, ord)), 1 / ord));
}

}  // namespace sennit

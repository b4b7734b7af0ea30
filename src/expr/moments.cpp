// Beside each plain sum there are fallbacks, which add up scaled terms. The result takes whichever
// is in range, so ordinary values get the plain sum's bits.
#include "expr/moments.hpp"

#include <cmath>
#include <limits>

#include "sennit/maths.hpp"
#include "sennit/views.hpp"

namespace sennit::expr {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// How sums that could leave a type's range are scaled back into it. The scales are powers of two,
/// so they round nothing. They suit up to 2^40 terms.
struct Scaling {
  /// A sum of squares below this may have lost its digits to underflow.
  double least_sum_of_squares;
  /// Multiplying by this brings the squares of tiny values into range. Dividing by it does the same
  /// for huge values.
  double scale;
  double greatest;
};

/// Returns nothing for a type whose sums and squares all fit in its working type.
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

/// Scales each part separately, since a complex product would turn an infinite part into a NaN.
Expr scaled(const Expr& x, double factor) {
  return is_complex(x.dtype()) ? from_parts(real(x) * factor, imag(x) * factor) : x * factor;
}

constexpr auto unchanged = [](const Expr& x) { return x; };

/// Whether `x` is a large array whose last axis is summed. Its rows can stay on chip, where each
/// sum is made once, however many of the row's elements use it.
bool is_made_of_short_rows(const Expr& x, const Dims& result_shape) {
  constexpr i64 least_elements = i64{1} << 19;
  const std::optional<Array>& array = x.value().real->array;
  return array && array->shape() == x.shape() && array->is_contiguous() &&
         array->size() >= least_elements && result_shape.back() < x.shape().back();
}

/// This builds sums of functions of one operand's elements, all along the same axes.
class Sums {
 public:
  using Term = FunctionRef<Expr(const Expr&)>;

  Sums(const Expr& x, const Dims& result_shape)
      : x_(x), result_shape_(result_shape), count_(folded_count(x.shape(), result_shape)) {
    // A GPU adds a few elements one by one, which saves storing several sums of them. Each one
    // takes as many of a pass's operands as `x` does.
    const i64 most_unrolled = x.value().real->cost <= trivial_cost / 2 ? 8 : 4;
    if (count_ == 1) elements_.push_back(x);
    if (count_ >= 2 && count_ <= most_unrolled && is_for_gpu(x) &&
        !is_made_of_short_rows(x, result_shape))
      elements_ = elements_along(x, result_shape);
  }

  double count() const { return static_cast<double>(count_); }

  Expr plain(Term term) const {
    if (elements_.empty()) return folded(term(x_), Op::add, result_shape_);
    Expr total = 0;
    for (const Expr& element : elements_) total = total + term(element);
    return total;
  }

  /// Returns a sum that is needed only where the plain sum `primary` is not finite, or is under
  /// `least`. Elsewhere a run may skip it.
  Expr fallback(Term term, const Expr& primary, double least) const {
    if (!elements_.empty()) return plain(term);
    Value value = term(x_).value();
    for (NodePtr* part : {&value.real, &value.imag}) {
      if (!*part) continue;
      *part = load_of({.value = *part,
                       .shape = x_.shape(),
                       .fold = Op::add,
                       .result_shape = result_shape_,
                       .primary = primary.value().real,
                       .least_primary = least});
    }
    value.shape = result_shape_;
    return make(std::move(value));
  }

  /// Prepares a mean to be subtracted from each element, by storing it if that pays. The choice is
  /// the same for every mean, so that the sums which use them can share a pass.
  Expr as_centre(const Expr& mean) const {
    // A mean that is not stored is divided out again for each element, which takes an H100 longer
    // than reading float64 does.
    constexpr i64 least_terms = 32;
    constexpr i64 least_elements = i64{1} << 21;
    const bool is_worth_a_pass = count_ >= least_terms && product(x_.shape()) >= least_elements;
    return is_worth_a_pass ? staged(mean, std::nullopt, result_shape_) : mean;
  }

 private:
  Expr x_;
  Dims result_shape_;
  i64 count_;
  std::vector<Expr> elements_;
};

/// Whether float64 has the range and the spare digits for `spread_in_one_pass`.
bool suits_float64(const Expr& x, const Dims& result_shape) {
  constexpr i64 most_terms = i64{1} << 30;
  const i64 count = folded_count(x.shape(), result_shape);
  return x.value().device && x.value().device->has_float64() && is_floating(x.dtype()) &&
         part_of(x.dtype()) != DType::float64 && count > 8 && count <= most_terms;
}

/// Whether to use `spread_in_one_pass`. For short rows, which stay in the CPU's cache, two passes
/// in float32 are faster.
bool suits_one_pass(const Expr& x, const Dims& result_shape) {
  constexpr i64 longest_cached_row = i64{1} << 14;
  const bool stays_in_cache = !is_for_gpu(x) && !would_be_read_again(x, result_shape) &&
                              folded_count(x.shape(), result_shape) <= longest_cached_row;
  return suits_float64(x, result_shape) && !stays_in_cache;
}

// Finds a variance or its root in one pass, from float64 sums of deviations from the first element.
// That element is one of the n terms, so the squares about it sum to at most about n times those
// about the mean. Float64 has 29 more bits than the result, which covers that cancellation.
Expr spread_in_one_pass(const Expr& x, const Dims& result_shape, const Squares& wanted) {
  const Expr first = viewed(x, [&](Array array) {
    for (int axis = 0; axis < x.ndim(); ++axis) array = array.slice(axis, {0, result_shape[axis]});
    return array;
  });
  const DType wide = result_type(x.dtype(), DType::float64);
  const Expr deviation = promoted(x, wide) - promoted(first, wide);
  const auto count = static_cast<double>(folded_count(x.shape(), result_shape));
  const Expr squares = folded(squared_size(deviation), Op::add, result_shape);
  const Expr excess = squared_size(folded(deviation, Op::add, result_shape)) * (1 / count);
  const Expr variance = maximum(squares - excess, 0) * (1 / wanted.divisor);
  const Expr result = astype(wanted.takes_root ? sqrt(variance) : variance, DType::float32);
  // Like any other value of a narrow type, it is not rounded until it is stored.
  Value narrow = result.value();
  narrow.type = part_of(x.dtype());
  return make(std::move(narrow));
}

/// Returns the middle sixteenth of the terms, if centring on their mean would save reading all of
/// `x` twice. The squares about that mean are at most 17 times those about the true one, so
/// correcting for it loses four bits at the very worst.
std::optional<Expr> sample_for_centre(const Expr& x, const Dims& result_shape) {
  constexpr i64 share = 16;
  if (!would_be_read_again(x, result_shape)) return std::nullopt;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const i64 length = x.shape()[axis];
    if (result_shape[axis] != 1 || length < share) continue;
    // Multiples of eight keep the sample as well aligned as the whole.
    const i64 count = round_up(ceil_div(length, share), length >= 64 * share ? 8 : 1);
    const i64 begin = round_down((length - count) / 2, 8);
    return viewed(x, [&](const Array& array) { return array.slice(axis, {begin, begin + count}); });
  }
  return std::nullopt;
}

}  // namespace

bool would_be_read_again(const Expr& x, const Dims& result_shape) {
  constexpr i64 least_elements = i64{1} << 21;
  constexpr i64 least_terms = 256;
  constexpr i64 longest_resident_row = i64{1} << 17;
  constexpr i64 fewest_resident_rows = 64;
  const i64 count = folded_count(x.shape(), result_shape);
  if (product(x.shape()) < least_elements || count < least_terms) return false;
  return result_shape.back() != 1 || count > longest_resident_row ||
         product(result_shape) < fewest_resident_rows;
}

Expr floating(const Expr& x) { return is_floating(x.dtype()) ? x : promoted(x, DType::float64); }

Expr mean_over(const Expr& x, const Dims& result_shape) {
  const std::optional<Scaling> scaling = scaling_for(x.dtype());
  const i64 count = folded_count(x.shape(), result_shape);
  if (!scaling || count < 2)
    return folded(floating(x), Op::add, result_shape) / static_cast<double>(count);
  if (is_complex(x.dtype()))
    return from_parts(mean_over(real(x), result_shape), mean_over(imag(x), result_shape));

  const Sums sums(x, result_shape);
  const Expr plain = sums.plain(unchanged);
  const auto shrink = [&](const Expr& each) { return each * (1 / scaling->scale); };
  const Expr shrunk = sums.fallback(shrink, plain, 0);
  const Expr fits = abs(plain) < infinity;
  const Expr mean = where(fits, plain, shrunk) / sums.count();
  // The mean of finite values is finite, even if rounding has taken it past the greatest.
  const Expr rescued = clip(mean * scaling->scale, -scaling->greatest, scaling->greatest);
  return where(fits | (abs(mean) == infinity), mean, rescued);
}

Expr from_squares(const Expr& x, const Dims& result_shape, const Squares& wanted) {
  if (wanted.about_mean && suits_one_pass(x, result_shape))
    return spread_in_one_pass(x, result_shape, wanted);
  const Sums sums(floating(x), result_shape);
  const std::optional<Expr> sample =
      wanted.about_mean ? sample_for_centre(floating(x), result_shape) : std::nullopt;
  const Sums centring = sample ? Sums(*sample, result_shape) : sums;
  const std::optional<Expr> centre =
      wanted.about_mean
          ? std::optional(sums.as_centre(centring.plain(unchanged) / centring.count()))
          : std::nullopt;
  const auto deviation = [&](const Expr& each) { return centre ? each - *centre : each; };
  const auto finish = [&](const Expr& sum) {
    const Expr quotient = wanted.divisor == 1 ? sum : sum / wanted.divisor;
    return wanted.takes_root ? sqrt(quotient) : quotient;
  };
  const Expr plain = sums.plain([&](const Expr& each) { return squared_size(deviation(each)); });
  const std::optional<Scaling> scaling = scaling_for(x.dtype());
  // Deviations from a sample's mean do not sum to zero, nor do those from a mean that was rounded
  // to float32. `corrected` subtracts what that adds to the sum of their squares, for deviations
  // that were scaled by `unit`.
  const bool drifts = sample || (centre && suits_float64(x, result_shape));
  const std::optional<Expr> drift = drifts ? std::optional(sums.plain(deviation)) : std::nullopt;
  const auto corrected = [&](const Expr& squares, double unit) {
    if (!drift) return squares;
    return maximum(squares - squared_size(scaled(*drift, unit / std::sqrt(sums.count()))), 0);
  };
  if (!scaling || sums.count() == 0) return finish(corrected(plain, 1));

  const double least = scaling->least_sum_of_squares;
  const double scale = scaling->scale;
  const auto sum_of = [&](Sums::Term term) { return sums.fallback(term, plain, least); };
  const Expr grown =
      sum_of([&](const Expr& each) { return squared_size(scaled(deviation(each), scale)); });

  // The mean and the deviations may overflow too, so they are found again after shrinking.
  std::optional<Expr> shrunk_centre;
  const auto shrink = [&](const Expr& each) {
    return shrunk_centre ? scaled(each, 1 / scale) - *shrunk_centre : scaled(each, 1 / scale);
  };
  if (centre)
    shrunk_centre =
        sums.as_centre(scaled(centring.fallback(shrink, plain, least), 1 / centring.count()));
  Expr shrunk = sum_of([&](const Expr& each) { return squared_size(shrink(each)); });
  if (centre) {
    // Even the square of the mean's rounding error may overflow, so that error is taken out.
    const Expr rest = shrunk - squared_size(scaled(sum_of(shrink), 1 / std::sqrt(sums.count())));
    const double noise = part_of(x.dtype()) == DType::float64 ? 0x1p-48 : 0x1p-19;
    shrunk = where(rest < shrunk * noise, 0, rest);
  }

  const Expr fits = (plain >= least) & (plain < infinity);
  const Expr is_small = grown < infinity;
  const Expr result =
      finish(where(fits, corrected(plain, 1), where(is_small, corrected(grown, scale), shrunk)));
  const Expr unit = where(fits, 1, where(is_small, promoted(1 / scale, result.dtype()), scale));
  return wanted.takes_root ? result * unit : result * unit * unit;
}

}  // namespace sennit::expr

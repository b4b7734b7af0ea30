// The distributions of a Generator.
#include "sennit/random.hpp"

#include <atomic>
#include <cmath>

#include "core/fail.hpp"
#include "expr/generators.hpp"
#include "expr/graph.hpp"
#include "sennit/creation.hpp"
#include "sennit/lazy.hpp"
#include "sennit/limits.hpp"
#include "sennit/maths.hpp"
#include "sennit/selection.hpp"
#include "sennit/sorting.hpp"
#include "sennit/views.hpp"

namespace sennit::random {
namespace {

using expr::RandomStream;

/// Streams below this one are left to the functions that take a seed.
constexpr u64 first_generator_stream = u64{1} << 32;
constexpr u64 streams_in_a_draw = 2;
constexpr u64 low_half = 0xFFFF'FFFF;

void check_not_negative(std::string_view name, const Expr& scale) {
  if (const auto& number = scale.value().weak; number && to_complex(number->value).real() < 0)
    fail("{}: the scale cannot be {}", name, to_string(number->value));
}

/// Returns the upper 64 bits of the 128-bit product of each word with `factor`.
Expr high_product(const Expr& words, u64 factor) {
  const Expr low = words & low_half;
  const Expr high = words >> 32;
  const Expr middle = high * (factor & low_half) + (low * (factor & low_half) >> 32);
  if (factor <= low_half) return middle >> 32;
  return high * (factor >> 32) + (middle >> 32) +
         ((low * (factor >> 32) + (middle & low_half)) >> 32);
}

/// Draws integers from 0 to `greatest`, as floor((greatest + 1) * u) for a random fraction u. The
/// fraction has at least 32 bits more than `greatest`, which bounds the bias without rejection
/// sampling.
Expr random_offsets(const Dims& shape, const RandomStream& stream, u64 greatest) {
  Expr words = expr::random_words(shape, stream);
  const u64 count = greatest + 1;
  if (count == 0) return words;
  if (count <= low_half) return high_product(words, count);
  const Expr fraction = words * count;
  const Expr carry =
      fraction + high_product(expr::random_words(shape, stream.next()), count) < fraction;
  return high_product(words, count) + carry;
}

/// This type holds any int64 or uint64, and the difference of any two.
__extension__ using Int128 = __int128;

Int128 whole_number(const Scalar& bound) {
  if (is_floating(dtype_of(bound)))
    fail<TypeError>("integers: the bounds must be integers, not {}", to_string(bound));
  if (const auto* natural = std::get_if<u64>(&bound.value())) return *natural;
  if (const auto* truth = std::get_if<bool>(&bound.value())) return *truth ? 1 : 0;
  return std::get<i64>(bound.value());
}

/// Checks that `p` is a probability distribution, and returns it in the device's widest float type.
Array checked_probabilities(const Array& p, i64 n, const Device& device) {
  if (p.shape() != Dims{n}) fail("choice: p has shape {}, for {} items", to_string(p.shape()), n);
  if (p.device() != device)
    fail("choice: p is on {}, but the generator is on {}", to_string(p.device()),
         to_string(device));
  const DType type = device.has_float64() ? DType::float64 : DType::float32;
  Array weights = copy(p, {.dtype = type});
  const auto total = sum(where(weights >= 0, weights, std::nan(""))).item<double>();
  if (std::isnan(total)) fail("choice: a probability is negative or NaN");
  const double eps = std::max(finfo(type).eps, is_floating(p.dtype()) ? finfo(p.dtype()).eps : 0);
  if (std::abs(total - 1) > std::sqrt(eps)) fail("choice: the probabilities sum to {}", total);
  return weights;
}

}  // namespace

}  // namespace sennit::random

namespace sennit {

/// One draw of real numbers. It checks the parameters, and only then takes streams from the
/// generator.
class detail::Draw {
 public:
  Draw(std::string_view name, random::Generator& generator, std::initializer_list<Expr> parameters,
       const random::DrawOptions& options)
      : shape(options.size.value_or(Dims())), type_(options.dtype), device_(generator.device_) {
    expr::check_random_type(type_);
    for (const Expr& parameter : parameters) {
      if (parameter.value().device.value_or(device_) != device_) {
        fail("{}: a parameter is on {}, but the generator is on {}", name,
             to_string(*parameter.value().device), to_string(device_));
      }
      shape = broadcast_shapes({shape, parameter.shape()});
      if (options.size && shape != *options.size) {
        fail("{}: a parameter of shape {} does not broadcast to size {}", name,
             to_string(parameter.shape()), to_string(*options.size));
      }
    }
    stream = take_streams(generator);
  }

  static expr::RandomStream take_streams(random::Generator& generator) {
    const u64 draw = std::atomic_ref(generator.draws_).fetch_add(1);
    return {generator.seed_, random::first_generator_stream + draw * random::streams_in_a_draw};
  }

  Expr operator()(const Expr& parameter) const {
    return astype(parameter, expr::working_type(type_));
  }
  Expr finish(const Expr& values) const { return expr::as_drawn(values, shape, type_, device_); }

  Dims shape;
  expr::RandomStream stream{};

 private:
  DType type_;
  Device device_;
};

Expr lazy::uniform(random::Generator& generator, const Expr& low, const Expr& high,
                   const random::DrawOptions& options) {
  const detail::Draw draw("uniform", generator, {low, high}, options);
  const Expr fractions = expr::quick_fractions(draw.shape, draw.stream, options.dtype);
  // The bounds are halved first, since the distance between them may overflow.
  return draw.finish((draw(low) * 0.5 + (draw(high) * 0.5 - draw(low) * 0.5) * fractions) * 2);
}

Expr lazy::normal(random::Generator& generator, const Expr& loc, const Expr& scale,
                  const random::DrawOptions& options) {
  random::check_not_negative("normal", scale);
  const detail::Draw draw("normal", generator, {loc, scale}, options);
  return draw.finish(draw(loc) +
                     draw(scale) * expr::quick_normals(draw.shape, draw.stream, options.dtype));
}

Expr lazy::lognormal(random::Generator& generator, const Expr& mean, const Expr& sigma,
                     const random::DrawOptions& options) {
  random::check_not_negative("lognormal", sigma);
  const detail::Draw draw("lognormal", generator, {mean, sigma}, options);
  return draw.finish(
      exp(draw(mean) + draw(sigma) * expr::quick_normals(draw.shape, draw.stream, options.dtype)));
}

}  // namespace sennit

namespace sennit::random {

using detail::Draw;

Array Generator::uniform(const Expr& low, const Expr& high, const DrawOptions& options) {
  return lazy::uniform(*this, low, high, options);
}

Array Generator::normal(const Expr& loc, const Expr& scale, const DrawOptions& options) {
  return lazy::normal(*this, loc, scale, options);
}

Array Generator::lognormal(const Expr& mean, const Expr& sigma, const DrawOptions& options) {
  return lazy::lognormal(*this, mean, sigma, options);
}

Array Generator::exponential(const Expr& scale, const DrawOptions& options) {
  check_not_negative("exponential", scale);
  const Draw draw("exponential", *this, {scale}, options);
  return draw.finish(draw(scale) *
                     abs(expr::random_exponentials(draw.shape, draw.stream, options.dtype)));
}

Array Generator::integers(const Scalar& low, const Scalar& high, const IntegersOptions& options) {
  const DType type = options.dtype;
  if (is_floating(type)) fail<TypeError>("integers: the type cannot be {}", to_string(type));
  const IntegerInfo limits = type == DType::bool_ ? IntegerInfo{1, 1, 0, type} : iinfo(type);
  const Int128 least = whole_number(low);
  const Int128 greatest = whole_number(high) - (options.endpoint ? 0 : 1);
  if (least > greatest)
    fail("integers: there are none from {} to {}", to_string(low), to_string(high));
  if (least < limits.min || greatest > limits.max) {
    fail("integers: {} cannot hold those from {} to {}", to_string(type), to_string(low),
         to_string(high));
  }
  const Expr offsets =
      random_offsets(options.size, Draw::take_streams(*this), static_cast<u64>(greatest - least));
  return copy(offsets + static_cast<u64>(least), empty(options.size, type, device_));
}

// A permutation sorts random 64-bit keys. Ties are too rare for their order to matter.
Array Generator::permutation(i64 n) {
  if (n < 0) fail("permutation: the length cannot be {}", n);
  const Expr keys = expr::random_words({n}, Draw::take_streams(*this));
  return argsort(copy(keys, empty({n}, DType::uint64, device_)));
}

Array Generator::permutation(const Array& x, int axis) {
  const i64 length = x.shape(checked_axis("permutation", axis, x.ndim()));
  return take(x, permutation(length), {axis, IndexMode::clip});
}

void Generator::shuffle(const Output& x, int axis) { copy(permutation(x, axis), x); }

Array Generator::choice(i64 n, const ChoiceOptions& options) {
  check_shape("choice", options.size, sizeof(i64));
  const i64 count = product(options.size);
  if (n < (options.replace ? std::min<i64>(count, 1) : count))
    fail("choice: cannot take {} of {} items{}", count, n,
         options.replace ? "" : " without replacing them");
  if (count == 0) return empty(options.size, DType::int64, device_);
  if (!options.p) {
    return options.replace ? integers(0, n, {options.size})
                           : copy(permutation(n).slice(0, {0, count})).reshape(options.size);
  }
  const Array weights = checked_probabilities(*options.p, n, device_);
  if (options.replace) {
    const Array totals = cumulative_sum(weights);
    return searchsorted(totals / totals[-1], random(options.size, weights.dtype()),
                        {.side = SearchSide::right});
  }
  if (sum(weights > 0).item<i64>() < count) fail("choice: fewer than {} items can be drawn", count);
  // Each item arrives after an exponential wait whose rate is its weight, and the first to arrive
  // are the sample (Efraimidis and Spirakis, 2006).
  const Array waits = exponential(1, {Dims{n}, weights.dtype()});
  const Expr log_arrivals = where(weights > 0, log(waits) - log(weights), std::nan(""));
  return top_k(log_arrivals, count, {.mode = TopKMode::smallest}).indices.reshape(options.size);
}

Array Generator::choice(const Array& a, const ChoiceOptions& options) {
  const i64 length = a.shape(checked_axis("choice", options.axis, a.ndim()));
  return take(a, choice(length, options), {options.axis, IndexMode::clip});
}

}  // namespace sennit::random

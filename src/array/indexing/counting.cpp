// bincount and histogram.
#include <cmath>
#include <limits>

#include "array/indexing/checks.hpp"
#include "core/fail.hpp"
#include "primitives/scatter.hpp"
#include "primitives/search.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/reductions.hpp"

namespace sennit {
namespace {

/// Bins are numbered in int32.
constexpr i64 most_bins = std::numeric_limits<i32>::max() - 1;

DType widest_float(const Device& device) {
  return device.has_float64() ? DType::float64 : DType::float32;
}

void check_weights(std::string_view operation, const Array& x,
                   const std::optional<Array>& weights) {
  if (!weights) return;
  indexing::check_same_device(operation, x, "the weights", *weights);
  if (weights->shape() != x.shape()) {
    fail("{}: the weights have shape {}, but the array has {}", operation,
         to_string(weights->shape()), to_string(x.shape()));
  }
}

/// Counts how often each bin's number occurs, or adds up its weights. Numbers of `length` or more
/// are left out.
Array count_in_bins(const Array& bins, i64 length, const std::optional<Array>& weights) {
  const Device device = bins.device();
  const DType type = weights ? result_type(weights->dtype(), widest_float(device)) : DType::int64;
  Array counts = zeros({length}, type, device);
  primitives::scatter(counts, bins, weights ? *weights : ones({}, type, device),
                      {.reduce = Reduce::add});
  return counts;
}

i64 largest_of(const Array& x) {
  // Read as unsigned, a negative number is larger than any other, so one pass finds those too.
  const auto largest = max(x.view(raw_type(size_of(x.dtype())))).item<u64>();
  if (kind_of(x.dtype()) == Kind::signed_integer && largest >> (8 * size_of(x.dtype()) - 1) != 0)
    fail("bincount: the array must not have negative numbers, but it has {}", min(x).item<i64>());
  if (largest >= max_bytes / 8) fail("bincount: {} is too large a number to count up to", largest);
  return static_cast<i64>(largest);
}

/// The type of the edges of equal-width bins. Elements are converted to it to be compared with
/// them.
DType edge_type(const Array& x) {
  return is_floating(x.dtype()) && fits_float32(x.dtype()) ? DType::float32
                                                           : widest_float(x.device());
}

/// Bins of one width, whose edges are those of NumPy's `linspace`.
class EqualBins {
 public:
  EqualBins(const Array& x, i64 count, const std::optional<std::pair<double, double>>& range)
      : count_(count),
        type_(edge_type(x)),
        spacing_type_(range || x.size() == 0 ? widest_float(x.device()) : type_) {
    if (count < 1 || count > most_bins)
      fail("histogram: there must be from 1 to {} bins, not {}", most_bins, count);
    if (range) {
      std::tie(first_, last_) = *range;
    } else if (x.size() > 0) {
      const Array ends = empty({2}, type_, x.device());
      evaluate({min(x), max(x)}, {ends[0], ends[1]});
      const std::vector<double> found = ends.to_vector<double>();
      first_ = found[0];
      last_ = found[1];
    }
    if (!std::isfinite(first_) || !std::isfinite(last_))
      fail("histogram: the range [{}, {}] is not finite", first_, last_);
    if (first_ > last_) fail("histogram: the range [{}, {}] runs backwards", first_, last_);
    if (first_ == last_) {
      first_ -= 0.5;
      last_ += 0.5;
    }
    if (spacing_type_ == DType::float32) {
      const float width = static_cast<float>(last_) - static_cast<float>(first_);
      step_ = width / static_cast<float>(count);
    } else {
      step_ = (last_ - first_) / static_cast<double>(count);
    }
  }

  /// The edges are made on the host, where they can be checked without waiting for a GPU.
  Array edges() const {
    Array edges = edge(arange(0, count_ + 1, 1, DType::int32, Device()));
    if (!all(edges.slice(0, {0, -1}) < edges.slice(0, {1})).item<bool>()) {
      fail("histogram: {} cannot tell {} bins in the range [{}, {}] apart", to_string(type_),
           count_, first_, last_);
    }
    return edges;
  }

  /// The bin of each element, or the number of bins if it is in none.
  Array bins_of(const Array& x) const {
    const Expr value = astype(x, type_);
    // The quotient may be rounded into the next bin, which comparing with the edges corrects.
    const Expr quotient = (astype(value, spacing_type_) - first_) / step_;
    const Expr near = clip(astype(quotient, DType::int32), 0, count_ - 1);
    const Expr bin =
        where(value < edge(near), near - 1, minimum(near + (value >= edge(near + 1)), count_ - 1));
    const bool is_short = count_ <= std::numeric_limits<u16>::max();
    return astype(where((value >= first_) & (value <= last_), bin, count_),
                  is_short ? DType::uint16 : DType::int32);
  }

  /// Whether `bins_of` is accurate: its quotient must be within one bin of the true one.
  bool can_divide() const { return spacing_type_ == DType::float64 || count_ <= i64{1} << 20; }

 private:
  Expr edge(const Expr& number) const {
    return where(number == count_, last_,
                 astype(astype(number, spacing_type_) * step_ + first_, type_));
  }

  i64 count_;
  DType type_;
  DType spacing_type_;
  double first_ = 0;
  double last_ = 1;
  double step_;
};

Array bins_between(const Array& edges, const Array& x) {
  const DType type = result_type(x.dtype(), edges.dtype());
  const auto converted = [&](const Array& array) {
    return array.dtype() == type ? array : copy(array, {.dtype = type});
  };
  const i64 count = edges.size() - 1;
  const Array after = primitives::search_sorted(converted(edges), converted(x), true);
  return copy(where((x >= edges[0]) & (x <= edges[-1]), minimum(after, count) - 1, count), after);
}

void check_edges(const Array& x, const Array& edges) {
  indexing::check_same_device("histogram", x, "the edges", edges);
  if (edges.ndim() != 1 || edges.size() < 2) {
    fail("histogram: the edges must be a vector of two or more, not of shape {}",
         to_string(edges.shape()));
  }
  if (is_complex(edges.dtype())) fail<TypeError>("histogram: the edges must be real");
  if (!all(edges.slice(0, {0, -1}) <= edges.slice(0, {1})).item<bool>())
    fail("histogram: the edges must rise");
}

}  // namespace

Array bincount(const Array& x, const BincountOptions& options) {
  if (x.ndim() != 1)
    fail("bincount: the array must be a vector, not of shape {}", to_string(x.shape()));
  if (is_floating(x.dtype()) && x.size() > 0)
    fail<TypeError>("bincount: the array must hold integers, not {}", to_string(x.dtype()));
  if (options.minlength < 0)
    fail("bincount: minlength must not be negative, as {} is", options.minlength);
  check_weights("bincount", x, options.weights);
  const Array bins = x.dtype() == DType::bool_ ? copy(x, {.dtype = DType::uint8}) : x;
  const i64 needed = x.size() == 0 ? 0 : largest_of(bins) + 1;
  return count_in_bins(bins, std::max(needed, options.minlength), options.weights);
}

HistogramResult histogram(const Array& x, const HistogramOptions& options) {
  if (is_complex(x.dtype()))
    fail<TypeError>("histogram: the array must be real, not {}", to_string(x.dtype()));
  check_weights("histogram", x, options.weights);
  Array edges;
  Array bins;
  if (const auto* given = std::get_if<Array>(&options.bins)) {
    check_edges(x, *given);
    edges = copy(*given);
    bins = bins_between(edges, x);
  } else {
    const EqualBins equal(x, std::get<i64>(options.bins), options.range);
    edges = equal.edges().to(x.device());
    bins = equal.can_divide() ? equal.bins_of(x) : bins_between(edges, x);
  }
  const Array counts = count_in_bins(bins, edges.size() - 1, options.weights);
  if (!options.density) return {counts, edges};
  const DType real = widest_float(x.device());
  const Expr amounts = options.weights ? Expr(counts) : astype(counts, real);
  const Expr widths = astype(edges.slice(0, {1}) - edges.slice(0, {0, -1}), real);
  return {amounts / widths / sum(amounts), edges};
}

}  // namespace sennit

// The reductions, built from the four folds that back ends have: sum, product, minimum and maximum.
#include "sennit/reductions.hpp"

#include <cmath>
#include <numeric>
#include <set>

#include "core/fail.hpp"
#include "expr/extremes.hpp"
#include "expr/graph.hpp"
#include "expr/moments.hpp"
#include "sennit/maths.hpp"
#include "sennit/views.hpp"

namespace sennit {
namespace {

using namespace expr;

/// Whether to fold a few terms one by one, inside the pass that uses the result. That is
/// so if the result is larger than the arrays that it comes from, as all pairs' distances are.
bool is_worth_unrolling(const Expr& x, i64 count) {
  constexpr i64 most_loads = 16;
  if (count < 2 || count > most_loads / 2 || !is_floating(x.dtype()) ||
      x.value().real->cost > 4 * trivial_cost)
    return false;
  std::set<const Node*> loads;
  i64 largest = 0;
  const auto visit = [&](const auto& self, const NodePtr& node) -> void {
    if (!node) return;
    for (const NodePtr& arg : node->args) self(self, arg);
    if (!node->array || !loads.insert(node.get()).second) return;
    largest = std::max(largest, product(varying_shape(*node->array)));
  };
  visit(visit, x.value().real);
  return std::ssize(loads) * count <= most_loads && product(x.shape()) / count > largest;
}

/// This holds the axes that one call reduces, and builds the folds along them.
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

  /// The result keeps the reduced axes, so it broadcasts against `x`.
  Expr fold(Op op, const Expr& x) const {
    if (op == Op::minimum || op == Op::maximum) check_not_empty();
    if (count_ > 1 && op == Op::multiply && is_complex(x.dtype())) return product_by_halves(x);
    const std::vector<Expr> terms =
        is_worth_unrolling(x, count_) ? elements_along(x, kept_) : std::vector<Expr>();
    if (terms.empty()) return folded(x, op, kept_);
    const auto combine = op == Op::add        ? add
                         : op == Op::multiply ? multiply
                         : op == Op::minimum  ? minimum
                                              : maximum;
    return std::accumulate(terms.begin() + 1, terms.end(), op == Op::add ? terms[0] + 0 : terms[0],
                           combine);
  }

  /// Throws if `x` has no least or greatest element, because it is complex or the axes are empty.
  void check_ordered(const Expr& x) const {
    if (is_complex(x.dtype()))
      fail<TypeError>("{}: not defined for {}", name_, to_string(x.dtype()));
    check_not_empty();
  }

  const Dims& kept_shape() const { return kept_; }

  Expr finish(const Expr& folded) const {
    Dims shape;
    for (int axis = 0; axis < shape_.size(); ++axis) {
      if (keepdims_ || !has(axis)) shape.push_back(kept_[axis]);
    }
    return reshaped(folded, shape);
  }

 private:
  bool has(int axis) const { return (axes_ >> axis & 1) != 0; }

  void check_not_empty() const {
    if (count_ == 0)
      fail("{}: there are no elements along the axes of shape {}", name_, to_string(shape_));
  }

  /// A fold treats real and imaginary parts separately, but a complex product mixes them. So each
  /// axis is halved repeatedly, by multiplying one half by the other.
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
  reduction.check_ordered(x);
  return reduction.finish(reduction.fold(op, x));
}

Expr place_of_extreme(std::string_view name, Op op, const Expr& x, const ReduceOptions& options) {
  const Reduction reduction(name, x.shape(), options);
  reduction.check_ordered(x);
  return reduction.finish(first_extreme(x, op, reduction.kept_shape()));
}

Expr quantifier(std::string_view name, bool is_all, const Expr& x, const ReduceOptions& options) {
  const Reduction reduction(name, x.shape(), options);
  // An empty product is 1 and an empty sum is 0, whereas an empty minimum or maximum is an error.
  const Op if_empty = is_all ? Op::multiply : Op::add;
  return reduction.finish(reduction.fold(reduction.count() == 0 ? if_empty
                                         : is_all               ? Op::minimum
                                                                : Op::maximum,
                                         x != 0));
}

Expr spread_about_mean(std::string_view name, bool takes_root, const Expr& x,
                       const VarianceOptions& options) {
  const Reduction reduction(name, x.shape(), options);
  const double freedom = static_cast<double>(reduction.count()) - options.correction;
  const Squares squares{.about_mean = true,
                        .divisor = freedom > 0 ? freedom : std::nan(""),
                        .takes_root = takes_root};
  return reduction.finish(from_squares(x, reduction.kept_shape(), squares));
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
  return reduction.finish(mean_over(x, reduction.kept_shape()));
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
  if (ord == 2) return reduction.finish(from_squares(given, reduction.kept_shape(), {}));
  if (ord == 1 || (ord > 0 && reduction.count() == 0)) return total(abs(x));
  if (ord == 0) return total(promoted(x != 0, part_of(x.dtype())));
  if (std::isinf(ord))
    return reduction.finish(reduction.fold(ord > 0 ? Op::maximum : Op::minimum, abs(x)));
  if (reduction.count() == 0) return pow(total(abs(x)), 1 / ord);
  // High powers overflow or underflow even for ordinary values, so each is first divided by the
  // extreme one.
  const Expr extreme = reduction.fold(ord > 0 ? Op::maximum : Op::minimum, abs(x));
  const Expr unit = where(isfinite(extreme) & (extreme > 0), extreme, 1);
  return reduction.finish(unit * pow(reduction.fold(Op::add, pow(abs(x) / unit, ord)), 1 / ord));
}

}  // namespace sennit

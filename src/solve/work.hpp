// The vectors of a solve, and its true residual.
#pragma once

#include "solve/krylov.hpp"

namespace sennit::solving {

/// A norm as `scale * norm`, with a power of two that keeps the squares in range.
struct Size {
  double scale;
  double norm;

  double value() const { return scale * norm; }
};

/// One type and length of vectors, and all that is planned for them.
class Work {
 public:
  Work(const LinearFunction& multiply, const Factors& factors, const SolveOptions& options,
       const Array& like)
      : inverse_(factors, options, multiply, like), system_{multiply, inverse_, like, copy(like)} {
    method = options.method == Method::cg         ? make_cg(system_)
             : options.method == Method::bicgstab ? make_bicgstab(system_)
                                                  : make_gmres(system_, options.restart);
  }

  bool suits(const Array& given, DType type) const {
    return given.shape() == x.shape() && given.device() == x.device() && type == x.dtype();
  }

  /// Leaves `b - A guess`, over its scale, for the method. Without a guess that is `b`.
  Size measure(const Array* guess) {
    const Array& r = system_.r;
    guess != nullptr ? system_.multiply(*guess, r) : static_cast<void>(copy(0, r));
    subtract_({r, sizes_[0]}, [&] {
      const Expr rest = b - r;
      const double smallest = part_of(r.dtype()) == DType::float32 ? 0x1p-120 : 0x1p-1000;
      return Results{rest, pow(2, floor(log2(clip(max(abs(rest)), smallest, 1 / smallest))))};
    });
    rescale_({r, sizes_[1], system_.d}, [&] {
      const Expr scaled = r / sizes_[0];
      return Results{scaled, sqrt(squared_norm(scaled)), 0};
    });
    copy(sizes_, on_host_);
    return {on_host_.data<double>()[0], on_host_.data<double>()[1]};
  }

  /// Adds the method's correction to `x`, and leaves the old `x` in `previous`.
  void correct() {
    add_(std::array{x}, {previous},
         [&](const Expr& from) { return Results{from + sizes_[0] * system_.d}; });
    std::swap(x, previous);
  }

 private:
  Inverse inverse_;
  System system_;
  Array sizes_ = empty({2}, part_of(system_.r.dtype()), system_.r.device());
  Array on_host_ = empty({2}, DType::float64, Device());
  Fused subtract_;
  Fused rescale_;
  Fused add_;

 public:
  const Array b = system_.vector();
  Array x = system_.vector();
  Array previous = system_.vector();
  /// The iterate with the least residual, while that is not `x`.
  Array best = system_.vector();
  std::unique_ptr<Krylov> method;
};

}  // namespace sennit::solving

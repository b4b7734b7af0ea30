// Complex functions, written with real ones. Branch cuts and special values follow C99.
#pragma once

#include "sennit/expr.hpp"

namespace sennit::expr::complex {

/// In `multiply` and `divide`, either operand may be real.
Expr multiply(const Expr& z, const Expr& w);
Expr divide(const Expr& z, const Expr& w);

Expr pow(const Expr& z, const Expr& w);
Expr acos(const Expr& z);
Expr acosh(const Expr& z);
Expr asin(const Expr& z);
Expr asinh(const Expr& z);
Expr atan(const Expr& z);
Expr atanh(const Expr& z);
Expr cos(const Expr& z);
Expr cosh(const Expr& z);
Expr exp(const Expr& z);
Expr expm1(const Expr& z);
Expr log(const Expr& z);
Expr log10(const Expr& z);
Expr log1p(const Expr& z);
Expr log2(const Expr& z);
Expr sign(const Expr& z);
Expr sin(const Expr& z);
Expr sinh(const Expr& z);
Expr sqrt(const Expr& z);
Expr tan(const Expr& z);
Expr tanh(const Expr& z);

}  // namespace sennit::expr::complex

// Lazy forms of functions that otherwise run at once. Each builds an Expr, which can be fused with
// others, and gives the same result as the eager function of the same name.
#pragma once

#include "sennit/copy.hpp"
#include "sennit/expr.hpp"
#include "sennit/manipulation.hpp"
#include "sennit/random.hpp"
#include "sennit/selection.hpp"
#include "sennit/sorting.hpp"
#include "sennit/sparse.hpp"

namespace sennit::lazy {

// These functions are computed inside the passes that use their results.

/// In the mode `raise`, the indices are first checked, which waits for a GPU.
SENNIT_API Expr take(const Expr& x, const Expr& indices, const SelectOptions& options = {});
SENNIT_API Expr take_along_axis(const Expr& x, const Expr& indices,
                                const TakeAlongOptions& options = {});
SENNIT_API Expr pad(const Expr& x, const std::vector<PadWidth>& widths,
                    const PadOptions& options = {});
SENNIT_API Expr roll(const Expr& x, const Dims& shift, const RollOptions& options = {});
/// If there are more than four parts, they are joined in memory first.
SENNIT_API Expr concat(const std::vector<Expr>& parts, const JoinOptions& options = {});
SENNIT_API Expr stack(const std::vector<Expr>& parts, const JoinOptions& options = {});

/// These give the numbers of `random::uniform` and `random::normal`. The seed is an integer, or an
/// expression of one.
SENNIT_API Expr uniform(const Dims& shape, const Expr& seed, DType type = DType::float64,
                        const Device& device = default_device());
SENNIT_API Expr normal(const Dims& shape, const Expr& seed, DType type = DType::float64,
                       const Device& device = default_device());
/// The generator advances at this call, so the expression gives the same numbers each time it runs.
SENNIT_API Expr uniform(random::Generator& generator, const Expr& low, const Expr& high,
                        const random::DrawOptions& options = {});
SENNIT_API Expr normal(random::Generator& generator, const Expr& loc, const Expr& scale,
                       const random::DrawOptions& options = {});
SENNIT_API Expr lognormal(random::Generator& generator, const Expr& mean, const Expr& sigma,
                          const random::DrawOptions& options = {});

// These functions run as separate steps. The element-wise work before and after them is fused.

SENNIT_API Expr sort(const Expr& x, const SortOptions& options = {});
SENNIT_API Expr argsort(const Expr& x, const SortOptions& options = {});
SENNIT_API Expr cumulative_sum(const Expr& x, const CumulativeOptions& options = {});
SENNIT_API Expr cumulative_prod(const Expr& x, const CumulativeOptions& options = {});
SENNIT_API Expr matmul(const Expr& a, const Expr& b);
SENNIT_API Expr matmul(const SparseMatrix& a, const Expr& x);

}  // namespace sennit::lazy

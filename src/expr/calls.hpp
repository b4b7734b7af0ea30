// Functions of whole arrays, as steps of an expression.
#pragma once

#include "expr/graph.hpp"

namespace sennit::expr {

/// Returns the device that the operands share, or the default device if none of them has one.
Device device_of(std::string_view operation, const std::vector<Expr>& operands);

/// The type and shape of the array that a function returns.
struct ResultKind {
  DType type;
  Dims shape;
};

/// Returns an expression for `function(inputs)`, which runs once the inputs are in memory. The
/// function must return a new array on their device. For `checks_values`, see `Call`.
Expr called(std::string_view operation, ArrayFunction function, const std::vector<Expr>& inputs,
            const ResultKind& result, bool checks_values = false);

/// Like `called`, but first tries the function on zeros, to check its arguments and to learn the
/// type and shape of its result.
Expr called_after_trial(std::string_view operation, ArrayFunction function,
                        const std::vector<Expr>& inputs, bool checks_values = false);

/// Returns zeros of this shape, broadcast from one element so that they take no memory.
Array zeros_for_trial(const Dims& shape, DType type, const Device& device);

}  // namespace sennit::expr

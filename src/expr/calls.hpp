// Functions of whole arrays, as steps of an expression.
#pragma once

#include "expr/graph.hpp"

namespace sennit::expr {

/// The device that they share, or the default one if none has a device.
Device device_of(std::string_view operation, const std::vector<Expr>& operands);

/// What a function returns for arrays of these inputs' shapes and types.
struct ResultKind {
  DType type;
  Dims shape;
};

/// `function(inputs)`, once they have been computed. It returns a new array on their device.
Expr called(std::string_view operation, ArrayFunction function, const std::vector<Expr>& inputs,
            const ResultKind& result, bool checks_values = false);

/// The same, for a function that is first tried on zeros, to check its arguments and to learn what
/// it returns.
Expr called_after_trial(std::string_view operation, ArrayFunction function,
                        const std::vector<Expr>& inputs, bool checks_values = false);

/// Zeros of this shape that take no memory.
Array zeros_for_trial(const Dims& shape, DType type, const Device& device);

}  // namespace sennit::expr

// Carrying out a checked copy, wherever its two sides are.
#pragma once

#include "copy/move.hpp"

namespace sennit::copying {

/// `src` has the output's shape or, with padding, its rank and a shape that fits inside it.
/// The arrays may overlap and may be on different devices.
void execute(const Array& src, const Array& out, double scale = 1,
             const Padding* padding = nullptr);

void fill(const Array& out, const cpu::Element& value);

/// Returns the array itself if it is contiguous, and otherwise a contiguous copy.
Array contiguous(const Array& array);

/// Returns a view in which the broadcast axes have length 1, so that no element repeats.
Array distinct_elements(const Array& array);

/// Allocates a dense array of `like`'s shape, whose axes are in the same memory order as `like`'s.
Array empty_like(const Array& like, DType type, const Device& device);

}  // namespace sennit::copying

// Carrying out a checked copy, wherever its two sides are.
#pragma once

#include "copy/move.hpp"

namespace sennit::copying {

/// `src` has the output's shape or, with padding, its rank and a shape that fits inside it.
/// The arrays may overlap and may be on different devices.
void execute(const Array& src, const Array& out, double scale = 1,
             const Padding* padding = nullptr);

void fill(const Array& out, const cpu::Element& value);

/// A view without the repeats of broadcast axes, which have length 1 in it.
Array distinct_elements(const Array& array);

/// An array of `like`'s shape whose elements are adjacent, in the same order in memory as its own.
Array empty_like(const Array& like, DType type, const Device& device);

}  // namespace sennit::copying

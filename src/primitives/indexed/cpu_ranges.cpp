#include "primitives/indexed/cpu_ranges.hpp"

#include <array>
#include <bit>

#include "cpu/targets.hpp"
#include "primitives/cpu/set_bits.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "primitives/indexed/cpu_ranges.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sennit::primitives::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Returns a negative number if the index is outside the range. Unlike a 64-bit comparison, this
/// arithmetic is vectorised on every instruction set.
HWY_INLINE i64 sign_if_outside(i64 index, Range range) {
  const u64 place = static_cast<u64>(index) - range.begin;
  return static_cast<i64>(place | (range.size() - 1 - place));
}

}  // namespace

bool find_any_outside(std::span<const i64> indices, Range range) {
  i64 signs = 0;
  for (const i64 index : indices) signs |= sign_if_outside(index, range);
  return signs < 0;
}

i64 find_inside(std::span<const i64> indices, Range range, u16* list) {
  using Places = cpu::HWY_NAMESPACE::Vector<u16, list_overshoot>;
  const hn::CappedTag<i64, list_overshoot> d;
  const auto before = hn::Set(d, range.begin - 1);
  const auto end = hn::Set(d, range.end);
  i64 count = 0;
  i64 first = 0;
  for (; first + list_overshoot <= std::ssize(indices); first += list_overshoot) {
    u32 inside = 0;
    for (i64 lane = 0; lane < list_overshoot; lane += hn::MaxLanes(d)) {
      const auto values = hn::LoadU(d, &indices[first + lane]);
      std::array<u8, 8> bits{};
      hn::StoreMaskBits(d, hn::And(before < values, values < end), bits.data());
      inside |= u32{bits[0]} << lane;
    }
    const auto places = cpu::HWY_NAMESPACE::load_vector<Places>(set_bits<u16>[inside].data());
    cpu::HWY_NAMESPACE::store_vector(list + count, places + static_cast<u16>(first));
    count += std::popcount(inside);
  }
  for (; first < std::ssize(indices); ++first) {
    list[count] = static_cast<u16>(first);
    count += sign_if_outside(indices[first], range) < 0 ? 0 : 1;
  }
  return count;
}

}  // namespace sennit::primitives::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sennit::primitives {

HWY_EXPORT(find_any_outside);
HWY_EXPORT(find_inside);

bool is_any_outside(std::span<const i64> indices, Range range) {
  return HWY_DYNAMIC_DISPATCH(find_any_outside)(indices, range);
}

i64 list_inside(std::span<const i64> indices, Range range, u16* list) {
  return HWY_DYNAMIC_DISPATCH(find_inside)(indices, range, list);
}

}  // namespace sennit::primitives
#endif

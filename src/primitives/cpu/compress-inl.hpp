// Moving a vector's chosen lanes to its front. Highway 1.0 has this too, but GCC copies its tables
// to the stack on every call, which made compactions five times slower.
//
// Included once for each instruction set, after highway.h.

#if defined(SENNIT_COMPRESS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SENNIT_COMPRESS_INL
#undef SENNIT_COMPRESS_INL
#else
#define SENNIT_COMPRESS_INL
#endif

#include "primitives/cpu/set_bits.hpp"

HWY_BEFORE_NAMESPACE();
namespace sennit::primitives::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Vectors of 4- or 8-byte lanes, with few enough lanes that a table can list every mask.
template <class T>
using CompressTag = hn::CappedTag<T, 32 / sizeof(T)>;

/// Moves the lanes whose bits are set in `choice` to the front, and stores the whole vector at
/// `to`.
template <class T>
HWY_INLINE void store_chosen(hn::Vec<CompressTag<T>> lanes, [[maybe_unused]] u64 choice, T* to) {
  const CompressTag<T> d;
#if HWY_TARGET != HWY_SCALAR
  const hn::Repartition<u32, CompressTag<T>> words;
  const auto order = hn::SetTableIndices(words, set_bits<u32, sizeof(T) / 4>[choice].data());
  lanes = hn::BitCast(d, hn::TableLookupLanes(hn::BitCast(words, lanes), order));
#endif
  hn::StoreU(lanes, d, to);
}

}  // namespace sennit::primitives::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

#include "expr/cpu/loops.hpp"

#include <math.h>  // the overloads for float, under their plain names

#include "cpu/targets.hpp"
#include "expr/cpu/random_loops.hpp"
#include "expr/cpu/vector_maths.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "expr/cpu/loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sennit::expr::host::HWY_NAMESPACE {
namespace {

#define FUNCTION HWY_INLINE
FUNCTION u64 join_words(u32 low, u32 high) { return u64{high} << 32 | low; }
#include "expr/integer_ops.h"
#undef FUNCTION

template <Op op, class T>
using Third = std::conditional_t<op == Op::select, i32, T>;
template <Op op, class T>
using Result = std::conditional_t<is_test(op), i32, T>;

#define SENNIT_CASE(name, expression) \
  if constexpr (op == Op::name) return static_cast<Result<op, T>>(expression);
#define SENNIT_IGNORE(...)

template <Op op, std::floating_point T>
HWY_INLINE Result<op, T> compute(T a, [[maybe_unused]] T b, [[maybe_unused]] Third<op, T> c) {
#define SENNIT_BOTH(name, for_floats, for_integers) SENNIT_CASE(name, for_floats)
  SENNIT_OPS(SENNIT_BOTH, SENNIT_CASE, SENNIT_IGNORE)
#undef SENNIT_BOTH
}

template <Op op, std::integral T>
HWY_INLINE Result<op, T> compute(T a, [[maybe_unused]] T b, [[maybe_unused]] Third<op, T> c) {
  using U [[maybe_unused]] = std::make_unsigned_t<T>;
  [[maybe_unused]] constexpr bool IS_SIGNED = std::is_signed_v<T>;
  [[maybe_unused]] constexpr unsigned WIDTH = 8 * sizeof(T);
#define SENNIT_BOTH(name, for_floats, for_integers) SENNIT_CASE(name, for_integers)
  SENNIT_OPS(SENNIT_BOTH, SENNIT_IGNORE, SENNIT_CASE)
#undef SENNIT_BOTH
}

#undef SENNIT_CASE

/// Stores `element(i)` for each `i`.
template <class Element>
HWY_INLINE void store_each(void* result, i64 count, const Element& element) {
  const i64 whole = count & -loop_step;
#ifndef __clang__
#pragma GCC ivdep
#pragma GCC unroll 2
#endif
  for (i64 i = 0; i < whole; ++i) static_cast<decltype(element(i))*>(result)[i] = element(i);
}

template <Op op, class T>
void loop(const void* a, const void* b, const void* c, void* result, i64 count) {
  store_each(result, count, [=](i64 i) HWY_ATTR {
    return compute<op>(static_cast<const T*>(a)[i], static_cast<const T*>(b)[i],
                       static_cast<const Third<op, T>*>(c)[i]);
  });
}

template <Op inner, Op outer, bool inner_is_second, class T>
void paired_loop(const void* a, const void* b, const void* c, void* result, i64 count) {
  store_each(result, count, [=](i64 i) HWY_ATTR {
    const T own = compute<inner>(static_cast<const T*>(a)[i], static_cast<const T*>(b)[i], T{});
    const T other = static_cast<const T*>(c)[i];
    return inner_is_second ? compute<outer>(other, own, T{}) : compute<outer>(own, other, T{});
  });
}

template <class T>
Loop loop_of(Op op) {
#define SENNIT_CASE(name, ...) \
  case Op::name: return loop<Op::name, T>;
  if constexpr (std::is_floating_point_v<T>) {
    switch (op) {
      SENNIT_OPS(SENNIT_CASE, SENNIT_CASE, SENNIT_IGNORE)
      default: return nullptr;
    }
  } else {
    switch (op) {
      SENNIT_OPS(SENNIT_CASE, SENNIT_IGNORE, SENNIT_CASE)
      default: return nullptr;
    }
  }
#undef SENNIT_CASE
}

template <Op inner, class T>
Loop paired_loop_after(Pairing pairing) {
  if (pairing.outer == Op::add) return paired_loop<inner, Op::add, false, T>;
  if (pairing.outer == Op::multiply) return paired_loop<inner, Op::multiply, false, T>;
  if (pairing.outer != Op::subtract) return nullptr;
  return pairing.inner_is_second ? paired_loop<inner, Op::subtract, true, T>
                                 : paired_loop<inner, Op::subtract, false, T>;
}

template <class T>
Loop paired_loop_of(Pairing pairing) {
  return pairing.inner == Op::add        ? paired_loop_after<Op::add, T>(pairing)
         : pairing.inner == Op::subtract ? paired_loop_after<Op::subtract, T>(pairing)
         : pairing.inner == Op::multiply ? paired_loop_after<Op::multiply, T>(pairing)
                                         : nullptr;
}

}  // namespace

Loop select_loop(Op op, DType type) {
  switch (type) {
    case DType::int32: return loop_of<i32>(op);
    case DType::uint32: return loop_of<u32>(op);
    case DType::int64: return loop_of<i64>(op);
    case DType::uint64: return loop_of<u64>(op);
    case DType::float32: return loop_of<float>(op);
    default: return loop_of<double>(op);
  }
}

Loop select_paired_loop(Pairing pairing, DType type) {
  return type == DType::float32   ? paired_loop_of<float>(pairing)
         : type == DType::float64 ? paired_loop_of<double>(pairing)
                                  : nullptr;
}

}  // namespace sennit::expr::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sennit::expr::host {

HWY_EXPORT(select_loop);
HWY_EXPORT(select_paired_loop);

Loop loop_for(Op op, DType type) {
  const Loop vectorised = is_floating(type) ? vector_maths_loop_for(op, type) : random_loop_for(op);
  return vectorised != nullptr ? vectorised : HWY_DYNAMIC_DISPATCH(select_loop)(op, type);
}

Loop paired_loop_for(Pairing pairing, DType type) {
  return HWY_DYNAMIC_DISPATCH(select_paired_loop)(pairing, type);
}

}  // namespace sennit::expr::host
#endif

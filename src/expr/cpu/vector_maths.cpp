// Every function here but exp comes from glibc's libmvec, whose functions are within 4 ulps and
// keep every special value. They are looked up at run time, since most came with glibc 2.35, and a
// binary that is built for older systems should still have them on newer ones.
#include "expr/cpu/vector_maths.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "cpu/targets.hpp"
#include "expr/cpu/exponential.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "expr/cpu/vector_maths.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sennit::expr::host::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using namespace cpu::HWY_NAMESPACE;

template <class T>
void exp_loop(const void* a, const void* /*b*/, const void* /*c*/, void* result, i64 count) {
  using Constants = Exponential<T>;
  const hn::ScalableTag<T> d;
  const hn::RebindToUnsigned<decltype(d)> bits;
  const auto lowest = hn::Set(d, Constants::lowest);
  const auto highest = hn::Set(d, Constants::highest);
  const auto rounder = hn::Set(d, Constants::rounder);
  for (i64 i = 0; i < count; i += hn::MaxLanes(d)) {
    auto x = hn::LoadU(d, static_cast<const T*>(a) + i);
    x = hn::IfThenElse(x < lowest, lowest, hn::IfThenElse(x > highest, highest, x));
    const auto rounded = hn::MulAdd(x, hn::Set(d, Constants::log2_e), rounder);
    const auto n = rounded - rounder;
    const auto r = hn::NegMulAdd(n, hn::Set(d, Constants::ln2_low),
                                 hn::NegMulAdd(n, hn::Set(d, Constants::ln2_high), x));
    auto sum = hn::Set(d, Constants::series[0]);
    for (std::size_t k = 1; k < Constants::series.size(); ++k)
      sum = hn::MulAdd(sum, r, hn::Set(d, Constants::series[k]));
    // 2^n may be out of range where the result is not, so it is applied in two halves.
    const auto half = hn::ShiftRight<1>(hn::BitCast(bits, rounded));
    const auto first = hn::ShiftLeft<Constants::fraction_bits>(half);
    const auto second = hn::ShiftLeft<Constants::fraction_bits>(hn::BitCast(bits, rounded) - half);
    hn::StoreU(sum * hn::BitCast(d, first) * hn::BitCast(d, second), d,
               static_cast<T*>(result) + i);
  }
}

constexpr bool is_binary(Op op) { return op == Op::atan2 || op == Op::hypot || op == Op::pow; }

// Clang passes wider vectors in memory unless the whole file is compiled for AVX.
constexpr i64 argument_bytes = HWY_COMPILER_CLANG != 0 ? 16 : vector_bytes;

template <Op op, class T>
struct LibraryLoop {
  static constexpr i64 lanes = argument_bytes / sizeof(T);
  using V = Vector<T, lanes>;
  using Function = std::conditional_t<is_binary(op), V(V, V), V(V)>;

  /// The symbol's name follows x86-64's vector function ABI.
  static Function* look_up(const char* name) {
    static void* const library = HWY_ARCH_X86 ? ::dlopen("libmvec.so.1", RTLD_NOW) : nullptr;
    if (library == nullptr) return nullptr;
    const char set = argument_bytes == 64 ? 'e' : argument_bytes == 32 ? 'd' : 'b';
    const std::string symbol =
        fmt::format("_ZGV{}N{}{}_{}{}", set, lanes, is_binary(op) ? "vv" : "v", name,
                    sizeof(T) == 4 ? "f" : "");
    return reinterpret_cast<Function*>(::dlsym(library, symbol.c_str()));
  }

  static void run(const void* a, const void* b, const void* /*c*/, void* result, i64 count) {
    Function* const call = function;
    for (i64 i = 0; i < count; i += lanes) {
      const V first = load_vector<V>(static_cast<const T*>(a) + i);
      if constexpr (is_binary(op)) {
        store_vector(static_cast<T*>(result) + i,
                     call(first, load_vector<V>(static_cast<const T*>(b) + i)));
      } else {
        store_vector(static_cast<T*>(result) + i, call(first));
      }
    }
  }

  static Loop find(const char* name) {
    static const bool exists = (function = look_up(name)) != nullptr;
    return exists ? run : nullptr;
  }

  static inline Function* function = nullptr;
};

template <Op op, class T>
Loop vector_loop(const char* name) {
  if constexpr (op == Op::exp) {
    return exp_loop<T>;
  } else if constexpr (is_slow(op)) {
    return LibraryLoop<op, T>::find(name);
  } else {
    return nullptr;
  }
}

}  // namespace

Loop select_vector_maths(Op op, bool is_double) {
#define SENNIT_CASE(name, ...) \
  case Op::name:               \
    return (is_double ? vector_loop<Op::name, double> : vector_loop<Op::name, float>)(#name);
#define SENNIT_NO_CASE(...)
  switch (op) {
    SENNIT_OPS(SENNIT_CASE, SENNIT_CASE, SENNIT_NO_CASE)
    default: return nullptr;
  }
#undef SENNIT_CASE
#undef SENNIT_NO_CASE
}

}  // namespace sennit::expr::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sennit::expr::host {

HWY_EXPORT(select_vector_maths);

Loop vector_maths_loop_for(Op op, DType type) {
  return HWY_DYNAMIC_DISPATCH(select_vector_maths)(op, type == DType::float64);
}

}  // namespace sennit::expr::host
#endif

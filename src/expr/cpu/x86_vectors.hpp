// The AVX2 and AVX-512 instructions for each operation and conversion.
//
// A value fills one register. Integers and floats narrower than 32 bits are held in 32-bit lanes,
// extended as their type is, except that float16 stays packed.
#pragma once

#include <xbyak/xbyak.h>

#include <map>

#include "expr/cpu/kernel.hpp"

namespace sennit::expr::host {

using Xbyak::Xmm;

class VectorAssembler : public Xbyak::CodeGenerator {
 public:
  /// The first registers are reserved for intermediate results within one operation.
  static constexpr int scratch_registers = 3;

  /// A test whose outcome chooses between two values.
  struct Comparison {
    Op test;
    DType type;
    int a;
    int b;
  };

  VectorAssembler(cpu::InstructionSet set, std::size_t capacity)
      : CodeGenerator(capacity, Xbyak::DontSetProtectRWE),
        has_masks_(set == cpu::InstructionSet::avx512) {}

  static bool supports(cpu::InstructionSet set, Op op, DType from, DType to);

 protected:
  /// Returns the XMM, YMM or ZMM view of a register that holds `lanes_` values of this size.
  Xmm vector(int index, i64 size = 4) const { return sized(index, lanes_ * size); }
  static Xmm sized(int index, i64 bytes);
  static i64 lane_size(DType type) {
    return type == DType::float16 ? 2 : std::max<i64>(size_of(type), 4);
  }

  /// `result`, `a` and `b` are register numbers. The result's must differ from every argument's.
  void calculate(Op op, DType type, int result, int a, int b);
  void convert(DType from, DType to, int result, int a);
  void test(const Comparison& comparison, int result);
  void select(const Comparison& comparison, DType type, int result, int if_true, int if_false);
  /// Returns a comparison of a register with zero. It uses a scratch register.
  Comparison is_nonzero(DType type, int a);
  /// Packs the low `size` bytes of each 32-bit lane side by side, in a scratch register.
  Xmm packed(int a, i64 size);
  /// Sign-extends or zero-extends the low bits of each 32-bit lane, according to the type.
  void extend(DType type, int result, int a);
  /// Emits the constant pool. Call it once, after the last kernel.
  void write_constants();

  const bool has_masks_;
  /// One vector of the current kernel holds this many elements.
  i64 lanes_ = 0;

 private:
  /// Sixteen bytes, which are repeated across a vector.
  using Pattern = std::pair<u64, u64>;

  /// The outcome of a comparison: in a mask register, or on AVX2 in a scratch register's lanes.
  struct Mask {
    i64 size;
    bool is_inverted = false;
  };

  Xbyak::Address constant(Pattern pattern) { return ptr[rip + constants_[pattern]]; }
  Xbyak::Address constant(u64 bits, i64 size);
  Xbyak::Address sign_bits(i64 size) { return constant(u64{1} << (8 * size - 1), size); }

  Mask compare(const Comparison& comparison);
  Mask find_nans(DType type, int a);
  void resize(Mask& mask, i64 size);
  void blend(Mask mask, i64 size, int result, const Xbyak::Operand& if_true, int if_false);
  template <class T>
  void exponentiate(int result, int a);
  void calculate_floats(Op op, DType type, int result, int a, int b);
  void calculate_integers(Op op, DType type, int result, int a, int b);
  void multiply_in_halves(int result, int a, int b);
  void keep_low_halves(int result, int a);
  void convert_integers(DType from, DType to, int result, int a);
  void convert_floats(DType from, DType to, int result, int a);
  void canonicalize_nans(DType type, int result, int a);

  std::map<Pattern, Xbyak::Label> constants_;
};

}  // namespace sennit::expr::host

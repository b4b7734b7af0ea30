#if defined(__x86_64__)
#include "expr/cpu/x86_vectors.hpp"

#include <bit>

#include "cpu/host.hpp"
#include "expr/cpu/exponential.hpp"

namespace sennit::expr::host {
namespace {

using Xbyak::Ymm;

constexpr int mask_register = 0;
constexpr int first_scratch = 1;
constexpr int second_scratch = 2;

/// The predicates of vcmpps, and of AVX-512's vpcmpd, which agree.
constexpr u8 predicate_of(Op test) {
  return test == Op::equal ? 0 : test == Op::less ? 1 : test == Op::less_equal ? 2 : 4;
}
constexpr u8 unordered = 3;

/// The immediate of vroundps, with the bit that keeps it from raising a flag.
constexpr u8 rounding_of(Op op) {
  return 8 | (op == Op::round ? 0 : op == Op::floor ? 1 : op == Op::ceil ? 2 : 3);
}

bool is_signed(DType type) { return kind_of(type) == Kind::signed_integer; }

bool supports_conversion(bool has_avx512, DType from, DType to) {
  using enum DType;
  if (!is_floating(from) && !is_floating(to)) return true;
  if (from != float32 && to != float32 && from != float64 && to != float64) return false;
  if (!is_floating(from))
    return size_of(to) >= 4 && (from == int32 || (has_avx512 && size_of(from) >= 4));
  if (!is_floating(to)) return to == bool_;
  return std::min(size_of(from), size_of(to)) >= (from == float64 || to == float64 ? 4 : 2);
}

}  // namespace

// Chooses between an instruction's forms for 4-byte and 8-byte lanes.
#define BY_SIZE(for_4, for_8, ...) (size == 8 ? for_8(__VA_ARGS__) : for_4(__VA_ARGS__))

bool VectorAssembler::supports(cpu::InstructionSet set, Op op, DType from, DType to) {
  const bool has_avx512 = set == cpu::InstructionSet::avx512;
  if (op == Op::convert) return supports_conversion(has_avx512, from, to);
  if (op == Op::reinterpret) return size_of(to) >= 4;
  if (op == Op::exp) return true;
  if (op < Op::less || is_slow(op)) return false;
  if (op == Op::divide) return is_floating(from);
  return has_avx512 || from != DType::int64 || (op != Op::abs && op != Op::shift_right);
}

Xmm VectorAssembler::sized(int index, i64 bytes) {
  using Xbyak::Operand;
  return {bytes == 64 ? Operand::ZMM : bytes == 32 ? Operand::YMM : Operand::XMM, index};
}

Xbyak::Address VectorAssembler::constant(u64 bits, i64 size) {
  if (size == 4) bits |= bits << 32;
  return constant({bits, bits});
}

void VectorAssembler::write_constants() {
  align(cpu::cache_line);
  for (auto& [pattern, label] : constants_) {
    L(label);
    for (i64 bytes = 0; bytes < cpu::cache_line; bytes += sizeof(pattern)) {
      dq(pattern.first);
      dq(pattern.second);
    }
  }
}

VectorAssembler::Comparison VectorAssembler::is_nonzero(DType type, int a) {
  const Xmm zero = sized(first_scratch, 16);
  vpxor(zero, zero, zero);
  return {Op::not_equal, size_of(type) < 4 ? DType::int32 : type, a, first_scratch};
}

VectorAssembler::Mask VectorAssembler::compare(const Comparison& comparison) {
  const auto [test, type, first, second] = comparison;
  const i64 size = size_of(type);
  const Xmm mask = vector(mask_register, size);
  Xmm a = vector(first, size);
  Xmm b = vector(second, size);
  if (is_floating(type)) {
    has_masks_ ? BY_SIZE(vcmpps, vcmppd, k1, a, b, predicate_of(test))
               : BY_SIZE(vcmpps, vcmppd, mask, a, b, predicate_of(test));
    return {size};
  }
  if (has_masks_) {
    is_signed(type) ? BY_SIZE(vpcmpd, vpcmpq, k1, a, b, predicate_of(test))
                    : BY_SIZE(vpcmpud, vpcmpuq, k1, a, b, predicate_of(test));
    return {size};
  }
  if (test == Op::equal || test == Op::not_equal) {
    BY_SIZE(vpcmpeqd, vpcmpeqq, mask, a, b);
    return {size, test == Op::not_equal};
  }
  // AVX2 has only a signed "greater than".
  if (!is_signed(type)) {
    vpxor(vector(first_scratch, size), a, sign_bits(size));
    vpxor(vector(second_scratch, size), b, sign_bits(size));
    a = vector(first_scratch, size);
    b = vector(second_scratch, size);
  }
  if (test == Op::less) std::swap(a, b);
  BY_SIZE(vpcmpgtd, vpcmpgtq, mask, a, b);
  return {size, test == Op::less_equal};
}

VectorAssembler::Mask VectorAssembler::find_nans(DType type, int a) {
  const i64 size = size_of(type);
  const Xmm values = vector(a, size);
  has_masks_ ? BY_SIZE(vcmpps, vcmppd, k1, values, values, unordered)
             : BY_SIZE(vcmpps, vcmppd, vector(mask_register, size), values, values, unordered);
  return {size};
}

void VectorAssembler::resize(Mask& mask, i64 size) {
  if (has_masks_ || std::exchange(mask.size, size) == size) return;
  if (size == 4) return keep_low_halves(mask_register, mask_register);
  vpmovsxdq(vector(mask_register, 8), vector(mask_register));
}

void VectorAssembler::blend(Mask mask, i64 size, int result, const Xbyak::Operand& if_true,
                            int if_false) {
  resize(mask, size);
  const Xmm out = vector(result, size);
  const Xmm other = vector(if_false, size);
  if (has_masks_) return BY_SIZE(vblendmps, vblendmpd, out | k1, other, if_true);
  const Xmm lanes = vector(mask_register, size);
  if (mask.is_inverted) return vblendvps(out, vector(if_true.getIdx(), size), other, lanes);
  vblendvps(out, other, if_true, lanes);
}

void VectorAssembler::test(const Comparison& comparison, int result) {
  Mask mask = compare(comparison);
  resize(mask, 4);
  if (has_masks_) return vmovdqa32(vector(result) | k1 | T_z, constant(1, 4));
  mask.is_inverted ? vpandn(vector(result), vector(mask_register), constant(1, 4))
                   : vpand(vector(result), vector(mask_register), constant(1, 4));
}

void VectorAssembler::select(const Comparison& comparison, DType type, int result, int if_true,
                             int if_false) {
  blend(compare(comparison), size_of(type), result, vector(if_true, size_of(type)), if_false);
}

void VectorAssembler::calculate(Op op, DType type, int result, int a, int b) {
  is_floating(type) ? calculate_floats(op, type, result, a, b)
                    : calculate_integers(op, type, result, a, b);
}

template <class T>
void VectorAssembler::exponentiate(int result, int a) {
  using Constants = Exponential<T>;
  constexpr i64 size = sizeof(T);
  const auto number = [&](T value) {
    return constant(std::bit_cast<std::conditional_t<size == 8, u64, u32>>(value), size);
  };
  const Xmm out = vector(result, size);
  const Xmm r = vector(mask_register, size);
  const Xmm rounded = vector(first_scratch, size);
  const Xmm n = vector(second_scratch, size);
  // vmaxps and vminps return their last operand if either is a NaN, so x goes last to keep its NaN.
  vmovaps(r, number(Constants::lowest));
  BY_SIZE(vmaxps, vmaxpd, r, r, vector(a, size));
  vmovaps(n, number(Constants::highest));
  BY_SIZE(vminps, vminpd, r, n, r);
  vmovaps(rounded, number(Constants::rounder));
  BY_SIZE(vfmadd231ps, vfmadd231pd, rounded, r, number(Constants::log2_e));
  BY_SIZE(vsubps, vsubpd, n, rounded, number(Constants::rounder));
  for (const T part : {Constants::ln2_high, Constants::ln2_low})
    BY_SIZE(vfnmadd231ps, vfnmadd231pd, r, n, number(part));
  vmovaps(out, number(Constants::series[0]));
  for (const T coefficient : std::span(Constants::series).subspan(1))
    BY_SIZE(vfmadd213ps, vfmadd213pd, out, r, number(coefficient));
  if (has_masks_) return BY_SIZE(vscalefps, vscalefpd, out, out, n);
  BY_SIZE(vpsrld, vpsrlq, n, rounded, 1);
  BY_SIZE(vpsubd, vpsubq, rounded, rounded, n);
  for (const Xmm& half : {n, rounded}) {
    BY_SIZE(vpslld, vpsllq, half, half, Constants::fraction_bits);
    BY_SIZE(vmulps, vmulpd, out, out, half);
  }
}

void VectorAssembler::calculate_floats(Op op, DType type, int result, int first, int second) {
  const i64 size = size_of(type);
  const Xmm out = vector(result, size);
  const Xmm a = vector(first, size);
  const Xmm b = vector(second, size);
  const auto magnitude_bits = [&] { return constant(~u64{0} >> (65 - 8 * size), size); };
  switch (op) {
    case Op::add: return BY_SIZE(vaddps, vaddpd, out, a, b);
    case Op::subtract: return BY_SIZE(vsubps, vsubpd, out, a, b);
    case Op::multiply: return BY_SIZE(vmulps, vmulpd, out, a, b);
    case Op::divide: return BY_SIZE(vdivps, vdivpd, out, a, b);
    case Op::sqrt: return BY_SIZE(vsqrtps, vsqrtpd, out, a);
    case Op::exp:
      return size == 8 ? exponentiate<double>(result, first) : exponentiate<float>(result, first);
    case Op::negative: return vxorps(out, a, sign_bits(size));
    case Op::abs: return vandps(out, a, magnitude_bits());
    case Op::copysign:
      vandps(out, a, magnitude_bits());
      vandps(vector(first_scratch, size), b, sign_bits(size));
      return vorps(out, out, vector(first_scratch, size));
    case Op::minimum:
    case Op::maximum:
      // These instructions give `b` if either is a NaN.
      op == Op::minimum ? BY_SIZE(vminps, vminpd, out, a, b) : BY_SIZE(vmaxps, vmaxpd, out, a, b);
      return blend(find_nans(type, first), size, result, a, result);
    default:
      return has_masks_ ? BY_SIZE(vrndscaleps, vrndscalepd, out, a, rounding_of(op))
                        : BY_SIZE(vroundps, vroundpd, out, a, rounding_of(op));
  }
}

void VectorAssembler::calculate_integers(Op op, DType type, int result, int first, int second) {
  const i64 size = size_of(type);
  const Xmm out = vector(result, size);
  const Xmm a = vector(first, size);
  const Xmm b = vector(second, size);
  const bool lacks_instruction = size == 8 && !has_masks_;
  switch (op) {
    case Op::add: return BY_SIZE(vpaddd, vpaddq, out, a, b);
    case Op::subtract: return BY_SIZE(vpsubd, vpsubq, out, a, b);
    case Op::multiply:
      if (lacks_instruction) return multiply_in_halves(result, first, second);
      // On some of Intel's cores, vpmullq waits for its destination's old value.
      if (size == 8) vxorps(out, out, out);
      return BY_SIZE(vpmulld, vpmullq, out, a, b);
    case Op::negative: vxorps(out, out, out); return BY_SIZE(vpsubd, vpsubq, out, out, a);
    case Op::abs: return is_signed(type) ? BY_SIZE(vpabsd, vpabsq, out, a) : vmovaps(out, a);
    case Op::minimum:
      if (lacks_instruction)
        return select({Op::less, type, first, second}, type, result, first, second);
      return is_signed(type) ? BY_SIZE(vpminsd, vpminsq, out, a, b)
                             : BY_SIZE(vpminud, vpminuq, out, a, b);
    case Op::maximum:
      if (lacks_instruction)
        return select({Op::less, type, first, second}, type, result, second, first);
      return is_signed(type) ? BY_SIZE(vpmaxsd, vpmaxsq, out, a, b)
                             : BY_SIZE(vpmaxud, vpmaxuq, out, a, b);
    case Op::bit_and: return vandps(out, a, b);
    case Op::bit_or: return vorps(out, a, b);
    case Op::bit_xor: return vxorps(out, a, b);
    case Op::shift_left: return BY_SIZE(vpsllvd, vpsllvq, out, a, b);
    default:
      return is_signed(type) ? BY_SIZE(vpsravd, vpsravq, out, a, b)
                             : BY_SIZE(vpsrlvd, vpsrlvq, out, a, b);
  }
}

void VectorAssembler::multiply_in_halves(int result, int first, int second) {
  const Xmm out = vector(result, 8);
  const Xmm cross = vector(first_scratch, 8);
  const Xmm a = vector(first, 8);
  const Xmm b = vector(second, 8);
  vpsrlq(cross, a, 32);
  vpmuludq(cross, cross, b);
  vpsrlq(out, b, 32);
  vpmuludq(out, out, a);
  vpaddq(cross, cross, out);
  vpsllq(cross, cross, 32);
  vpmuludq(out, a, b);
  vpaddq(out, out, cross);
}

void VectorAssembler::keep_low_halves(int result, int a) {
  if (has_masks_) return vpmovqd(vector(result), vector(a, 8));
  constexpr u8 even_lanes = 0x88;
  vextracti128(vector(second_scratch), Ymm(a), 1);
  vshufps(vector(result), vector(a), vector(second_scratch), even_lanes);
}

Xmm VectorAssembler::packed(int a, i64 size) {
  Xmm out = vector(first_scratch, size);
  if (has_masks_) {
    size == 1 ? vpmovdb(out, vector(a)) : vpmovdw(out, vector(a));
    return out;
  }
  const u64 low_bytes = size == 1 ? 0x0C080400 : 0x0D0C090805040100;
  vpshufb(vector(first_scratch), vector(a), constant({low_bytes, 0}));
  if (lanes_ == 4) return out;
  const Xmm upper = sized(second_scratch, 16);
  vextracti128(upper, Ymm(first_scratch), 1);
  size == 1 ? vpunpckldq(out, out, upper) : vpunpcklqdq(out, out, upper);
  return out;
}

void VectorAssembler::extend(DType type, int result, int a) {
  const auto unused_bits = static_cast<u8>(32 - 8 * size_of(type));
  if (!is_signed(type))
    return vandps(vector(result), vector(a), constant(~u32{0} >> unused_bits, 4));
  vpslld(vector(result), vector(a), unused_bits);
  vpsrad(vector(result), vector(result), unused_bits);
}

void VectorAssembler::convert(DType from, DType to, int result, int a) {
  if (to == DType::bool_) return test(is_nonzero(from, a), result);
  if (is_floating(from)) return convert_floats(from, to, result, a);
  if (!is_floating(to)) return convert_integers(from, to, result, a);
  const i64 size = size_of(to);
  const Xmm out = vector(result, size);
  const Xmm in = vector(a, size_of(from));
  switch (from) {
    case DType::int32: return BY_SIZE(vcvtdq2ps, vcvtdq2pd, out, in);
    case DType::uint32: return BY_SIZE(vcvtudq2ps, vcvtudq2pd, out, in);
    case DType::int64: return BY_SIZE(vcvtqq2ps, vcvtqq2pd, out, in);
    default: return BY_SIZE(vcvtuqq2ps, vcvtuqq2pd, out, in);
  }
}

void VectorAssembler::convert_integers(DType from, DType to, int result, int a) {
  if (from == DType::bool_) {
    vpminud(vector(result), vector(a), constant(1, 4));
    a = result;
  }
  if (size_of(to) == 8 && size_of(from) < 8) {
    return is_signed(from) ? vpmovsxdq(vector(result, 8), vector(a))
                           : vpmovzxdq(vector(result, 8), vector(a));
  }
  if (size_of(from) == 8 && size_of(to) < 8) {
    keep_low_halves(result, a);
    a = result;
  }
  if (size_of(to) < 4) return extend(to, result, a);
  if (a != result) vmovaps(vector(result, size_of(to)), vector(a, size_of(to)));
}

// As in a copy, a conversion replaces every NaN with the canonical quiet NaN.
void VectorAssembler::canonicalize_nans(DType type, int result, int a) {
  const i64 size = size_of(type);
  blend(find_nans(type, a), size, result,
        constant(size == 8 ? 0x7FF8000000000000 : 0x7FC00000, size), a);
}

void VectorAssembler::convert_floats(DType from, DType to, int result, int a) {
  const Xmm out = vector(result, lane_size(to));
  const Xmm in = vector(a, lane_size(from));
  if (size_of(to) == 2) {
    const Xmm plain = vector(first_scratch);
    canonicalize_nans(from, first_scratch, a);
    constexpr u8 to_nearest = 0;
    if (to == DType::float16) return vcvtps2ph(out, plain, to_nearest);
    vpsrld(out, plain, 16);
    vandps(out, out, constant(1, 4));
    vpaddd(out, out, plain);
    vpaddd(out, out, constant(0x7FFF, 4));
    return vpsrld(out, out, 16);
  }
  switch (from) {
    case DType::float16: vcvtph2ps(out, in); break;
    case DType::bfloat16: vpslld(out, in, 16); break;
    case DType::float32: vcvtps2pd(out, in); break;
    default: vcvtpd2ps(out, in);
  }
  canonicalize_nans(to, result, result);
}

#undef BY_SIZE

}  // namespace sennit::expr::host
#endif

// The x86-64 code generator: a kernel's register allocation, its loop, and its loads and stores.
#include "expr/cpu/kernel.hpp"

#if defined(__x86_64__)
#include <algorithm>
#include <bit>
#include <optional>

#include "core/settings.hpp"
#include "cpu/host.hpp"
#include "expr/cpu/x86_vectors.hpp"

namespace sennit::expr::host {
namespace {

using Xbyak::Label;
using Xbyak::Reg64;

/// An instruction, ready to emit. A select absorbs its comparison, if that is in the same kernel.
struct LoweredInstruction {
  Op op;
  DType type;
  /// The type of the first argument, or of what a select compares.
  DType from;
  i32 input = none;
  std::array<i32, 4> args{none, none, none, none};
  std::optional<Op> test{};
  /// The last instruction that reads the value. It is the code's size if the value is stored, and
  /// `none` if it is dead.
  i32 last_use = none;
  /// The value is in the register `index`, or else in the stack slot `slot`.
  int index = none;
  int slot = none;
  /// Which of an unrolled iteration's vectors it computes.
  int vector = 0;
};

/// Skips the conversions that change no register's bits, and finds each value's last use.
std::vector<LoweredInstruction> prepare(const Kernel& kernel) {
  std::vector<LoweredInstruction> code;
  std::vector<i32> same_as;
  std::vector<bool> is_boolean;
  for (const Instruction& instruction : kernel.code) {
    const auto [a, b, c] = instruction.args;
    LoweredInstruction each{instruction.op, instruction.type,
                            a == none ? instruction.type : code[a].type, instruction.source};
    for (std::size_t i = 0; i < instruction.args.size(); ++i)
      each.args[i] = instruction.args[i] == none ? none : same_as[instruction.args[i]];
    if (each.op == Op::select && is_test(code[same_as[c]].op)) {
      const LoweredInstruction& condition = code[same_as[c]];
      each.test = condition.op;
      each.from = condition.from;
      each.args = {each.args[0], each.args[1], condition.args[0], condition.args[1]};
    }
    const bool keeps_boolean = each.op == Op::convert && is_boolean[a] && !is_floating(each.type) &&
                               size_of(each.type) <= 4 && size_of(code[a].type) <= 4;
    const bool is_logic = each.op >= Op::bit_and && each.op <= Op::bit_xor;
    is_boolean.push_back(is_test(each.op) || keeps_boolean ||
                         (is_logic && is_boolean[a] && is_boolean[b]) ||
                         (each.op == Op::convert && each.type == DType::bool_));
    same_as.push_back(keeps_boolean ? same_as[a] : static_cast<i32>(code.size()));
    code.push_back(each);
  }
  for (const Kernel::Store& store : kernel.stores)
    code[same_as[store.value]].last_use = std::ssize(code);
  for (i32 i = std::ssize(code) - 1; i >= 0; --i) {
    for (const i32 arg : code[i].args) {
      if (arg != none && code[i].last_use != none)
        code[arg].last_use = std::max(code[arg].last_use, i);
    }
  }
  return code;
}

/// A processor looks only about a hundred instructions ahead. To keep it busy, a long chain of them
/// must be interleaved with the same chain for other vectors. On Zen 5 that speeds up a softmax in
/// bfloat16 by a fifth, and does nothing for shorter chains.
int vectors_wanted(std::span<const LoweredInstruction> code) {
  constexpr i64 shortest_chain = 20;
  constexpr u64 most_vectors = 4;
  constexpr i64 most_instructions = 256;
  i64 length = 0;
  for (const LoweredInstruction& each : code)
    length += each.last_use == none || each.op == Op::load ? 0
              : each.op == Op::convert                     ? 3
                                                           : cost_of(each.op);
  if (length < shortest_chain) return 1;
  return static_cast<int>(
      std::bit_floor(std::clamp<u64>(most_instructions / code.size(), 1, most_vectors)));
}

class KernelAssembler : public VectorAssembler {
 public:
  using VectorAssembler::VectorAssembler;
  using VectorAssembler::write_constants;

  KernelFunction add(const Kernel& kernel) {
    kernel_ = &kernel;
    const std::vector<LoweredInstruction> code = prepare(kernel);
    const bool is_wide = std::ranges::any_of(code, [](const LoweredInstruction& each) {
      return each.last_use != none && size_of(each.type) == 8;
    });
    lanes_ = (has_masks_ ? 64 : 32) / (is_wide ? 8 : 4);
    for (vectors_ = vectors_wanted(code);; vectors_ /= 2) {
      unroll(code);
      if (assign_registers(scratch_registers)) break;
      if (vectors_ > 1) continue;
      assign_registers(scratch_registers + reload_registers);
      break;
    }

    // Sanitizers read the bytes just before a function that they call, so there must be some.
    int3();
    align(cpu::cache_line);
    const auto function = getCurr<KernelFunction>();
    enter();
    emit_loops();
    leave_function();
    return function;
  }

 private:
  /// How much one iteration of a loop handles: several vectors, one, or a part of one. AVX2 has no
  /// masks for narrow types, so it does the tail one element at a time.
  enum class Iteration : u8 { unrolled, whole, masked, single };

  /// These registers hold an instruction's arguments and result, if those are spilled to the stack.
  static constexpr int reload_registers = 5;
  // This many of `pointers_` are caller-saved, so they need no push.
  static constexpr std::size_t caller_saved_pointers = 4;

  bool repeats(const LoweredInstruction& each) const {
    return each.op == Op::load && kernel_->inputs[each.input].repeats;
  }

  /// Repeats each instruction for each of `vectors_` vectors. The loop's invariants are shared.
  void unroll(std::span<const LoweredInstruction> code) {
    code_.clear();
    for (const LoweredInstruction& each : code) {
      for (int vector = 0; vector < vectors_; ++vector) {
        LoweredInstruction& copy = code_.emplace_back(each);
        copy.vector = vector;
        for (i32& arg : copy.args) {
          if (arg != none) arg = arg * vectors_ + (repeats(code[arg]) ? 0 : vector);
        }
        if (each.last_use != none) copy.last_use = each.last_use * vectors_ + vector;
        if (vector > 0 && repeats(each)) copy.last_use = none;
      }
    }
  }

  /// Returns whether every value got a register. Loop invariants get only those that are left over.
  bool assign_registers(int first) {
    const int end = has_masks_ ? 32 : 16;
    std::vector<int> idle;
    int unused = first;
    slots_ = 0;
    const auto assign = [&](LoweredInstruction& each) {
      if (idle.empty() && unused < end) idle.push_back(unused++);
      each.index = idle.empty() ? none : idle.back();
      each.slot = idle.empty() ? slots_++ : none;
      if (!idle.empty()) idle.pop_back();
    };
    for (i32 i = 0; i < std::ssize(code_); ++i) {
      if (code_[i].last_use == none || repeats(code_[i])) continue;
      assign(code_[i]);
      for (const i32 arg : code_[i].args) {
        if (arg == none || code_[arg].last_use != i || repeats(code_[arg])) continue;
        const int index = code_[arg].index;
        if (index != none && std::ranges::count(idle, index) == 0) idle.push_back(index);
      }
    }
    idle.clear();
    for (LoweredInstruction& each : code_) {
      if (each.last_use != none && repeats(each)) assign(each);
    }
    return slots_ == 0;
  }

  void enter() {
    places_.clear();
    const auto hold = [&](const Port& port) {
      if (!port.repeats && places_.size() < pointers_.size() &&
          std::ranges::count(places_, port.place) == 0)
        places_.push_back(port.place);
    };
    for (const Kernel::Store& store : kernel_->stores) hold(store.port);
    std::ranges::for_each(kernel_->inputs, hold);
    for (std::size_t i = 0; i < places_.size(); ++i) {
      if (i >= caller_saved_pointers) push(pointers_[i]);
      mov(pointers_[i], field(places_[i], offsetof(Place, address)));
    }
    if (slots_ > 0) {
      push(rbp);
      mov(rbp, rsp);
      sub(rsp, slots_ * cpu::cache_line);
      and_(rsp, -cpu::cache_line);
    }
    for (const LoweredInstruction& each : code_) {
      if (each.last_use != none && repeats(each)) emit(each, Iteration::whole);
    }
  }

  void leave_function() {
    if (slots_ > 0) leave();
    for (std::size_t i = places_.size(); i > caller_saved_pointers; --i) pop(pointers_[i - 1]);
    vzeroupper();
    ret();
  }

  void emit_loops() {
    Label rest;
    Label done;
    xor_(index_, index_);
    if (vectors_ > 1) emit_loop(Iteration::unrolled, lanes_ * vectors_);
    emit_loop(Iteration::whole, lanes_);
    cmp(index_, count_);
    je(done, T_NEAR);

    L(rest);
    if (has_masks_) {
      sub(count_, index_);
      mov(spare_, -1);
      bzhi(spare_, spare_, count_);
      kmovw(k7, spare_.cvt32());
      emit_iteration(Iteration::masked);
    } else {
      emit_iteration(Iteration::single);
      inc(index_);
      cmp(index_, count_);
      jl(rest, T_NEAR);
    }
    L(done);
  }

  /// Emits a loop that continues from `index_` while at least `step` elements are left.
  void emit_loop(Iteration iteration, i64 step) {
    Label again;
    Label done;
    mov(whole_count_, count_);
    and_(whole_count_, -step);
    cmp(index_, whole_count_);
    je(done, T_NEAR);
    align(16);
    L(again);
    emit_iteration(iteration);
    CodeGenerator::add(index_, step);
    cmp(index_, whole_count_);
    jl(again, T_NEAR);
    L(done);
  }

  void emit_iteration(Iteration iteration) {
    const int vectors = iteration == Iteration::unrolled ? vectors_ : 1;
    for (const LoweredInstruction& each : code_) {
      if (each.last_use != none && !repeats(each) && each.vector < vectors) emit(each, iteration);
    }
    for (const auto& [value, port] : kernel_->stores) {
      for (int vector = 0; vector < vectors; ++vector) {
        const i32 own = value * vectors_ + (repeats(code_[value * vectors_]) ? 0 : vector);
        // A conversion that was skipped has its argument's register.
        const LoweredInstruction& each = code_[own];
        store(each.type, register_of(each.last_use == none ? each.args[0] : own, 0),
              advanced(port, each.type, vector), iteration);
      }
    }
  }

  Port advanced(Port port, DType type, int vectors) const {
    port.offset += static_cast<i32>(vectors * lanes_ * size_of(type));
    return port;
  }

  Xbyak::Address slot_of(const LoweredInstruction& each) {
    return ptr[rsp + each.slot * cpu::cache_line];
  }

  int register_of(i32 value, int position) {
    if (value == none) return 0;
    const LoweredInstruction& each = code_[value];
    if (each.index != none) return each.index;
    vmovaps(vector(scratch_registers + position, lane_size(each.type)), slot_of(each));
    return scratch_registers + position;
  }

  void emit(const LoweredInstruction& each, Iteration iteration) {
    std::array<int, 4> args{};
    for (int i = 0; i < std::ssize(args); ++i) args[i] = register_of(each.args[i], i);
    const auto [a, b, c, d] = args;
    const int result = each.index != none ? each.index : scratch_registers + reload_registers - 1;
    const Xmm out = vector(result, lane_size(each.type));
    if (each.op == Op::load) {
      load(each.type, result, advanced(kernel_->inputs[each.input], each.type, each.vector),
           iteration);
    } else if (each.op == Op::convert) {
      convert(each.from, each.type, result, a);
    } else if (each.op == Op::reinterpret) {
      vmovaps(out, vector(a, size_of(each.type)));
    } else if (is_test(each.op)) {
      VectorAssembler::test({each.op, each.from, a, b}, result);
    } else if (each.op == Op::select) {
      select(each.test ? Comparison{*each.test, each.from, c, d} : is_nonzero(DType::int32, c),
             each.type, result, a, b);
    } else {
      calculate(each.op, each.type, result, a, b);
    }
    if (each.index == none) vmovaps(slot_of(each), out);
  }

  Xbyak::Address field(i32 place, std::size_t offset) {
    return qword[table_ + place * sizeof(Place) + offset];
  }

  /// Returns the current element's address. It may overwrite `spare_`.
  Xbyak::RegExp locate(const Port& port, i64 size) {
    const auto held = std::ranges::find(places_, port.place);
    if (held == places_.end()) mov(spare_, field(port.place, offsetof(Place, address)));
    const Reg64 base = held == places_.end() ? spare_ : pointers_[held - places_.begin()];
    return port.repeats ? base + port.offset : base + index_ * static_cast<int>(size) + port.offset;
  }

  void load(DType type, int result, const Port& port, Iteration iteration) {
    const i64 size = size_of(type);
    if (port.is_far && iteration <= Iteration::whole) {
      mov(spare_, field(port.place, offsetof(Place, ahead)));
      CodeGenerator::add(spare_, field(port.place, offsetof(Place, address)));
      prefetcht1(ptr[spare_ + index_ * static_cast<int>(size) + port.offset]);
    }
    const Xbyak::RegExp at = locate(port, size);
    if (port.repeats || iteration == Iteration::single) return broadcast(type, result, at);
    const Xmm plain = vector(result, lane_size(type));
    const Xmm out = iteration == Iteration::masked ? plain | k7 | T_z : plain;
    const bool is_signed = kind_of(type) == Kind::signed_integer;
    if (size == 8) return vmovupd(out, ptr[at]);
    if (size == 4) return vmovups(out, ptr[at]);
    if (size == 1) return is_signed ? vpmovsxbd(out, ptr[at]) : vpmovzxbd(out, ptr[at]);
    if (type != DType::float16)
      return is_signed ? vpmovsxwd(out, ptr[at]) : vpmovzxwd(out, ptr[at]);
    if (has_masks_) return vmovdqu16(out, ptr[at]);
    lanes_ == 4 ? vmovq(out, ptr[at]) : vmovups(out, ptr[at]);
  }

  void broadcast(DType type, int result, const Xbyak::RegExp& at) {
    const Xmm out = vector(result, lane_size(type));
    switch (size_of(type)) {
      case 8: return vpbroadcastq(out, ptr[at]);
      case 4: return vpbroadcastd(out, ptr[at]);
      case 2: vpbroadcastw(out, ptr[at]); break;
      default: vpbroadcastb(out, ptr[at]);
    }
    if (type != DType::float16) extend(type, result, result);
  }

  void store(DType type, int value, const Port& port, Iteration iteration) {
    const i64 size = size_of(type);
    const bool is_packed = size == lane_size(type) || iteration == Iteration::single;
    const Xmm values = is_packed ? vector(value, size) : packed(value, size);
    const Xbyak::RegExp at = locate(port, size);
    if (iteration == Iteration::masked) {
      const Xbyak::Address out = ptr[at] | k7;
      return size == 8   ? vmovupd(out, values)
             : size == 4 ? vmovups(out, values)
             : size == 2 ? vmovdqu16(out, values)
                         : vmovdqu8(out, values);
    }
    const i64 bytes = iteration == Iteration::single ? size : lanes_ * size;
    const Xmm low = sized(values.getIdx(), 16);
    switch (bytes) {
      case 1: return vpextrb(ptr[at], low, 0);
      case 2: return vpextrw(ptr[at], low, 0);
      case 4: return vmovd(ptr[at], low);
      case 8: return vmovq(ptr[at], low);
      default: return port.is_far ? stream(at, values, bytes) : vmovups(ptr[at], values);
    }
  }

  void stream(const Xbyak::RegExp& at, const Xmm& values, i64 bytes) {
    Label misaligned;
    Label done;
    lea(spare_, ptr[at]);
    CodeGenerator::test(spare_.cvt8(), static_cast<u32>(bytes - 1));
    jnz(misaligned);
    vmovntps(ptr[spare_], values);
    jmp(done);
    L(misaligned);
    vmovups(ptr[spare_], values);
    L(done);
  }

  // The kernel's two arguments arrive in rdi and rsi, by the System V convention.
  const Reg64 table_ = rdi;
  const Reg64 count_ = rsi;
  const Reg64 index_ = rax;
  const Reg64 whole_count_ = rdx;
  const Reg64 spare_ = r11;
  const std::array<Reg64, 9> pointers_{rcx, r8, r9, r10, rbx, r12, r13, r14, r15};

  const Kernel* kernel_ = nullptr;
  std::vector<LoweredInstruction> code_;
  /// The places whose addresses are in `pointers_`.
  std::vector<i32> places_;
  int slots_ = 0;
  /// An unrolled iteration handles this many vectors.
  int vectors_ = 1;
};

}  // namespace

bool can_generate(cpu::InstructionSet set, Op op, DType from, DType to) {
  return set != cpu::InstructionSet::other && VectorAssembler::supports(set, op, from, to);
}

MachineCode generate(cpu::InstructionSet set, std::span<const Kernel> kernels) {
  // Only the pages that are written take memory, so these bounds are generous.
  constexpr std::size_t bytes_for_constants = 6144;
  constexpr std::size_t bytes_for_instruction = 2048;
  std::size_t capacity = bytes_for_constants;
  for (const Kernel& kernel : kernels)
    capacity += (kernel.code.size() + kernel.stores.size() + 1) * bytes_for_instruction;
  try {
    const auto assembler = std::make_shared<KernelAssembler>(set, capacity);
    MachineCode code{{}, assembler};
    for (const Kernel& kernel : kernels) code.functions.push_back(assembler->add(kernel));
    assembler->write_constants();
    assembler->setProtectModeRE();
    return code;
  } catch (const Xbyak::Error& error) {
    if (error != Xbyak::ERR_CANT_PROTECT && error != Xbyak::ERR_CANT_ALLOC) throw;
    log("cpu: no code is generated: {}", error.what());
    return {};
  }
}

}  // namespace sennit::expr::host

#else

namespace sennit::expr::host {

bool can_generate(cpu::InstructionSet /*set*/, Op /*op*/, DType /*from*/, DType /*to*/) {
  return false;
}

MachineCode generate(cpu::InstructionSet /*set*/, std::span<const Kernel> /*kernels*/) {
  return {};
}

}  // namespace sennit::expr::host
#endif

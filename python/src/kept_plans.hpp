// Planning a call takes longer than running it on a small array, so schedules are kept.
#pragma once

#include "expr/plan_key.hpp"
#include "expr/schedule.hpp"
#include "inline_list.hpp"
#include "operands.hpp"

namespace sennit::python {

/// The operands of one call, which become the parameters of its schedule.
class PlannedCall {
 public:
  /// Adds a word that identifies the function or one of its options. Call it before `add_operands`.
  void add_to_key(i64 word) { key_.add(word); }

  /// Returns false if a cached schedule cannot take these operands. It can take arrays on one
  /// device and, if `takes_numbers` is set, Python's own numbers.
  bool add_operands(std::initializer_list<nb::handle> operands, bool takes_numbers);

  /// `build` is given a stand-in for each operand, and the output if there is one. It is called
  /// only if there is no schedule yet. Returns `out` or a new Array.
  using Build = FunctionRef<Expr(std::span<const Expr> operands, std::span<const Array> out)>;
  nb::object run(nb::handle out, Build build);

 private:
  static constexpr std::size_t most_operands = 3;

  std::vector<Expr> stand_ins() const;
  std::shared_ptr<const expr::Schedule> schedule(std::span<const Array> out, Build build);

  expr::PlanKey key_;
  Call call_;
  /// A bit for each operand that is a number.
  u32 number_bits_ = 0;
  InlineList<Array, most_operands> arrays_;
  InlineList<Scalar, most_operands> numbers_;
};

}  // namespace sennit::python

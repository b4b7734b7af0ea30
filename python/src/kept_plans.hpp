// Planning a call takes longer than running it on a small array, so schedules are kept.
#pragma once

#include "operands.hpp"
#include "plan_key.hpp"

namespace sennit::python {

/// The operands of one call, which become the parameters of its schedule.
class PlannedCall {
 public:
  /// `key` has the function and its options.
  explicit PlannedCall(PlanKey key) : key_(std::move(key)) {}

  void add_array(nb::handle given);
  /// One of Python's own numbers.
  void add_number(nb::handle given);
  bool is_on_one_device() const;

  /// `build` is given a stand-in for each operand, and the output if there is one. It is called
  /// only if there is no schedule yet. Returns `out` or a new Array.
  using Build = FunctionRef<Expr(std::span<const Expr> operands, std::span<const Array> out)>;
  nb::object run(nb::handle out, Build build);

 private:
  std::vector<Expr> stand_ins() const;

  PlanKey key_;
  Call call_;
  /// For each operand, 'a'rray or 'n'umber.
  std::string kinds_;
  std::vector<Array> arrays_;
  std::vector<Scalar> numbers_;
};

}  // namespace sennit::python

// A program's instructions and sinks as lines of kernel source. See slots.h for their surroundings.
#pragma once

#include <set>

#include "expr/gpu/plan.hpp"

namespace sennit::expr {

/// Each line starts with a backslash and a break, for the body of a macro.
class Statements {
 public:
  Statements(const Program& program, const Variant& variant)
      : program_(program), variant_(variant) {}

  /// Declares `v<index>`.
  std::string value(int index);
  /// Stores or folds the value that goes to this output operand.
  std::string sink(int operand);

  // These make one entry of a list macro such as LOADED(X) or STORED(X).
  std::string loaded(int operand) const;
  std::string stored(int operand) const;
  /// Returns `number` and the fold's type, function and identity, as a macro's arguments.
  std::string fold(int number, Op op, DType type);

  /// The name of a function that fetches a number of this type from another lane.
  std::string fetcher(DType type);
  /// The name of a function of three arguments, of which it folds the first two.
  std::string fold_function(Op op, DType type);
  /// The definitions of the functions and the SLOT_VARIABLES that the lines so far have used.
  std::string functions() const;

 private:
  std::string_view storage(int operand) const {
    return gpu::storage_type(program_.operand_types[operand]);
  }
  bool is_uniform(int operand) const { return (variant_.uniform >> operand & 1) != 0; }
  /// The name of a function of three arguments, for an operation on this type.
  std::string function_for(Op op, DType type);
  std::string bits(int instruction) const;
  std::string element_of(const Instruction& instruction) const;
  bool feeds_only_arithmetic(int index) const;
  /// Whether the instruction draws from a Philox block that the whole slot, or half of it, can use.
  bool shares_a_block(const Instruction& instruction) const;
  /// Whether two adjacent elements have one value, since it comes from a random pair alone.
  bool is_shared_by_pairs(int index);
  std::string formula_for(int index);

  const Program& program_;
  const Variant& variant_;
  std::set<std::string> functions_;
  std::set<std::string> variables_;
  std::set<int> shared_by_pairs_;
};

}  // namespace sennit::expr

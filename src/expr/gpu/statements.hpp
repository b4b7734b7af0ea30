// A program's instructions and sinks as lines of kernel source. See slots.h for their surroundings.
#pragma once

#include <set>

#include "expr/gpu/plan.hpp"

namespace sennit::expr {

/// Each statement starts with a backslash and a line break, since it goes in the body of a macro.
class Statements {
 public:
  Statements(const Program& program, const Variant& variant)
      : program_(program), variant_(variant) {}

  /// Returns the statement that computes an instruction into the variable `v<index>`.
  std::string value(int index);
  /// Returns the statement that stores or folds the value for this output operand.
  std::string sink(int operand);

  // These make one entry of a list macro such as LOADED(X) or STORED(X).
  std::string loaded(int operand) const;
  std::string stored(int operand) const;
  /// Returns `number` and the fold's type, function and identity, as a macro's arguments.
  std::string fold(int number, Op op, DType type);

  /// Defines a function that fetches a number of this type from another lane, and returns its name.
  std::string fetcher(DType type);
  /// Returns the name of a function that folds its first two arguments, and ignores a third.
  std::string fold_function(Op op, DType type);
  /// The definitions of the functions and the SLOT_VARIABLES that the lines so far have used.
  std::string functions() const;

 private:
  std::string_view storage(int operand) const {
    return gpu::storage_type(program_.operand_types[operand]);
  }
  bool is_uniform(int operand) const { return (variant_.uniform >> operand & 1) != 0; }
  /// Defines a function of three arguments for an operation on this type, and returns its name.
  std::string function_for(Op op, DType type);
  std::string bits(int instruction) const;
  std::string element_of(const Instruction& instruction) const;
  bool feeds_only_arithmetic(int index) const;
  /// Whether the instruction draws from a Philox block that the whole slot, or half of it, can use.
  bool shares_a_block(const Instruction& instruction) const;
  /// Whether two adjacent elements share this value, because it depends only on a `random_pair`
  /// that they share, and on scalars.
  bool is_shared_by_pairs(int index);
  std::string formula_for(int index);

  const Program& program_;
  const Variant& variant_;
  std::set<std::string> functions_;
  std::set<std::string> variables_;
  std::set<int> shared_by_pairs_;
};

}  // namespace sennit::expr

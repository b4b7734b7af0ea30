#include "kept_plans.hpp"

#include <unordered_map>

#include "core/key_hash.hpp"
#include "numpy_arrays.hpp"

namespace sennit::python {
namespace {

/// Whether the operand can be a schedule's array parameter as it is. Lists and NumPy's scalars
/// cannot, since they need converting or placing first.
bool is_plain_array(nb::handle operand) {
  return nb::isinstance<Array>(operand) || is_numpy_array(operand) ||
         (!is_list(operand) && !is_host_number(operand) && !nb::isinstance<Traced>(operand));
}

}  // namespace

bool PlannedCall::add_operands(std::initializer_list<nb::handle> operands, bool takes_numbers) {
  const auto suits = [&](nb::handle operand) {
    return is_number(operand) ? takes_numbers : is_plain_array(operand);
  };
  if (is_tracing() || !std::ranges::all_of(operands, suits)) return false;
  for (const nb::handle& operand : operands) {
    if (is_number(operand)) {
      number_bits_ |= 1U << (&operand - operands.begin());
      key_.add(static_cast<i64>(
          numbers_.add([&] { return to_scalar("a number", operand); }).value().index()));
      continue;
    }
    const Array& array = arrays_.add([&] { return call_.borrowed(operand); });
    if (array.device() != arrays_.items()[0].device()) return false;
    key_.add_input(array);
  }
  key_.add(number_bits_ << most_operands | operands.size());
  return !arrays_.items().empty();
}

std::vector<Expr> PlannedCall::stand_ins() const {
  std::vector<Expr> operands;
  int array = 0;
  int number = 0;
  while (operands.size() < arrays_.items().size() + numbers_.items().size()) {
    const bool is_array = (number_bits_ >> operands.size() & 1) == 0;
    operands.push_back(is_array ? expr::array_parameter(array, arrays_.items()[array])
                                : expr::number_parameter(number, numbers_.items()[number]));
    ++(is_array ? array : number);
  }
  return operands;
}

std::shared_ptr<const expr::Schedule> PlannedCall::schedule(std::span<const Array> out,
                                                            Build build) {
  constexpr std::size_t most_schedules = 1024;
  // The GIL guards this table.
  static auto& schedules =
      *new std::unordered_map<std::string, std::shared_ptr<const expr::Schedule>, KeyHash,
                              std::equal_to<>>;
  if (const auto known = schedules.find(key_.bytes()); known != schedules.end())
    return known->second;
  const auto fresh =
      std::make_shared<expr::Schedule>(expr::goals_for({build(stand_ins(), out)}, out));
  if (schedules.size() >= most_schedules) schedules.clear();
  return schedules.emplace(key_.bytes(), fresh).first->second;
}

nb::object PlannedCall::run(nb::handle out, Build build) {
  const auto run_into = [&](const expr::Schedule& kept, const Array& result) {
    kept.run({.arrays = arrays_.items(),
              .numbers = numbers_.items(),
              .out = {&result, 1},
              .outputs_are_new = out.is_none()});
  };
  if (out.is_none()) {
    const auto kept = schedule({}, build);
    if (kept->is_brief()) call_.expect_brief_work();
    return nb::cast(call_.run([&] {
      Array result = kept->make_output(0);
      run_into(*kept, result);
      return result;
    }));
  }
  const Array result =
      on_cpu(arrays_.items()[0]) ? call_.borrowed(out, Use::output) : *call_.output(out);
  key_.add_output(result);
  const auto kept = schedule({&result, 1}, build);
  if (kept->is_brief() && on_cpu(result)) call_.expect_brief_work();
  call_.run([&] { run_into(*kept, result); });
  return nb::borrow(out);
}

}  // namespace sennit::python

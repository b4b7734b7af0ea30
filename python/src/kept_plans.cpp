#include "kept_plans.hpp"

#include <unordered_map>

#include "expr/schedule.hpp"

namespace sennit::python {

void PlannedCall::add_array(nb::handle given) {
  arrays_.reserve(2);
  key_.add_input(arrays_.emplace_back(call_.input(given)));
  kinds_ += 'a';
}

void PlannedCall::add_number(nb::handle given) {
  key_.add(static_cast<i64>(numbers_.emplace_back(to_scalar("a number", given)).value().index()));
  kinds_ += 'n';
}

bool PlannedCall::is_on_one_device() const {
  return !arrays_.empty() && arrays_.front().device() == arrays_.back().device();
}

std::vector<Expr> PlannedCall::stand_ins() const {
  std::vector<Expr> operands;
  int array = 0;
  int number = 0;
  for (const char kind : kinds_) {
    operands.push_back(kind == 'a' ? expr::array_parameter(array, arrays_[array])
                                   : expr::number_parameter(number, numbers_[number]));
    ++(kind == 'a' ? array : number);
  }
  return operands;
}

nb::object PlannedCall::run(nb::handle out, Build build) {
  constexpr std::size_t most_schedules = 1024;
  // The GIL guards it.
  static auto& schedules = *new std::unordered_map<std::string, std::shared_ptr<expr::Schedule>>;
  std::vector<Array> results;
  key_.add(std::ssize(kinds_));
  if (const std::optional<Array> array = call_.output(out))
    key_.add_output(results.emplace_back(*array));

  auto known = schedules.find(key_.bytes());
  if (known == schedules.end()) {
    auto fresh =
        std::make_shared<expr::Schedule>(expr::goals_for({build(stand_ins(), results)}, results));
    if (schedules.size() >= most_schedules) schedules.clear();
    known = schedules.emplace(key_.bytes(), std::move(fresh)).first;
  }
  call_.run([&, schedule = known->second] {
    const bool is_new = results.empty();
    if (is_new) results = schedule->make_outputs();
    schedule->run(
        {.arrays = arrays_, .numbers = numbers_, .out = results, .outputs_are_new = is_new});
  });
  return out.is_none() ? nb::cast(results[0]) : nb::borrow(out);
}

}  // namespace sennit::python

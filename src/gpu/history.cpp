#include "gpu/history.hpp"

#include <algorithm>

namespace sennit::gpu {

Event& Use::end_in(Driver& driver) {
  if (!end) end = driver.record(nullptr);
  return *end;
}

void Use::precede(Driver& driver, Queue queue, u64 its_id) {
  if (queue_id != its_id) end_in(driver).precede(queue);
}

void UseSet::add(const Use& use) {
  const auto same_queue = std::ranges::find(uses_, use.queue_id, &Use::queue_id);
  if (same_queue != uses_.end()) {
    *same_queue = use;
    return;
  }
  // A program that keeps making streams must not make this list grow.
  constexpr std::size_t worth_pruning = 8;
  if (uses_.size() >= worth_pruning) {
    std::erase_if(uses_, [](const Use& old) { return old.end && old.end->has_passed(); });
  }
  uses_.push_back(use);
}

void UseSet::precede(Driver& driver, Queue queue, u64 queue_id) {
  for (Use& use : uses_) use.precede(driver, queue, queue_id);
}

void UseSet::seal(Driver& driver, EventPtr& now) {
  for (Use& use : uses_) {
    if (!use.end) use.end = now = now ? now : driver.record(nullptr);
  }
}

bool UseSet::have_passed(Driver& driver) {
  return std::ranges::all_of(uses_, [&](Use& use) { return use.end_in(driver).has_passed(); });
}

void UseSet::wait(Driver& driver) {
  for (Use& use : uses_) use.end_in(driver).wait();
}

void History::add_write(const Use& use) {
  last_write = use;
  all.clear();
  all.add(use);
}

void History::add_loan(u64 queue_id, FunctionRef<std::function<EventPtr()>()> make_recorder) {
  if (std::ranges::count(loans, queue_id, &Loan::queue_id) == 0) {
    loans.push_back({queue_id, make_recorder()});
  }
}

bool History::is_lent_to_other_queues() const {
  return std::ranges::any_of(loans, [](const Loan& loan) { return loan.record != nullptr; });
}

void History::close_loans() {
  for (const Loan& loan : loans) all.add({loan.queue_id, loan.record ? loan.record() : nullptr});
  loans.clear();
}

}  // namespace sennit::gpu

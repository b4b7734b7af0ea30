#include "gpu/history.hpp"

#include <algorithm>

namespace sennit::gpu {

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

Event& UseSet::end_of(Use& use, Driver& driver) {
  if (!use.end) use.end = driver.record(nullptr);
  return *use.end;
}

void UseSet::precede(Driver& driver, Queue queue, u64 queue_id) {
  for (Use& use : uses_) {
    if (use.queue_id != queue_id) end_of(use, driver).precede(queue);
  }
}

void UseSet::seal(Driver& driver, EventPtr& now) {
  for (Use& use : uses_) {
    if (!use.end) use.end = now = now ? now : driver.record(nullptr);
  }
}

bool UseSet::have_passed(Driver& driver) {
  return std::ranges::all_of(uses_, [&](Use& use) { return end_of(use, driver).has_passed(); });
}

void UseSet::wait(Driver& driver) {
  for (Use& use : uses_) end_of(use, driver).wait();
}

void History::add_write(const Use& use) {
  for (UseSet* set : {&last_write, &all}) {
    set->clear();
    set->add(use);
  }
}

void History::add_loan(u64 queue_id, FunctionRef<std::function<EventPtr()>()> make_recorder) {
  if (std::ranges::count(loans, queue_id, &Loan::queue_id) == 0) {
    loans.push_back({queue_id, make_recorder()});
  }
}

void History::close_loans() {
  for (const Loan& loan : loans) all.add({loan.queue_id, loan.record ? loan.record() : nullptr});
  loans.clear();
}

}  // namespace sennit::gpu

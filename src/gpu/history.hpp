// Which queues have used a buffer, so that later uses can come after them.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "gpu/driver.hpp"

namespace sennit::gpu {

inline constexpr u64 default_queue_id = 0;

/// A use is the work that one call has put in one queue.
struct Use {
  Event& end_in(Driver& driver);
  /// Makes later work in `queue` come after this, unless it is the same queue.
  void precede(Driver& driver, Queue queue, u64 its_id);

  u64 queue_id = default_queue_id;
  /// The event after the work. In the default queue, which is never destroyed, it may be null until
  /// `end_in` records one.
  EventPtr end;
};

/// This keeps only the latest use in each queue, since a queue runs its work in order.
class UseSet {
 public:
  void add(const Use& use);
  void clear() { uses_.clear(); }
  bool empty() const { return uses_.empty(); }

  /// Makes later work in `queue` come after the uses in other queues.
  void precede(Driver& driver, Queue queue, u64 queue_id);
  /// Gives the event `now` to each use that has none, first recording `now` if it is null.
  void seal(Driver& driver, EventPtr& now);
  bool have_passed(Driver& driver);
  void wait(Driver& driver);

 private:
  std::vector<Use> uses_;
};

struct History {
  /// A loan lets other code use the buffer in some queue, for as long as the buffer lives.
  struct Loan {
    u64 queue_id;
    /// This records an event in that queue. It is null for the default queue.
    std::function<EventPtr()> record;
  };

  void add_write(const Use& use);
  void add_loan(u64 queue_id, FunctionRef<std::function<EventPtr()>()> make_recorder);
  bool empty() const { return all.empty() && loans.empty(); }
  bool is_lent_to_other_queues() const;
  /// Turns the loans into uses. Call it when the buffer's last array has gone.
  void close_loans();

  std::optional<Use> last_write;
  /// These are the last write and the reads since, all of which the next write must wait for.
  UseSet all;
  std::vector<Loan> loans;
};

}  // namespace sennit::gpu

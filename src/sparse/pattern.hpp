// A structure that matrices share, and what is derived from it on first use.
#pragma once

#include <array>
#include <map>
#include <mutex>
#include <optional>

#include "sparse/assembly.hpp"
#include "sparse/division.hpp"

namespace sennit::sparse {

/// What a structure is known by. It stays the same when a matrix is packed or moved.
struct Identity {
  Identity();

  u64 number;
  /// For the result of a sparse product, the structures that were multiplied.
  std::optional<std::array<u64, 2>> factors;
  /// Whether it was canonical by construction.
  bool is_canonical = false;
};

struct Survey;

class Pattern : public Structure {
 public:
  /// Another pattern, and how its values come from this one's.
  struct Derived {
    std::shared_ptr<Pattern> pattern;
    Assembly assembly;
  };

  explicit Pattern(const Structure& structure, const Identity& identity = {});
  static std::shared_ptr<Pattern> of_canonical(const Structure& structure, Identity identity = {});

  std::shared_ptr<Pattern> to(const Device& device) const {
    return std::make_shared<Pattern>(Structure{indptr.to(device), indices.to(device), columns},
                                     identity);
  }

  /// Blocks of at most `capacity` entries and as many rows.
  const Partition& partition(i64 capacity);
  /// For a pattern on the CPU.
  const Survey& survey();
  const Derived& transposed();
  /// Waits for a GPU, the first time that the answer is not known.
  bool is_canonical();
  /// For a pattern that is not canonical.
  const Derived& canonical();

  const Identity identity;

 private:
  /// `is_canonical`, for a caller that holds the lock.
  bool has_rising_columns();

  std::mutex mutex_;
  std::map<i64, Partition> partitions_;
  std::shared_ptr<const Survey> survey_;
  std::optional<bool> is_canonical_;
  std::optional<Derived> transposed_;
  std::optional<Derived> canonical_;
};

}  // namespace sennit::sparse

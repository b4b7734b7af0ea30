// A structure that matrices share, and what is derived from it on first use.
#pragma once

#include <array>
#include <map>
#include <mutex>
#include <optional>

#include "sparse/assembly.hpp"
#include "sparse/division.hpp"

namespace sennit::sparse {

/// Identifies a structure, so that two matrices can be known to share one without comparing them.
/// It stays the same when a matrix is packed or moved to another device.
struct Identity {
  Identity();

  u64 number;
  /// For the result of a sparse product, the numbers of the two factors' structures.
  std::optional<std::array<u64, 2>> factors;
  /// Whether the structure was canonical by construction.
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

  /// The rows, cut into blocks of at most `capacity` entries and `capacity` rows.
  const Partition& partition(i64 capacity);
  /// Only a pattern on the CPU has a survey.
  const Survey& survey();
  const Derived& transposed();
  /// If the answer is not yet known, this computes it, which waits for a GPU.
  bool is_canonical();
  /// The sorted pattern without duplicates. It is only for a pattern that is not canonical.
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

// Loading and saving vectors that are divided among the ranks. Only the first rank opens the file,
// and for a .npy file it holds only one rank's part at a time.
#pragma once

#include <filesystem>

#include "distributed/collectives.hpp"

namespace sennit::io {

/// Loads this rank's part of a vector or a matrix onto the CPU. The part has `rows` rows, and the
/// parts follow each other in the order of the ranks.
Array load_part(const distributed::RanksPtr& ranks, const std::filesystem::path& path, i64 rows);

void save_parts(const distributed::RanksPtr& ranks, const std::filesystem::path& path,
                const Array& part);

}  // namespace sennit::io

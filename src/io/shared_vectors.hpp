// Files of vectors of which each rank has a part. Only the first rank opens them, and it holds one
// part of a .npy file at a time.
#pragma once

#include <filesystem>

#include "distributed/collectives.hpp"

namespace sennit::io {

/// This rank's `rows` rows of a vector or a matrix, on the CPU.
Array load_part(const distributed::RanksPtr& ranks, const std::filesystem::path& path, i64 rows);

void save_parts(const distributed::RanksPtr& ranks, const std::filesystem::path& path,
                const Array& part);

}  // namespace sennit::io

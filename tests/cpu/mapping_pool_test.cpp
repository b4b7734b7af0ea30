#include "cpu/mapping_pool.hpp"

#include <gtest/gtest.h>

namespace sennit::cpu {
namespace {

TEST(MappingPool, SplitsAndJoinsWhatWasFreed) {
  MappingPool pool(8 * huge_page);
  const Mapping whole = pool.take(6 * huge_page - 1);
  EXPECT_EQ(reinterpret_cast<i64>(whole.start) % huge_page, 0);
  whole.start[5 * huge_page] = std::byte{7};
  pool.give_back(whole);
  const std::array parts{pool.take(huge_page), pool.take(2 * huge_page), pool.take(3 * huge_page)};
  EXPECT_EQ(parts[2].start, whole.start + 3 * huge_page);
  for (const int i : {0, 2, 1}) pool.give_back(parts[i]);
  const Mapping again = pool.take(6 * huge_page);
  EXPECT_EQ(again.start[5 * huge_page], std::byte{7});
  pool.give_back(again);
  pool.clear();
}

TEST(MappingPool, KeepsNoMoreThanItsCapacity) {
  MappingPool pool(2 * huge_page);
  const Mapping large = pool.take(3 * huge_page);
  large.start[0] = std::byte{7};
  pool.give_back(large);
  const Mapping fresh = pool.take(3 * huge_page);
  const Mapping kept = pool.take(2 * huge_page);
  EXPECT_EQ(fresh.start[0], std::byte{0});
  EXPECT_EQ(kept.start[0], std::byte{7});
  for (const Mapping& each : {fresh, kept}) pool.give_back(each);
  pool.clear();
}

}  // namespace
}  // namespace sennit::cpu

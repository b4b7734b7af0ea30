// Arrays as text.
#include <iomanip>
#include <sstream>

#include "support/targets.hpp"

namespace sennit::testing {
namespace {

SENNIT_SUITE(Printing, device_targets);

template <class... Items>
std::string printed(const Items&... items) {
  std::ostringstream stream;
  (stream << ... << items);
  return stream.str();
}

TEST_P(Printing, NestsRowsInTheStreamsFormat) {
  const Array x = values({1, -20, 3, 4});
  EXPECT_EQ(printed(x.reshape({2, 2}).T()), "[[  1,   3],\n [-20,   4]]");
  EXPECT_EQ(printed(x.reshape({2, 1, 2})), "[[[  1, -20]],\n\n [[  3,   4]]]");
  EXPECT_EQ(printed(std::fixed, std::setprecision(2), mean(x)), "-3.00");
  EXPECT_EQ(printed(std::boolalpha, x[Slice{0, 2}] > 0), "[ true, false]");
  EXPECT_EQ(printed(values({std::complex(1., -2.)}), x[Slice{0, 0}]), "[(1,-2)][]");
  EXPECT_EQ(printed(x.shape(), ' ', x.dtype(), ' ', Device()), "(4,) int32 cpu");
}

TEST_P(Printing, AbridgesALargeArray) {
  EXPECT_EQ(printed(arange(0, 2000, 1, {}, target()).reshape({2, -1})),
            "[[   0,    1,    2, ...,  997,  998,  999],\n"
            " [1000, 1001, 1002, ..., 1997, 1998, 1999]]");
}

}  // namespace
}  // namespace sennit::testing

#include "sparse/rowwise/scaling.hpp"

#include "sparse/rowwise/launch.hpp"

namespace sennit::sparse {
namespace rowwise {

template <class Number>
struct MeasureRows {
  ROW_KERNEL(measure_rows);
#include "sparse/rowwise/measure_rows.cl"
};

template <class Number>
struct ScaleEntries {
  ROW_KERNEL(scale_entries);
#include "sparse/rowwise/scale_entries.cl"
};

}  // namespace rowwise

using namespace rowwise;

RowSizes measure_rows(const CsrArrays& a) {
  const DType type = a.data.dtype();
  RowSizes sizes{empty({a.rows()}, type, a.device()), empty({a.rows()}, part_of(type), a.device())};
  for_each_row<MeasureRows>(type, {a}, a.data, sizes.diagonal, sizes.others);
  return sizes;
}

Array scale_entries(const CsrArrays& a, const Array& left, const Array& right, DType type) {
  const DType given = a.data.dtype();
  Array out = empty({a.entries()}, type, a.device());
  for_each_row<ScaleEntries>(given, {a}, a.data, as_plain(left, given), as_plain(right, given),
                             type != given, out);
  return out;
}

}  // namespace sennit::sparse

#include "primitives/search.hpp"

#include "primitives/ordered_jobs.hpp"
#include "sennit/creation.hpp"

namespace sennit::primitives {

Array search_sorted(const Array& sorted, const Array& values, bool after_equals) {
  if (sorted.size() == 0 || values.size() == 0)
    return zeros(values.shape(), DType::int64, values.device());
  const SearchJob job{dense(sorted), dense(values), after_equals,
                      empty(values.shape(), DType::int64, values.device())};
  (on_cpu(values) ? search_on_cpu : search_on_gpu)(job);
  return job.out;
}

}  // namespace sennit::primitives

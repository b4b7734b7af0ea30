#include "call.hpp"

#include "gpu/gpu.hpp"
#include "numpy_arrays.hpp"
#include "sparse/state.hpp"

namespace sennit::python {

Array Call::input(nb::handle object, Use use) {
  Array array = to_array(object, use);
  input(array);
  return array;
}

Array Call::borrowed(nb::handle object, Use use) {
  if (std::optional<Array> array = borrow_from_numpy(object)) return std::move(*array);
  Array array = to_array(object, use);
  use == Use::output ? output(array) : void(input(array));
  return array;
}

const Array& Call::input(const Array& array) {
  const auto stream = library_stream(array);
  if (stream && std::ranges::count(foreign_streams_, *stream) == 0)
    foreign_streams_.push_back(*stream);
  return array;
}

const SparseMatrix& Call::input(const SparseMatrix& matrix) {
  if (matrix.device().backend() != Backend::cuda) return matrix;
  if (const auto values = detail::SparseAccess::state(matrix).exposed_values()) input(*values);
  return matrix;
}

std::optional<Array> Call::output(nb::handle object) {
  if (object.is_none()) return std::nullopt;
  std::optional<Array> array = to_array(object, Use::output);
  output(*array);
  return array;
}

void Call::output(const Array& array) {
  if (const auto stream = library_stream(array)) {
    std::erase(foreign_streams_, *stream);
    foreign_streams_.insert(foreign_streams_.begin(), *stream);
  }
  note_write(array);
}

nb::object Call::run_into(nb::handle out, FunctionRef<void(const Array&)> into,
                          FunctionRef<Array()> fresh) {
  const std::optional<Array> array = output(out);
  if (!array) return nb::cast(run(fresh));
  run([&] { into(*array); });
  return nb::borrow(out);
}

void Call::run_void(FunctionRef<void()> work) {
  if (is_tracing()) {
    fail<TypeError>(
        "this cannot be traced inside a fused function, since it writes an array or its result "
        "depends on more than shapes; do it outside, and pass the result in");
  }
  if (is_brief_) return work();
  const nb::gil_scoped_release release;
  run_on_streams(foreign_streams_, work);
}

// Each level of the recursion deals with one foreign stream.
void Call::run_on_streams(std::span<const Stream> foreign, FunctionRef<void()> work) {
  if (foreign.empty()) return work();
  const Stream& theirs = foreign.front();
  if (!gpu::gpu_of(theirs.device()).chosen_queue()) {
    const StreamScope scope(theirs);
    return run_on_streams(foreign.subspan(1), work);
  }
  const Stream ours = current_stream(theirs.device());
  ours.wait_for(theirs);
  run_on_streams(foreign.subspan(1), work);
  theirs.wait_for(ours);
}

}  // namespace sennit::python

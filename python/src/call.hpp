// One call from Python: its operands, the stream that it runs on, and the GIL.
#pragma once

#include "core/function_ref.hpp"
#include "import.hpp"

namespace sennit::python {

/// A unique number for the trace of a fused function that this thread is running, or 0 if none.
inline thread_local u64 current_trace = 0;
inline bool is_tracing() { return current_trace != 0; }
/// This is set when Python sees an array's elements, since a trace in progress may depend on them.
inline thread_local bool exposed_values = false;

class Call {
 public:
  Array input(nb::handle object, Use use = Use::input);
  /// Like `input`, but faster, since it may not keep a NumPy array alive. No result may be a view
  /// of the array, and no GPU may read or write it.
  Array borrowed(nb::handle object, Use use = Use::input);
  const Array& input(const Array& array);
  const SparseMatrix& input(const SparseMatrix& matrix);
  /// Returns nothing if the object is None.
  std::optional<Array> output(nb::handle object);
  void output(const Array& array);

  /// Runs `work` without the GIL. Its stream is the one that the caller set, else the current
  /// stream of the output's library, else that of the first foreign input's. The other streams are
  /// synchronised with it before and after.
  template <class Work>
  auto run(const Work& work) {
    if constexpr (std::is_void_v<decltype(work())>) {
      run_void(work);
    } else {
      std::optional<decltype(work())> result;
      run_void([&] { result.emplace(work()); });
      return std::move(*result);
    }
  }

  /// Keeps the GIL for the work that follows, which must run on the CPU and be so brief that
  /// releasing the GIL would take longer.
  void expect_brief_work() { is_brief_ = true; }

  /// Runs `into(out)` and returns the caller's object if there is one; otherwise `fresh()`.
  nb::object run_into(nb::handle out, FunctionRef<void(const Array&)> into,
                      FunctionRef<Array()> fresh);

 private:
  void run_void(FunctionRef<void()> work);
  void run_on_streams(std::span<const Stream> foreign, FunctionRef<void()> work);

  /// The current streams of the operands' libraries, in order of preference.
  std::vector<Stream> foreign_streams_;
  bool is_brief_ = false;
};

/// Runs `work` in a call whose only operand is the matrix.
template <class Work>
auto with_matrix(const SparseMatrix& matrix, const Work& work) {
  Call call;
  call.input(matrix);
  return call.run(work);
}

}  // namespace sennit::python

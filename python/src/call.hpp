// One call from Python: its operands, the stream that it runs on, and the GIL.
#pragma once

#include "core/function_ref.hpp"
#include "import.hpp"

namespace sennit::python {

/// While this thread runs a fused function on stand-ins, a number for that run. Otherwise 0.
inline thread_local u64 current_trace = 0;
inline bool is_tracing() { return current_trace != 0; }
/// Set when an array's elements are shown to Python, which a trace in progress may then depend on.
inline thread_local bool exposed_values = false;

class Call {
 public:
  Array input(nb::handle object, Use use = Use::input);
  /// For an array that no result will be a view of, and that no GPU will read or write.
  Array borrowed(nb::handle object, Use use = Use::input);
  const Array& input(const Array& array);
  const SparseMatrix& input(const SparseMatrix& matrix);
  /// Nothing for None.
  std::optional<Array> output(nb::handle object);
  void output(const Array& array);

  /// Runs `work` without the GIL. Its stream is the one that the caller set, else the current one
  /// of the output's library, else of the first foreign input's. The others are joined before and
  /// after.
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

  /// Keeps the GIL for the work that follows, which must be the CPU's and so brief that letting
  /// the GIL go would take longer.
  void expect_brief_work() { is_brief_ = true; }

  /// Runs `into(out)` and returns the caller's object if there is one; otherwise `fresh()`.
  nb::object run_into(nb::handle out, FunctionRef<void(const Array&)> into,
                      FunctionRef<Array()> fresh);

 private:
  void run_void(FunctionRef<void()> work);
  void run_on_streams(std::span<const Stream> foreign, FunctionRef<void()> work);

  /// In order of preference.
  std::vector<Stream> foreign_streams_;
  bool is_brief_ = false;
};

}  // namespace sennit::python

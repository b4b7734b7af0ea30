// Running a row kernel on its structure's device.
#pragma once

#include "cpu/host.hpp"
#include "gpu/source.hpp"
#include "sparse/cpu/row_ranges.hpp"
#include "sparse/rowwise/row.hpp"
#include "sparse/structure.hpp"

namespace sennit::sparse::rowwise {

/// Only the CPU can take the rows one after another.
enum class RowOrder : u8 { any, forward, backward };

/// The rows of a structure with 32-bit indices, and how they are shared out.
struct Rows {
  const Structure& structure;
  /// The number of threads that should share a row. With 0, the rows' mean length decides.
  i64 lanes = 0;
  RowOrder order = RowOrder::any;
};

/// A launch on a GPU. It collects the arguments of the kernel's `run`, in their order.
class GpuLaunch {
 public:
  GpuLaunch(const Rows& rows, std::string_view name, DType type);

  void add_input(const Array& array);
  void add_output(const Array& array);
  void add_number(u32 bits, bool is_float);
  void run() const;

 private:
  gpu::Source source() const;

  const Rows& rows_;
  std::string_view name_;
  DType type_;
  std::vector<Array> inputs_;
  std::vector<const Array*> outputs_;
  std::vector<void*> buffers_;
  std::vector<u32> numbers_;
  /// A letter for each argument: b for a buffer, i for an integer, and f for a float.
  std::string kinds_;
};

template <class Parameter, class Given>
void add_argument(GpuLaunch& launch, const Given& given) {
  if constexpr (!std::is_pointer_v<Parameter>) {
    launch.add_number(std::bit_cast<u32>(static_cast<Parameter>(given)),
                      std::is_same_v<Parameter, float>);
  } else if constexpr (std::is_const_v<std::remove_pointer_t<Parameter>>) {
    launch.add_input(given);
  } else {
    launch.add_output(given);
  }
}

template <class Parameter, class Given>
Parameter cpu_argument(const Given& given) {
  if constexpr (std::is_pointer_v<Parameter>) {
    return reinterpret_cast<Parameter>(bytes_of(given));
  } else {
    return static_cast<Parameter>(given);
  }
}

template <class Kernel, class... Argument>
void run_on_cpu(const Rows& rows, Argument... arguments) {
  const i32* indptr = elements_of<i32>(rows.structure.indptr);
  const i32* columns = elements_of<i32>(rows.structure.indices);
  const auto run_range = [=, is_backward = rows.order == RowOrder::backward](Range range) {
    for (i64 step = 0; step < range.size(); ++step) {
      const auto i = static_cast<i32>(is_backward ? range.end - 1 - step : range.begin + step);
      Kernel::run({i, indptr[i], indptr[i + 1], columns}, arguments...);
    }
  };
  constexpr i64 bytes_per_entry = 16;
  if (rows.order == RowOrder::any)
    return parallel_rows(rows.structure.rows(), indptr, bytes_per_entry, run_range);
  const cpu::ExactFloats exact;
  run_range({0, rows.structure.rows()});
}

template <class Kernel, class... Parameter, class... Given>
void run_with(void (* /*run*/)(Row, Parameter...), const Rows& rows, const Given&... given) {
  if (on_cpu(rows.structure.indptr))
    return run_on_cpu<Kernel>(rows, cpu_argument<Parameter>(given)...);
  GpuLaunch launch(rows, Kernel::name, Kernel::type);
  (add_argument<Parameter>(launch, given), ...);
  launch.run();
}

/// Calls the kernel's `run` for each row. Each pointer parameter is given a contiguous array, and
/// arrays that the kernel writes must have no byte offset.
template <class Kernel, class... Given>
void for_each_row(const Rows& rows, const Given&... given) {
  run_with<Kernel>(&Kernel::run, rows, given...);
}

/// The same for a kernel whose `Number` is this working type.
template <template <class> class Kernel, class... Given>
void for_each_row(DType type, const Rows& rows, const Given&... given) {
  visit_working_type(type,
                     [&]<class Number>(Number) { for_each_row<Kernel<Number>>(rows, given...); });
}

}  // namespace sennit::sparse::rowwise

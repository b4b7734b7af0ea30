// take, put, and counting.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "bindings.hpp"
#include "core/types.hpp"
#include "selecting.hpp"

namespace sennit::python {
namespace {

SENNIT_PYTHON_TYPE(Bins, "int | sennit._types.ArrayLike");
SENNIT_PYTHON_TYPE(Interval, "collections.abc.Sequence[float]");

IndexMode to_index_mode(const std::string& mode) {
  return static_cast<IndexMode>(to_choice("mode", mode, {"raise", "clip", "drop"}));
}

Reduce to_reduce(const std::optional<std::string>& name) {
  if (!name) return Reduce::replace;
  return static_cast<Reduce>(to_choice("reduce", *name, {"replace", "add", "min", "max"}));
}

Anything take_elements(const ArrayLike& source, const ArrayLike& given,
                       const ArrayLike& out_or_axis, const Ints& named_axis,
                       const std::string& mode) {
  const auto [out, axis] = out_and_axis("take", out_or_axis, named_axis);
  const SelectOptions options{optional_axis(axis), to_index_mode(mode)};
  if (is_tracing())
    return traced_call(
        {source, given}, [&](const auto& in) { return lazy::take(in[0], in[1], options); }, out);
  Call call;
  const Array x = call.input(source);
  const Array indices = beside(call, x, given);
  return call.run_into(
      out, [&](const Array& into) { take(x, indices, into, options); },
      [&] { return take(x, indices, options); });
}

Result take_along(const ArrayLike& source, const ArrayLike& given, std::optional<int> axis,
                  const std::string& mode) {
  const TakeAlongOptions options{axis.value_or(0), to_index_mode(mode)};
  if (is_tracing())
    return traced_call({source, given}, [&](const auto& in) {
      return lazy::take_along_axis(axis ? in[0] : in[0].reshape({-1}), in[1], options);
    });
  Call call;
  const Array x = call.input(source);
  const Array indices = beside(call, x, given);
  return nb::cast(
      call.run([&] { return take_along_axis(axis ? x : x.reshape({-1}), indices, options); }));
}

void put_elements(const ArrayLike& target, const ArrayLike& given, const Operand& values,
                  std::optional<int> axis, const std::string& mode,
                  const std::optional<std::string>& reduce) {
  refuse_tracing("put", "it writes into an array");
  const SelectOptions options{axis, to_index_mode(mode), to_reduce(reduce)};
  Calculation operand;
  Call& call = operand.call;
  const Array x = to_array(target, Use::output);
  call.output(x);
  const Array indices = beside(call, x, given);
  if (is_host_number(values)) {
    const Expr number = operand(values);
    return call.run([&] { put(x, indices, number, options); });
  }
  // With `reduce`, a list keeps its own type, so that its fractions are not silently cut off.
  const Array array = options.reduce == Reduce::replace
                          ? beside(call, x, values, to_python(x.dtype()))
                          : beside(call, x, values);
  call.run([&] { put(x, indices, array, options); });
}

std::optional<Array> optional_beside(Call& call, const Array& x, nb::handle given) {
  return given.is_none() ? std::nullopt : std::optional(beside(call, x, given));
}

Array count_bins(const ArrayLike& source, const ArrayLike& weights, i64 minlength) {
  refuse_tracing("bincount");
  Call call;
  const Array x = call.input(source);
  const BincountOptions options{optional_beside(call, x, weights), minlength};
  return call.run([&] { return bincount(x, options); });
}

std::pair<Array, Array> make_histogram(const ArrayLike& source, const Bins& bins,
                                       const Interval& range, bool density,
                                       const ArrayLike& weights) {
  refuse_tracing("histogram", "its bins depend on the data");
  Call call;
  const Array x = call.input(source);
  HistogramOptions options{.density = density, .weights = optional_beside(call, x, weights)};
  if (nb::isinstance<nb::str>(bins))
    fail<TypeError>("histogram: bins is a number or the edges; no rule chooses it from the data");
  if (is_list(bins) || nb::getattr(bins, "ndim", nb::int_(0)).not_equal(nb::int_(0))) {
    options.bins = beside(call, x, bins);
  } else {
    options.bins = to_integer("bins", bins);
  }
  if (!range.is_none()) {
    if (nb::len(range) != 2) fail("histogram: the range has two ends, not {}", nb::len(range));
    options.range = {to_real("the range", range[0]), to_real("the range", range[1])};
  }
  const HistogramResult result = call.run([&] { return histogram(x, options); });
  return {result.counts, result.edges};
}

}  // namespace

void bind_selection(nb::module_& module) {
  module.def(
      "take", take_elements, "x"_a, "indices"_a, "out"_a = nb::none(), nb::kw_only(),
      "axis"_a = nb::none(), "mode"_a = "raise",
      "The elements at indices along an axis. Negative ones count from the end.\n\n"
      "A bad index raises, or in the mode 'clip' means the nearer end, or in 'drop' gives 0. "
      "Only\n'raise' waits for a GPU.");
  module.def("take_along_axis", take_along, "x"_a, "indices"_a, "axis"_a.none() = -1, nb::kw_only(),
             "mode"_a = "raise",
             "Each line of x along the axis, at the indices in the same line of `indices`.");
  module.def("put", put_elements, "x"_a, "indices"_a, "values"_a, nb::kw_only(),
             "axis"_a = nb::none(), "mode"_a = "raise", "reduce"_a = nb::none(),
             "Writes values where take would read. The mode 'drop' skips bad indices.\n\n"
             "Of equal indices the last wins, unless reduce is 'add', 'min' or 'max'.");
  module.def("put", put_elements, "x"_a, "indices"_a, "values"_a, "axis"_a.none(),
             "mode"_a = "raise", "reduce"_a = nb::none(), "The same, with the axis by position.");
  module.def("bincount", count_bins, "x"_a, "weights"_a = nb::none(), "minlength"_a = 0,
             "How often each number from 0 to the largest occurs, or the sum of its weights.");
  module.def("histogram", make_histogram, "x"_a, "bins"_a = 10, "range"_a = nb::none(),
             "density"_a = false, "weights"_a = nb::none(),
             "The number of elements in each bin, and the bins' edges.\n\n"
             "`bins` is a number of equal bins over the range, or their edges.");
}

}  // namespace sennit::python

// Sorting, searching, sets and cumulative functions.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "selecting.hpp"

namespace sennit::python {
namespace {

/// A call that runs at once and cannot be traced. Lists go to the device of its first array.
class EagerCall {
 public:
  EagerCall(std::string_view name, nb::handle first, nb::handle second = nb::none()) {
    refuse_tracing(name);
    for (const nb::handle operand : {first, second}) {
      if (device_.is_none() && !operand.is_none() && !is_list(operand) && !is_host_number(operand))
        device_ = nb::cast(to_array(operand).device());
    }
  }

  Array array(nb::handle operand) {
    if (!is_list(operand) && !is_host_number(operand)) return call_.input(operand);
    return to_array(helper("_core", "asarray")(operand, "device"_a = device_));
  }

  /// Runs `function` on the operand. One of Python's numbers is passed as a Scalar, so that it
  /// stays weakly typed, and anything else as an array.
  template <class Function>
  Result run_on(nb::handle operand, const Function& function) {
    const auto with = [&](const auto& value) { return run([&] { return function(value); }); };
    return nb::cast(is_number(operand) ? with(to_scalar("a number", operand))
                                       : with(array(operand)));
  }

  template <class Work>
  auto run(const Work& work) {
    return call_.run(work);
  }

 private:
  Call call_;
  nb::object device_ = nb::none();
};

/// Runs a function of one array.
template <class Function>
auto run_eagerly(std::string_view name, nb::handle source, const Function& function) {
  EagerCall call(name, source);
  const Array x = call.array(source);
  return call.run([&] { return function(x); });
}

/// The traced form of `EagerCall::run_on`. `function` takes the operand, and then the others'
/// arrays.
template <class Function>
Result trace_on(std::string_view name, nb::handle operand, std::vector<nb::handle> others,
                Function function) {
  if (const nb::object value = pinned(operand); is_number(value)) {
    const Scalar number = to_scalar("a number", value);
    return traced_step(name, others, [=](auto in) { return function(number, in); });
  }
  others.push_back(operand);
  return traced_step(name, others,
                     [=](auto in) { return function(in.back(), in.first(in.size() - 1)); });
}

ReduceOptions reduce_options(nb::handle axis, bool keepdims) { return {to_axes(axis), keepdims}; }

void define_cumulative(nb::module_& module, const char* name,
                       Array (*function)(const Array&, const CumulativeOptions&),
                       Expr (*traced)(const Expr&, const CumulativeOptions&), bool flattens,
                       const char* doc) {
  module.def(
      name,
      [=](const ArrayLike& source, std::optional<int> axis, const DTypeLike& type,
          bool include_initial) -> Result {
        const CumulativeOptions options{axis, optional_dtype(type), include_initial};
        if (is_tracing())
          return traced_call({source}, [&](const auto& in) {
            return traced(flattens && !axis ? in[0].reshape({-1}) : in[0], options);
          });
        return nb::cast(
            run_eagerly(name, source, [&](const Array& x) { return function(x, options); }));
      },
      "x"_a, "axis"_a = nb::none(), "dtype"_a = nb::none(), nb::kw_only(),
      "include_initial"_a = false, doc);
}

void define_sort(nb::module_& module, const char* name,
                 Array (*function)(const Array&, const SortOptions&),
                 Expr (*traced)(const Expr&, const SortOptions&), const char* doc) {
  module.def(
      name,
      [=](const ArrayLike& source, std::optional<int> axis, const std::optional<std::string>& kind,
          bool descending, std::optional<bool> /*stable*/) -> Result {
        if (kind) to_choice("kind", *kind, {"stable", "mergesort", "quicksort", "heapsort"});
        const SortOptions options{axis.value_or(0), descending};
        if (is_tracing())
          return traced_call({source}, [&](const auto& in) {
            return traced(axis ? in[0] : in[0].reshape({-1}), options);
          });
        return nb::cast(run_eagerly(name, source, [&](const Array& x) {
          return function(axis ? x : x.reshape({-1}), options);
        }));
      },
      "x"_a, "axis"_a.none() = -1, "kind"_a = nb::none(), nb::kw_only(), "descending"_a = false,
      "stable"_a.none() = true, doc);
}

void bind_order(nb::module_& module) {
  define_sort(
      module, "sort", sort, lazy::sort,
      "A sorted copy, of the flattened array if axis is None.\n\n"
      "Every sort is stable, whatever its kind. NaN is the greatest value, and -0 equals 0.");
  define_sort(module, "argsort", argsort, lazy::argsort,
              "The indices that sort would take along the axis.");
  module.def(
      "_top_k",
      [](const ArrayLike& source, const Anything& count, int axis,
         const std::string& mode) -> std::tuple<Result, Result> {
        const i64 k = to_integer("k", count);
        const TopKOptions options{
            axis, static_cast<TopKMode>(to_choice("mode", mode, {"largest", "smallest"}))};
        if (is_tracing()) {
          const nb::object places = traced_step(
              "top_k", {source}, [=](auto in) { return top_k(in[0], k, options).indices; });
          return {traced_call({source, places},
                              [&](const auto& in) {
                                return lazy::take_along_axis(in[0], in[1], {axis, IndexMode::clip});
                              }),
                  places};
        }
        const auto [values, indices] =
            run_eagerly("top_k", source, [&](const Array& x) { return top_k(x, k, options); });
        return {nb::cast(values), nb::cast(indices)};
      },
      "x"_a, "k"_a, "axis"_a, "mode"_a);
  module.def(
      "median",
      [](const ArrayLike& source, const Ints& axis, bool keepdims) {
        const ReduceOptions options = reduce_options(axis, keepdims);
        return run_or_trace("median", source, [=](const Array& x) { return median(x, options); });
      },
      "x"_a, "axis"_a = nb::none(), nb::kw_only(), "keepdims"_a = false,
      "The middle element, or the mean of the middle two; NaN if there is a NaN.");
  module.def(
      "searchsorted",
      [](const ArrayLike& x1, const Operand& x2, const std::string& side,
         const ArrayLike& sorter) -> Result {
        SearchOptions options{static_cast<SearchSide>(to_choice("side", side, {"left", "right"}))};
        if (is_tracing()) {
          std::vector<nb::handle> others{x1};
          if (!sorter.is_none()) others.push_back(sorter);
          return trace_on("searchsorted", x2, others, [options](const auto& values, auto in) {
            return searchsorted(
                in[0], values, {options.side, in.size() > 1 ? std::optional(in[1]) : std::nullopt});
          });
        }
        EagerCall call("searchsorted", x1, x2);
        const Array sorted = call.array(x1);
        if (!sorter.is_none()) options.sorter = call.array(sorter);
        return call.run_on(
            x2, [&](const auto& values) { return searchsorted(sorted, values, options); });
      },
      "x1"_a, "x2"_a, "side"_a = "left", "sorter"_a = nb::none(),
      "Where each element of x2 would go in the ascending vector x1.");
}

void bind_sets(nb::module_& module) {
  module.def(
      "_unique",
      [](const std::string& name, const ArrayLike& source, bool index, bool inverse, bool counts,
         std::optional<int> axis, bool equal_nan) {
        const UniqueResult result = run_eagerly(name, source, [&](const Array& x) {
          return unique(x, {index, inverse, counts, axis, equal_nan});
        });
        std::vector<Array> parts{result.values};
        if (index) parts.push_back(result.indices);
        if (inverse) parts.push_back(result.inverse_indices);
        if (counts) parts.push_back(result.counts);
        return parts;
      },
      "name"_a, "x"_a, "index"_a = false, "inverse"_a = false, "counts"_a = false,
      "axis"_a = nb::none(), "equal_nan"_a = false);
  module.def(
      "isin",
      [](const Operand& x1, const Operand& x2, bool /*assume_unique*/, bool invert) -> Result {
        const bool is_one_element = is_number(pinned(x1));
        if (is_one_element && is_number(pinned(x2)))
          fail<TypeError>("isin: one operand must be an array");
        if (is_tracing() && is_one_element)
          return trace_on("isin", x1, {x2}, [=](const auto& element, auto in) {
            return isin(element, in[0], {invert});
          });
        if (is_tracing())
          return trace_on("isin", x2, {x1},
                          [=](const auto& set, auto in) { return isin(in[0], set, {invert}); });
        EagerCall call("isin", x1, x2);
        if (is_number(x2)) {
          const Array elements = call.array(x1);
          return call.run_on(x2, [&](const auto& set) { return isin(elements, set, {invert}); });
        }
        const Array set = call.array(x2);
        return call.run_on(x1, [&](const auto& elements) { return isin(elements, set, {invert}); });
      },
      "x1"_a, "x2"_a, "assume_unique"_a = false, "invert"_a = false,
      "Whether each element of x1 equals some element of x2.");
}

void bind_compactions(nb::module_& module) {
  module.def(
      "nonzero",
      [](const ArrayLike& source) {
        const std::vector<Array> coordinates = run_eagerly("nonzero", source, nonzero);
        return nb::typed<nb::tuple, Array, nb::ellipsis>(nb::tuple(nb::cast(coordinates)));
      },
      "x"_a, "For each axis, the coordinates of the elements that are not zero.");
  module.def(
      "flatnonzero",
      [](const ArrayLike& source) { return run_eagerly("flatnonzero", source, flatnonzero); },
      "x"_a, "The positions in the flattened array of the elements that are not zero.");
  module.def(
      "count_nonzero",
      [](const Operand& x, const Ints& axis, bool keepdims) -> Result {
        Calculation operand;
        return operand.finish(count_nonzero(operand(x), reduce_options(axis, keepdims)));
      },
      "x"_a, "axis"_a = nb::none(), nb::kw_only(), "keepdims"_a = false,
      "How many elements are not zero.");
  module.def(
      "extract",
      [](const ArrayLike& given, const ArrayLike& source) {
        EagerCall call("extract", source, given);
        const Array x = call.array(source);
        const Array condition = call.array(given);
        return call.run([&] { return extract(condition, x); });
      },
      "condition"_a, "x"_a, "The elements at which a condition of the same size is not zero.");
  module.def(
      "compress",
      [](const ArrayLike& given, const ArrayLike& source, std::optional<int> axis) {
        EagerCall call("compress", source, given);
        const Array x = call.array(source);
        const Array condition = call.array(given);
        return call.run([&] { return compress(condition, x, {axis}); });
      },
      "condition"_a, "x"_a, "axis"_a = nb::none(),
      "The slices along an axis at which a vector of its length is not zero.");
  module.def(
      "repeat",
      [](const ArrayLike& source, const Operand& repeats, std::optional<int> axis) -> Result {
        if (const nb::object number = pinned(repeats); is_host_number(number)) {
          const i64 count = to_integer("repeats", number);
          return run_or_trace("repeat", source,
                              [=](const Array& x) { return repeat(x, count, {axis}); });
        }
        EagerCall call("repeat", source, repeats);
        const Array x = call.array(source);
        const Array counts = call.array(repeats);
        return nb::cast(call.run([&] { return repeat(x, counts, {axis}); }));
      },
      "x"_a, "repeats"_a, "axis"_a = nb::none(),
      "Repeats each slice along an axis, or each element, by one count or by a count each.");
}

}  // namespace

void bind_sorting(nb::module_& module) {
  define_cumulative(module, "cumulative_sum", cumulative_sum, lazy::cumulative_sum, false,
                    "The running sums along an axis, which only a vector may leave out.\n\n"
                    "Integers widen to 64 bits. The sums never fall if no element is negative.");
  define_cumulative(module, "cumulative_prod", cumulative_prod, lazy::cumulative_prod, false,
                    "The running products along an axis, which only a vector may leave out.");
  define_cumulative(module, "cumsum", cumsum, lazy::cumulative_sum, true,
                    "cumulative_sum, which flattens if there is no axis.");
  define_cumulative(module, "cumprod", cumprod, lazy::cumulative_prod, true,
                    "cumulative_prod, which flattens if there is no axis.");
  bind_order(module);
  bind_sets(module);
  bind_compactions(module);
}

}  // namespace sennit::python

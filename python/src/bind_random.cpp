// Random numbers. random.py gives the generator NumPy's signatures.
#include "bindings.hpp"
#include "core/types.hpp"

namespace sennit::python {
namespace {

using random::Generator;

[[noreturn]] void refuse_random_call() {
  fail<TypeError>(
      "random.uniform and random.normal take (shape, seed, dtype, device), as in normal((3,), "
      "seed=0); for NumPy's arguments, call them on random.default_rng(seed)");
}

u64 to_seed(nb::handle seed) {
  const Scalar number = to_scalar("seed", seed);
  if (!is_integer(dtype_of(number)))
    fail<TypeError>("the seed must be an integer of at most 64 bits, not {}", to_string(number));
  const auto* large = std::get_if<u64>(&number.value());
  return large != nullptr ? *large : static_cast<u64>(std::get<i64>(number.value()));
}

template <Expr (*make)(const Dims&, const Expr&, DType, const Device&)>
Result random_array(const Ints& shape, const Anything& seed, const DTypeLike& dtype,
                    const DeviceLike& given) {
  if (is_list(dtype) || is_number(dtype) || PyFloat_Check(shape.ptr())) refuse_random_call();
  const Dims dims = to_dims("shape", shape);
  const DType type = optional_dtype(dtype).value_or(DType::float64);
  const Device device = device_or_default(given);
  if (is_tracing())
    return nb::cast(Traced{make(
        dims, is_host_number(seed) ? Expr(to_seed(seed)) : Calculation()(seed), type, device)});
  const u64 key = to_seed(seed);
  return nb::cast(without_gil([&] { return Array(make(dims, key, type, device)); }));
}

Dims to_size(nb::handle size) { return size.is_none() ? Dims() : to_dims("size", size); }

/// The arguments of one eager (not traced) draw.
class Drawing {
 public:
  explicit Drawing(const Generator& generator) : device_(generator.device()) {}

  /// Converts an argument. Anything but a Sennit array with axes goes to the generator's device.
  Array array(nb::handle given) {
    Array source = call.input(given);
    if (nb::isinstance<Array>(given) && source.ndim() > 0) return source;
    return call.run([&] { return source.to(device_); });
  }

  Expr parameter(nb::handle given) {
    return is_host_number(given) ? Expr(to_scalar("a parameter", given)) : Expr(array(given));
  }

  Call call;

 private:
  Device device_;
};

random::DrawOptions to_draw_options(nb::handle size, nb::handle dtype) {
  return {size.is_none() ? std::nullopt : std::optional(to_size(size)),
          optional_dtype(dtype).value_or(DType::float64)};
}

using LazyDraw = Expr (*)(Generator&, const Expr&, const Expr&, const random::DrawOptions&);

template <LazyDraw draw>
Result draw_reals(Generator& self, const Operand& first, const Operand& second, const Ints& size,
                  const DTypeLike& dtype) {
  const random::DrawOptions options = to_draw_options(size, dtype);
  if (is_tracing())
    return traced_call({first, second},
                       [&](const auto& in) { return draw(self, in[0], in[1], options); });
  Drawing drawing(self);
  const Expr a = drawing.parameter(first);
  const Expr b = drawing.parameter(second);
  return nb::cast(drawing.call.run([&] { return Array(draw(self, a, b, options)); }));
}

Array draw_exponentials(Generator& self, const Operand& scale, const Ints& size,
                        const DTypeLike& dtype) {
  Drawing drawing(self);
  const Expr mean = drawing.parameter(scale);
  const random::DrawOptions options = to_draw_options(size, dtype);
  return drawing.call.run([&] { return self.exponential(mean, options); });
}

Array draw_integers(Generator& self, const Number& low, const Number& high, const Ints& size,
                    const DTypeLike& dtype, bool endpoint) {
  const std::array bounds{to_scalar("low", low), to_scalar("high", high)};
  const random::IntegersOptions options{to_size(size), optional_dtype(dtype).value_or(DType::int64),
                                        endpoint};
  return Call().run([&] { return self.integers(bounds[0], bounds[1], options); });
}

/// Returns n if the value is a single number n, which stands for 0 to n - 1; otherwise nothing.
std::optional<i64> to_population(nb::handle value) {
  if (is_list(value) || (!is_host_number(value) && to_array(value).ndim() > 0)) return std::nullopt;
  return to_integer("the number of items", value);
}

Array draw_permutation(Generator& self, const ArrayLike& x, int axis) {
  Drawing drawing(self);
  if (const auto n = to_population(x))
    return drawing.call.run([&] { return self.permutation(*n); });
  const Array items = drawing.array(x);
  return drawing.call.run([&] { return self.permutation(items, axis); });
}

Array draw_choice(Generator& self, const ArrayLike& a, const Ints& size, bool replace,
                  const ArrayLike& p, int axis) {
  Drawing drawing(self);
  const random::ChoiceOptions options{
      to_size(size), replace, p.is_none() ? std::nullopt : std::optional(drawing.array(p)), axis};
  if (const auto n = to_population(a))
    return drawing.call.run([&] { return self.choice(*n, options); });
  const Array items = drawing.array(a);
  return drawing.call.run([&] { return self.choice(items, options); });
}

void bind_generator(nb::module_& module) {
  nb::class_<Generator> generator(module, "_Generator");
  generator
      .def(
          "__init__",
          [](Generator* self, u64 seed, const DeviceLike& device, u64 draws) {
            new (self) Generator(seed, device_or_default(device), draws);
          },
          "seed"_a, "device"_a.none(), "draws"_a = 0)
      .def_prop_ro("seed", &Generator::seed)
      .def_prop_ro("device", &Generator::device)
      .def_prop_ro("draws", &Generator::draws)
      .def("exponential", draw_exponentials, "scale"_a, "size"_a.none(), "dtype"_a.none())
      .def("integers", draw_integers, "low"_a, "high"_a, "size"_a.none(), "dtype"_a.none(),
           "endpoint"_a)
      .def("permutation", draw_permutation, "x"_a, "axis"_a)
      .def("choice", draw_choice, "a"_a, "size"_a.none(), "replace"_a, "p"_a.none(), "axis"_a);
  for (const auto& [name, draw] : {std::pair("uniform", &draw_reals<lazy::uniform>),
                                   std::pair("normal", &draw_reals<lazy::normal>),
                                   std::pair("lognormal", &draw_reals<lazy::lognormal>)}) {
    generator.def(name, draw, "first"_a, "second"_a, "size"_a.none(), "dtype"_a.none());
  }
}

}  // namespace

void bind_random(nb::module_& module) {
  const auto define = [&](const char* name, auto function, const char* doc) {
    module.def(name, function, "shape"_a, "seed"_a, "dtype"_a = nb::none(), "device"_a = nb::none(),
               doc);
    module.def(name, [](const nb::args& /*args*/, const nb::kwargs& /*keywords*/) -> Array {
      refuse_random_call();
    });
  };
  define("_uniform", random_array<lazy::uniform>,
         "Random values in [0, 1), the same bits on every device.");
  define("_normal", random_array<lazy::normal>, "Random values with mean 0 and variance 1.");
  bind_generator(module);
}

}  // namespace sennit::python

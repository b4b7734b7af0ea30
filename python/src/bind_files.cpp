// Reading and writing files.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "bindings.hpp"
#include "selecting.hpp"

namespace sennit::python {
namespace {

template <bool compressed>
void save_archive(const std::filesystem::path& path, const nb::args& unnamed,
                  const nb::kwargs& named) {
  Call call;
  std::map<std::string, Array> arrays;
  for (const nb::handle each : unnamed)
    arrays.emplace(fmt::format("arr_{}", arrays.size()), call.input(each));
  for (const auto [key, each] : named) {
    const auto name = nb::cast<std::string>(key);
    if (!arrays.emplace(name, call.input(each)).second)
      fail("savez: {} is also the name of a positional array", name);
  }
  call.run([&] { savez(path, arrays, {.compressed = compressed}); });
}

}  // namespace

void bind_files(nb::module_& module) {
  namespace fs = std::filesystem;
  module.def(
      "load",
      [](const fs::path& path, const DTypeLike& type, const std::optional<std::string>& name) {
        const LoadOptions options{optional_dtype(type), name};
        return without_gil([&] { return load(path, options); });
      },
      "path"_a, "dtype"_a = nb::none(), "name"_a = nb::none(),
      "Reads a .npy, .npz or Matrix Market file into a dense array on the CPU.\n\n"
      "`dtype` is the result's type. It also names the type of NumPy's own bfloat16 and float8 "
      "files.\n`name` chooses one of an archive's arrays.");
  module.def(
      "load_sparse",
      [](const fs::path& path, const DTypeLike& type, const std::optional<std::string>& name) {
        const LoadOptions options{optional_dtype(type), name};
        return without_gil([&] { return load_sparse(path, options); });
      },
      "path"_a, "dtype"_a = nb::none(), "name"_a = nb::none(),
      "Reads a Matrix Market, .npz or .npy file into a sparse matrix on the CPU.");
  module.def(
      "save",
      [](const fs::path& path, const ArrayLike& value, bool compressed) {
        Call call;
        if (is_sparse_matrix(value)) {
          const SparseMatrix matrix = call.input(to_matrix(value));
          return call.run([&] { save(path, matrix, {compressed}); });
        }
        const Array array = call.input(value);
        call.run([&] { save(path, array, {compressed}); });
      },
      "path"_a, "array_or_matrix"_a, "compressed"_a = false,
      "Writes a .npy, .npz or .mtx file. A failure leaves the old file whole.\n\n"
      "`compressed` deflates a .npz archive. The others are gzipped if the name ends in .gz.");
  module.def("savez", save_archive<false>, "path"_a, "unnamed"_a, "named"_a,
             "Writes several arrays into a .npz archive. Unnamed ones are arr_0, arr_1 and so on.");
  module.def("savez_compressed", save_archive<true>, "path"_a, "unnamed"_a, "named"_a,
             "The same as savez, but deflated.");
}

}  // namespace sennit::python

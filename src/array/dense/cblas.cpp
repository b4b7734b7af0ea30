#include "array/dense/cblas.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "core/settings.hpp"
#include "cpu/host.hpp"
#include "cpu/threads.hpp"
#include "gpu/shared_library.hpp"

namespace sennit::dense {
namespace {

namespace fs = std::filesystem;

constexpr int cblas_column_major = 102;
constexpr int cblas_plain = 111;
constexpr int cblas_transposed = 112;
constexpr int cblas_lower = 122;

/// How a build of a BLAS names its functions. Those with a suffix take 64-bit integers.
struct Naming {
  std::string_view prefix;
  std::string_view suffix;
};

struct Cblas {
  gpu::SharedLibrary library;
  Naming naming;

  template <class... Args>
  auto* find(char type_letter, std::string_view routine) const {
    return library.find<void(Args...)>(
        fmt::format("{}cblas_{}{}{}", naming.prefix, type_letter, routine, naming.suffix).c_str());
  }
};

fs::path numpy_package;

std::vector<fs::path> cblas_candidates() {
  if (const std::string chosen = setting("SENNIT_BLAS"); !chosen.empty()) {
    return chosen == "none" ? std::vector<fs::path>() : std::vector<fs::path>{chosen};
  }
  std::vector<fs::path> paths;
  if (!numpy_package.empty()) {
    // A symbol is looked for in a library's dependencies too, so NumPy's core leads to its BLAS.
    for (const char* core : {"_core", "core"}) {
      std::error_code missing;
      for (const auto& entry : fs::directory_iterator(numpy_package / core, missing)) {
        const fs::path& file = entry.path();
        if (file.filename().string().starts_with("_multiarray_umath") && file.extension() == ".so")
          paths.push_back(file);
      }
    }
  }
  // The reference libblas.so is left out, since it is slower than Sennit's own kernels.
  paths.insert(paths.end(),
               {"libopenblas.so.0", "libflexiblas.so.3", "libmkl_rt.so.2", "libblis.so.4"});
  return paths;
}

std::optional<Cblas> open_cblas() {
  for (const fs::path& path : cblas_candidates()) {
    try {
      const gpu::SharedLibrary library(path);
      for (const Naming naming : {Naming{"scipy_", "64_"}, {"", "64_"}, {"scipy_", ""}, {"", ""}}) {
        const Cblas blas{library, naming};
        if (blas.find('d', "gemm") == nullptr) continue;
        log("using the BLAS of {}", path.string());
        return blas;
      }
    } catch (const DeviceError& error) {
      log("{}", error.what());
    }
  }
  return std::nullopt;
}

const std::optional<Cblas>& cblas() {
  static const std::optional<Cblas> opened = open_cblas();
  return opened;
}

template <class T>
void copy_lower_to_upper(T* matrix, i64 order, i64 leading) {
  constexpr i64 tile = 32;
  cpu::parallel_ranges(ceil_div(order, tile), order * order * i64{sizeof(T)}, [&](Range tiles) {
    for (i64 left = tiles.begin * tile; left < tiles.end * tile; left += tile) {
      for (i64 top = 0; top <= left; top += tile) {
        for (i64 column = left; column < std::min(left + tile, order); ++column) {
          for (i64 row = top; row < std::min(top + tile, column); ++row)
            matrix[column * leading + row] = matrix[row * leading + column];
        }
      }
    }
  });
}

/// The routines for elements of type `T`, with integers of type `Int`.
template <class T, class Int>
class Routines {
 public:
  explicit Routines(char letter) {
    const auto find = [&]<class... Args>(void (*&function)(Args...), std::string_view name) {
      function = cblas()->find<Args...>(letter, name);
      if (function == nullptr) fail<DeviceError>("the BLAS has no cblas_{}{}", letter, name);
    };
    find(gemm_, "gemm");
    find(gemv_, "gemv");
    find(syrk_, "syrk");
  }

  void run(const Gemm& g) const {
    const T alpha = narrowed(g.alpha);
    const T beta = narrowed(g.beta);
    for (i64 i = 0; i < g.batch; ++i) {
      const auto first = [&](const Gemm::Matrix& matrix) {
        return static_cast<T*>(matrix.data) + i * matrix.batch_stride;
      };
      T* const a = first(g.a);
      T* const b = first(g.b);
      T* const c = first(g.c);
      if (g.n == 1) {
        gemv_(cblas_column_major, form(g.a.transposed), g.a.transposed ? g.k : g.m,
              g.a.transposed ? g.m : g.k, passed(alpha), a, g.a.leading, b,
              g.b.transposed ? g.b.leading : 1, passed(beta), c, 1);
      } else if (g.m == 1) {
        gemv_(cblas_column_major, form(!g.b.transposed), g.b.transposed ? g.n : g.k,
              g.b.transposed ? g.k : g.n, passed(alpha), b, g.b.leading, a,
              g.a.transposed ? 1 : g.a.leading, passed(beta), c, g.c.leading);
      } else if (a == b && g.m == g.n && g.a.leading == g.b.leading &&
                 g.a.transposed != g.b.transposed && beta == T{}) {
        // A matrix times its own transpose is symmetric, which halves the work.
        syrk_(cblas_column_major, cblas_lower, form(g.a.transposed), g.n, g.k, passed(alpha), a,
              g.a.leading, passed(beta), c, g.c.leading);
        copy_lower_to_upper(c, g.n, g.c.leading);
      } else {
        gemm_(cblas_column_major, form(g.a.transposed), form(g.b.transposed), g.m, g.n, g.k,
              passed(alpha), a, g.a.leading, b, g.b.leading, passed(beta), c, g.c.leading);
      }
    }
  }

 private:
  static constexpr bool is_real = std::is_floating_point_v<T>;
  /// CBLAS takes a complex factor by its address.
  using Factor = std::conditional_t<is_real, T, const T*>;

  static int form(bool transposed) { return transposed ? cblas_transposed : cblas_plain; }
  static T narrowed(std::complex<double> value) {
    if constexpr (is_real) return static_cast<T>(value.real());
    if constexpr (!is_real) return T(value);
  }
  static Factor passed(const T& value) {
    if constexpr (is_real) return value;
    if constexpr (!is_real) return &value;
  }

  void (*gemm_)(int, int, int, Int, Int, Int, Factor, T*, Int, T*, Int, Factor, T*, Int);
  void (*gemv_)(int, int, Int, Int, Factor, T*, Int, T*, Int, Factor, T*, Int);
  void (*syrk_)(int, int, int, Int, Int, Factor, T*, Int, Factor, T*, Int);
};

template <class T, class Int>
void run_routines(char letter, const Gemm& gemm) {
  static const Routines<T, Int> routines(letter);
  routines.run(gemm);
}

template <class Int>
void run_with_integers(const Gemm& gemm) {
  switch (gemm.c.type) {
    case DType::float32: return run_routines<float, Int>('s', gemm);
    case DType::float64: return run_routines<double, Int>('d', gemm);
    case DType::complex64: return run_routines<std::complex<float>, Int>('c', gemm);
    default: return run_routines<std::complex<double>, Int>('z', gemm);
  }
}

}  // namespace

void use_blas_of_numpy(const fs::path& package) { numpy_package = package; }

bool has_cblas() { return cblas().has_value(); }

void run_in_cblas(const Gemm& gemm) {
  const cpu::ExactFloats exact;
  if (cblas()->naming.suffix.empty()) return run_with_integers<i32>(gemm);
  run_with_integers<i64>(gemm);
}

}  // namespace sennit::dense

// Multiplies a Matrix Market file by a vector of ones: sparse_product [FILE]
#include <iostream>
#include <sennit/sennit.hpp>

namespace sn = sennit;

int main(int argc, char** argv) try {
  const sn::Device device = sn::default_device();
  const sn::SparseMatrix a =
      sn::load_sparse(argc > 1 ? argv[1] : "links.mtx").to(device).optimize();
  const sn::Array row_sums = sn::matmul(a, sn::ones({a.shape(1)}, a.dtype(), device));
  std::cout << a.describe() << "\nthe first row adds up to "
            << row_sums[0].item<std::complex<double>>() << '\n';
} catch (const sn::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

#include "cli/system.hpp"

#include "cli/reading.hpp"
#include "distributed/access.hpp"
#include "io/shared_vectors.hpp"

namespace sennit::cli {

System::System(const std::string& path, const Device& device,
               const std::optional<distributed::Communicator>& job)
    : matrix_(job ? Matrix(distributed::load_sparse(path, *job, {.device = device}))
                  : Matrix(read_matrix(path).to(device))),
      own_rows_(job ? detail::DistributedAccess::split(std::get<distributed::Matrix>(matrix_))
                    : std::get<SparseMatrix>(matrix_)) {}

std::string System::describe() const {
  const distributed::RanksPtr ranks = own_rows_.ranks();
  return fmt::format("{} {} with {} entries, on {}{}", to_string(own_rows_.dtype()),
                     to_string(shape()), with_matrix([](const auto& a) { return a.nnz(); }),
                     to_string(own_rows_.device()),
                     ranks ? fmt::format(" and {} more ranks", ranks->size() - 1) : "");
}

Array System::right_hand_side(const std::string& path) const {
  const Device device = own_rows_.device();
  if (path.empty()) {
    const Array x = ones({own_rows_.block().shape(1)}, own_rows_.dtype(), device);
    return with_matrix([&](const auto& a) { return matmul(a, x); });
  }
  const distributed::RanksPtr ranks = own_rows_.ranks();
  const Array b = (ranks ? io::load_part(ranks, path, own_rows_.rows()) : load(path)).to(device);
  // Matrix Market stores a vector as one column.
  return b.ndim() == 2 && b.shape(1) == 1 ? b[{ellipsis, 0}] : b;
}

void System::save_solution(const std::string& path, const Array& x) const {
  const distributed::RanksPtr ranks = own_rows_.ranks();
  ranks ? io::save_parts(ranks, path, x) : save(path, x);
}

}  // namespace sennit::cli

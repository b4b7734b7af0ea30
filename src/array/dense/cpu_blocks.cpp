#include "array/dense/cpu_blocks.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "array/dense/cpu_kernels.hpp"
#include "cpu/arithmetic.hpp"
#include "cpu/threads.hpp"
#include "sennit/creation.hpp"
#include "sennit/views.hpp"

namespace sennit::dense {
namespace {

/// Long sums are split until there are this many tasks. The count does not depend on the number of
/// threads, so that the result does not either.
constexpr i64 wanted_tasks = 64;
constexpr i64 least_split_bytes = 512 * KiB;

/// The address and the strides of a block of a matrix. The strides are in elements.
struct BlockView {
  std::byte* first;
  i64 row_stride;
  i64 column_stride;
};

/// One of a product's arrays, without the cost of an Array's accessors.
class Matrices {
 public:
  explicit Matrices(const Array& array)
      : array_(array),
        size_(size_of(array.dtype())),
        batch_rank_(array.ndim() - 2),
        origin_{bytes_of(array), row_stride(array), column_stride(array)} {}

  BlockView at(i64 matrix, i64 row, i64 column) const {
    i64 offset = row * origin_.row_stride + column * origin_.column_stride;
    for (int axis = batch_rank_ - 1; axis > 0; matrix /= array_.shape()[axis--])
      offset += matrix % array_.shape()[axis] * array_.strides()[axis];
    if (batch_rank_ > 0) offset += matrix * array_.strides()[0];
    return {origin_.first + offset * size_, origin_.row_stride, origin_.column_stride};
  }

 private:
  Array array_;
  i64 size_;
  int batch_rank_;
  BlockView origin_;
};

template <i64 size>
void move_block(BlockView from, BlockView to, i64 rows, i64 columns) {
  if (from.column_stride == 1 && to.column_stride == 1 && columns * size >= 32) {
    for (i64 i = 0; i < rows; ++i) {
      std::memcpy(to.first + i * to.row_stride * size, from.first + i * from.row_stride * size,
                  columns * size);
    }
    return;
  }
  // The longer side makes the inner loop, since a block stays in the cache either way.
  if (rows > columns) {
    std::swap(rows, columns);
    for (BlockView* view : {&from, &to}) std::swap(view->row_stride, view->column_stride);
  }
  for (i64 i = 0; i < rows; ++i) {
    for (i64 j = 0; j < columns; ++j) {
      std::memcpy(to.first + (i * to.row_stride + j * to.column_stride) * size,
                  from.first + (i * from.row_stride + j * from.column_stride) * size, size);
    }
  }
}

/// Copies blocks from one type to another.
class BlockCopier {
 public:
  BlockCopier(DType from, DType to)
      : converts_(from != to),
        from_size_(size_of(from)),
        to_size_(size_of(to)),
        convert_({from, to}) {}

  void operator()(const BlockView& from, const BlockView& to, i64 rows, i64 columns) {
    if (!converts_) return move(from_size_, from, to, rows, columns);
    constexpr i64 long_row = 64;
    if (from.column_stride == 1 && to.column_stride == 1 && columns >= long_row) {
      for (i64 i = 0; i < rows; ++i) {
        convert_(from.first + i * from.row_stride * from_size_,
                 to.first + i * to.row_stride * to_size_, columns);
      }
      return;
    }
    // The converter needs contiguous elements, so blocks that are not go through a buffer.
    const i64 count = rows * columns;
    staging_.resize(std::max<std::size_t>(staging_.size(), count * (from_size_ + to_size_)));
    const auto is_adjacent = [&](const BlockView& view) {
      return (columns == 1 || view.column_stride == 1) && view.row_stride == columns;
    };
    const BlockView before = is_adjacent(from) ? from : BlockView{staging_.data(), columns, 1};
    const BlockView after =
        is_adjacent(to) ? to : BlockView{&staging_[count * from_size_], columns, 1};
    if (before.first != from.first) move(from_size_, from, before, rows, columns);
    convert_(before.first, after.first, count);
    if (after.first != to.first) move(to_size_, after, to, rows, columns);
  }

 private:
  static void move(i64 size, const BlockView& from, const BlockView& to, i64 rows, i64 columns) {
    visit_size(size, [&](auto constant) { move_block<constant>(from, to, rows, columns); });
  }

  bool converts_;
  i64 from_size_;
  i64 to_size_;
  cpu::Converter convert_;
  std::vector<std::byte> staging_;
};

/// The sizes of a block, and the kernel that multiplies it.
struct Blocking {
  bool takes_dots;
  i64 rows;
  i64 columns;
  i64 terms;
};

/// The number of elements in a block that should stay in the L1 cache, and in the L2 cache.
constexpr i64 l1_block = 4096;
constexpr i64 l2_block = 8 * l1_block;

Blocking blocking_for(const Product& product, bool takes_dots) {
  const auto limited = [&](i64 rows, i64 columns, i64 terms) {
    return Blocking{takes_dots, std::min(rows, product.rows()),
                    std::min(columns, product.columns()), std::min(terms, product.depth())};
  };
  if (takes_dots) {
    const i64 terms = std::min(product.depth(), round_up(l1_block / product.columns(), 64));
    return limited(round_up(l2_block / terms, 4), product.columns(), terms);
  }
  if (product.rows() <= few_columns_on_cpu) {
    // `b` is streamed a few long rows at a time, which is what prefetchers follow best.
    const i64 columns = std::min(product.columns(), product.rows() == 1 ? l2_block : l1_block);
    return limited(product.rows(), columns, std::max<i64>(8, l1_block / columns));
  }
  constexpr i64 side = 256;
  if (product.columns() > few_columns_on_cpu) return limited(side, side, side);
  const i64 terms = std::min(product.depth(), side);
  return limited(round_up(l1_block / std::max(terms, product.columns()), 4), side, terms);
}

template <class T>
T factor_as(const Product& product, const Scalar& value) {
  T factor;
  std::memcpy(static_cast<void*>(&factor), product.factor(value).data(), sizeof(T));
  return factor;
}

/// Computes blocks of the result on one thread, with buffers of its own.
template <class T>
class BlockWorker {
 public:
  BlockWorker(const Product& product, const Blocking& blocking)
      : blocking_(blocking),
        kernels_(block_kernels(product.working())),
        pitch_(padded(blocking.columns)),
        alpha_(factor_as<T>(product, product.alpha)),
        beta_(factor_as<T>(product, product.beta)),
        a_(product.a),
        b_(product.b),
        out_(product.out),
        load_a_(product.a.dtype(), product.working()),
        load_b_(product.b.dtype(), product.working()),
        store_(product.working(), product.out.dtype()),
        a_in_place_(product.a.dtype() == product.working()),
        b_in_place_(product.b.dtype() == product.working() && column_stride(product.b) == 1 &&
                    (product.rows() <= few_columns_on_cpu || row_stride(product.b) <= pitch_)),
        out_in_place_(product.out.dtype() == product.working() && !product.reads_out() &&
                      alpha_ == 1 && (product.columns() == 1 || column_stride(product.out) == 1)),
        x_(a_in_place_ ? 0 : blocking.rows * blocking.terms),
        y_(blocking.takes_dots ? 0 : blocking.terms * pitch_),
        sums_(blocking.rows * pitch_),
        old_(product.reads_out() ? sums_.size() : 0) {
    if (product.reads_out()) load_out_.emplace(product.out.dtype(), product.working());
  }

  /// The buffer in which sums wait for `finish`.
  BlockView buffer() { return view_of(sums_, pitch_); }

  void run(i64 matrix, Range rows, Range columns, Range terms) {
    const bool direct =
        out_in_place_ && (blocking_.takes_dots || padded(columns.size()) == columns.size());
    add_terms(matrix, rows, columns, terms,
              direct ? out_.at(matrix, rows.begin, columns.begin) : buffer());
    if (!direct) finish(matrix, rows, columns);
  }

  void add_terms(i64 matrix, Range rows, Range columns, Range terms, const BlockView& sums) {
    const i64 width = blocking_.takes_dots ? columns.size() : padded(columns.size());
    for (i64 first = terms.begin; first < terms.end; first += blocking_.terms) {
      const i64 count = std::min(blocking_.terms, terms.end - first);
      BlockView x = a_.at(matrix, rows.begin, first);
      BlockView y = b_.at(matrix, first, columns.begin);
      if (!a_in_place_) {
        load_a_(x, view_of(x_, count), rows.size(), count);
        x = view_of(x_, count);
      }
      if (!blocking_.takes_dots && !(b_in_place_ && width == columns.size())) {
        load_b_(y, view_of(y_, pitch_), count, columns.size());
        y = view_of(y_, pitch_);
      }
      (blocking_.takes_dots ? kernels_.take_dots : kernels_.combine_rows)(
          {x.first, x.row_stride, x.column_stride, y.first,
           blocking_.takes_dots ? y.column_stride : y.row_stride, sums.first, sums.row_stride,
           rows.size(), width, count, first == terms.begin});
    }
  }

  /// Scales the sums in the buffer, and writes them.
  void finish(i64 matrix, Range rows, Range columns) {
    const BlockView out = out_.at(matrix, rows.begin, columns.begin);
    const i64 count = rows.size() * pitch_;
    if (load_out_) {
      (*load_out_)(out, view_of(old_, pitch_), rows.size(), columns.size());
      for (i64 i = 0; i < count; ++i) sums_[i] = alpha_ * sums_[i] + beta_ * old_[i];
    } else if (alpha_ != 1) {
      for (i64 i = 0; i < count; ++i) sums_[i] *= alpha_;
    }
    store_(buffer(), out, rows.size(), columns.size());
  }

  static i64 padded(i64 columns) { return round_up(columns, least_vector_bytes / sizeof(T)); }

 private:
  static BlockView view_of(std::vector<T>& values, i64 pitch) {
    return {reinterpret_cast<std::byte*>(values.data()), pitch, 1};
  }

  Blocking blocking_;
  BlockKernels kernels_;
  i64 pitch_;
  T alpha_;
  T beta_;
  Matrices a_, b_, out_;
  BlockCopier load_a_, load_b_, store_;
  std::optional<BlockCopier> load_out_;
  bool a_in_place_, b_in_place_, out_in_place_;
  std::vector<T> x_, y_, sums_, old_;
};

template <class T>
void run_blocks(const Product& product, const Blocking& blocking) {
  const i64 height = product.rows();
  const i64 width = product.columns();
  const i64 depth = product.depth();
  const i64 row_blocks = ceil_div(height, blocking.rows);
  const i64 column_blocks = ceil_div(width, blocking.columns);
  const i64 blocks = product.batch() * row_blocks * column_blocks;
  const auto with_block = [&](i64 block, const auto& visit) {
    if (row_blocks * column_blocks == 1) return visit(block, Range{0, height}, Range{0, width});
    const i64 column = block % column_blocks * blocking.columns;
    const i64 row = block / column_blocks % row_blocks * blocking.rows;
    visit(block / column_blocks / row_blocks, Range{row, std::min(row + blocking.rows, height)},
          Range{column, std::min(column + blocking.columns, width)});
  };
  const i64 block_bytes = (blocking.rows + blocking.columns) * depth * i64{sizeof(T)};
  const i64 sum_count = blocking.rows * BlockWorker<T>::padded(blocking.columns);
  const i64 bytes = blocks * (block_bytes + sum_count * i64{sizeof(T)});
  const i64 most_splits = std::min(wanted_tasks / blocks, block_bytes / least_split_bytes);
  if (most_splits <= 1) {
    return cpu::parallel_ranges(blocks, bytes, [&](Range some) {
      BlockWorker<T> worker(product, blocking);
      for (i64 block = some.begin; block < some.end; ++block) {
        with_block(block, [&](i64 matrix, Range rows, Range columns) {
          worker.run(matrix, rows, columns, {0, depth});
        });
      }
    });
  }

  const i64 span = round_up(ceil_div(depth, most_splits), blocking.terms);
  const i64 splits = ceil_div(depth, span);
  const Array partial = empty({blocks * splits, sum_count}, dtype_of<T>(), Device());
  cpu::parallel_ranges(blocks * splits, bytes, [&](Range tasks) {
    BlockWorker<T> worker(product, blocking);
    for (i64 task = tasks.begin; task < tasks.end; ++task) {
      const i64 first = task % splits * span;
      with_block(task / splits, [&](i64 matrix, Range rows, Range columns) {
        worker.add_terms(matrix, rows, columns, {first, std::min(first + span, depth)},
                         worker.buffer());
      });
      std::memcpy(partial.data<T>() + task * sum_count, worker.buffer().first,
                  sum_count * sizeof(T));
    }
  });
  cpu::parallel_ranges(blocks, partial.nbytes(), [&](Range some) {
    BlockWorker<T> worker(product, blocking);
    T* sums = reinterpret_cast<T*>(worker.buffer().first);
    for (i64 block = some.begin; block < some.end; ++block) {
      std::fill_n(sums, sum_count, T{});
      for (i64 split = 0; split < splits; ++split) {
        const T* part = partial.data<T>() + (block * splits + split) * sum_count;
        for (i64 i = 0; i < sum_count; ++i) sums[i] += part[i];
      }
      with_block(block, [&](i64 matrix, Range rows, Range columns) {
        worker.finish(matrix, rows, columns);
      });
    }
  });
}

/// Multiplies in plain loops. If `fixed_depth` is not 0, it must equal the product's depth, and
/// lets the compiler unroll the innermost loop.
template <class T, i64 fixed_depth>
void run_tiny(const Product& product) {
  const Matrices all_a(product.a), all_b(product.b), all_out(product.out);
  const i64 bytes = product.a.nbytes() + product.b.nbytes() + product.out.nbytes();
  cpu::parallel_ranges(product.batch(), bytes, [&](Range matrices) {
    const T alpha = factor_as<T>(product, product.alpha);
    const T beta = factor_as<T>(product, product.beta);
    const bool reads_out = product.reads_out();
    const i64 rows = product.rows();
    const i64 columns = product.columns();
    const i64 depth = fixed_depth != 0 ? fixed_depth : product.depth();
    const auto at = [](const BlockView& view, i64 row, i64 column) -> T& {
      return reinterpret_cast<T*>(view.first)[row * view.row_stride + column * view.column_stride];
    };
    for (i64 matrix = matrices.begin; matrix < matrices.end; ++matrix) {
      const BlockView a = all_a.at(matrix, 0, 0);
      const BlockView b = all_b.at(matrix, 0, 0);
      const BlockView out = all_out.at(matrix, 0, 0);
      for (i64 i = 0; i < rows; ++i) {
        for (i64 j = 0; j < columns; ++j) {
          T sum{};
          for (i64 term = 0; term < depth; ++term)
            sum += cpu::times(at(a, i, term), at(b, term, j));
          sum = cpu::scaled(alpha, sum);
          at(out, i, j) = reads_out ? sum + cpu::scaled(beta, at(out, i, j)) : sum;
        }
      }
    }
  });
}

/// Calls `visit` with a value of the C++ type that a real working type's sums are made in.
template <class Visitor>
void visit_real_working_type(DType working, const Visitor& visit) {
  if (working == DType::float32) return visit(float{});
  if (working == DType::float64) return visit(double{});
  if (size_of(working) == 4) return visit(u32{});
  visit(u64{});
}

}  // namespace

void multiply_in_blocks(const Product& given) {
  Product product = given;
  const DType working = product.working();
  const bool thin = product.columns() <= few_columns_on_cpu;
  // Each dot product ends in a sum across a vector's lanes, which costs too much if it is short.
  const bool takes_dots =
      thin && column_stride(product.a) == 1 && product.depth() >= 16 * product.columns();
  if (takes_dots) {
    if (product.b.dtype() != working || row_stride(product.b) != 1)
      product.b = matrix_transpose(row_major_copy(matrix_transpose(product.b), working));
  } else if (thin ? is_column_major(product.a) : is_column_major(product.out)) {
    product = product.transposed();
  }
  visit_real_working_type(
      working, [&]<class T>(T) { run_blocks<T>(product, blocking_for(product, takes_dots)); });
}

void multiply_tiny(const Product& product) {
  if (product.type == DType::complex64) return run_tiny<std::complex<float>, 0>(product);
  if (product.type == DType::complex128) return run_tiny<std::complex<double>, 0>(product);
  visit_real_working_type(product.working(), [&]<class T>(T) {
    if (product.depth() == 2) return run_tiny<T, 2>(product);
    if (product.depth() == 3) return run_tiny<T, 3>(product);
    if (product.depth() == 4) return run_tiny<T, 4>(product);
    run_tiny<T, 0>(product);
  });
}

}  // namespace sennit::dense

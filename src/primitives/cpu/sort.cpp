// Sorts on the CPU, of the packed words that sort_words.hpp describes. Short rows go to the threads
// in batches. A long row is partitioned at sampled pivots until each thread has a part to sort.
#include <cstring>
#include <mutex>
#include <numeric>

#include "cpu/addresses.hpp"
#include "cpu/threads.hpp"
#include "primitives/cpu/sort_words.hpp"
#include "primitives/ordered_jobs.hpp"
#include "sennit/creation.hpp"

namespace sennit::primitives {
namespace {

/// This many words are processed at a time, so that they stay in the first-level cache.
constexpr i64 word_block = 1024;
/// A batch of short rows has about this many keys, so that it stays in the second-level cache.
constexpr i64 batch_keys = 8192;
/// With this many samples for a pivot, the parts of a row differ in size by about 2%.
constexpr i64 pivot_samples = 4095;

/// Some adjacent rows of a job, and the threads that sort them.
struct SortBatch {
  SortBatch(const SortJob& whole, Range row_range, int thread_count)
      : job(whole),
        threads(thread_count),
        rows(row_range.size()),
        length(job.length()),
        count(rows * length),
        key_size(size_of(job.keys.dtype())),
        value_size(job.values_out ? size_of(job.values_out->dtype()) : 0) {
    const auto start = [&](const std::optional<Array>& array, i64 size) {
      return array ? bytes_of(*array) + row_range.begin * length * size : nullptr;
    };
    keys = bytes_of(job.keys) + row_range.begin * length * key_size;
    values = start(job.values, value_size);
    keys_out = start(job.keys_out, key_size);
    values_out = start(job.values_out, value_size);
  }

  /// Shares `range` among the threads.
  void share(Range range, FunctionRef<void(Range)> task) const {
    if (threads == 1) return task(range);
    cpu::parallel_ranges(range.size(), range.size() * 8, [&](Range part) {
      task({range.begin + part.begin, range.begin + part.end});
    });
  }

  /// Shares `range` among the threads, and calls `task` for up to `word_block` elements at a time.
  void share_blocks(Range range, FunctionRef<void(i64 first, i64 count)> task) const {
    share(range, [&](Range part) {
      for (i64 first = part.begin; first < part.end; first += word_block)
        task(first, std::min(word_block, part.end - first));
    });
  }

  const SortJob& job;
  int threads;
  i64 rows;
  i64 length;
  i64 count;
  i64 key_size;
  i64 value_size;
  const std::byte* keys;
  /// These three are null if the job has no such array.
  const std::byte* values;
  std::byte* keys_out;
  std::byte* values_out;
};

KeySurvey survey_batch(const SortBatch& batch) {
  KeySurvey whole;
  std::mutex merging;
  batch.share({0, batch.count}, [&](Range range) {
    KeySurvey part;
    for (i64 first = range.begin; first < range.end; first += word_block) {
      survey_keys(batch.job.keys.dtype(), batch.keys + first * batch.key_size,
                  std::min(word_block, range.end - first), batch.job.order, first > 0, part);
    }
    const std::scoped_lock lock(merging);
    whole = {std::min(whole.least, part.least), std::max(whole.greatest, part.greatest),
             whole.is_sorted && part.is_sorted, whole.is_exact && part.is_exact};
  });
  return whole;
}

/// Writes `count` results from `first` on. `origins` says where in the batch each came from.
void write_reordered(const SortBatch& batch, i64 first, i64 count, const i64* origins,
                     bool with_keys) {
  const auto gather = [&](const std::byte* from, std::byte* to, i64 element_size) {
    visit_size(element_size, [&](auto size) {
      for (i64 i = 0; i < count; ++i)
        std::memcpy(to + (first + i) * size, from + origins[i] * size, size);
    });
  };
  const auto write_positions = [&](auto* to) {
    for (i64 i = 0, row_start = round_down(first, batch.length); i < count;
         row_start += batch.length) {
      const i64 row_end = std::min(count, row_start + batch.length - first);
      for (; i < row_end; ++i) to[first + i] = origins[i] - row_start;
    }
  };
  if (with_keys && batch.keys_out != nullptr) gather(batch.keys, batch.keys_out, batch.key_size);
  if (batch.values != nullptr) {
    gather(batch.values, batch.values_out, batch.value_size);
  } else if (batch.value_size == 8) {
    write_positions(reinterpret_cast<i64*>(batch.values_out));
  } else if (batch.value_size == 4) {
    write_positions(reinterpret_cast<i32*>(batch.values_out));
  }
}

/// Keys lose a zero's sign and a NaN's bits. This overwrites the sorted row's zeros and NaNs with
/// the original ones, in their original order.
template <class Bits>
void restore_zeros_and_nans(const Bits* x, i64 length, KeyOrder order, Bits* sorted) {
  const auto key_of = [&](Bits bits) { return KEY_OF_BITS(Bits, true, bits, order); };
  const auto run_of = [&](u64 bits) {
    return std::ranges::lower_bound(sorted, sorted + length, key_of(bits), {}, key_of);
  };
  Bits* zeros = run_of(0);
  Bits* nans = run_of(order.infinity + 1);
  for (const Bits bits : std::span(x, length)) {
    const Bits magnitude = bits & ~order.sign;
    if (static_cast<Bits>(magnitude - 1) >= order.infinity)
      *(magnitude == 0 ? zeros : nans)++ = bits;
  }
}

void restore_inexact_keys(const SortBatch& batch) {
  visit_key_type(batch.job.keys.dtype(), [&](auto bits, auto /*is_float*/) {
    using Bits = decltype(bits);
    for (i64 first = 0; first < batch.count; first += batch.length) {
      restore_zeros_and_nans(reinterpret_cast<const Bits*>(batch.keys) + first, batch.length,
                             batch.job.order, reinterpret_cast<Bits*>(batch.keys_out) + first);
    }
  });
}

template <class Word>
class WordSort {
 public:
  WordSort(const SortBatch& batch, const WordLayout& layout, bool is_exact)
      : batch_(batch),
        layout_(layout),
        loops_(word_loops<Word>(batch.job.keys.dtype())),
        unpacks_(layout.position_bits == 0 || (is_exact && layout.dropped_bits == 0)) {
    // Each result overwrites only its own word, so an output of the same width can hold the words.
    std::byte* out = batch.value_size == sizeof(Word) ? batch.values_out
                     : batch.key_size == sizeof(Word) ? batch.keys_out
                                                      : nullptr;
    words_ = out != nullptr ? reinterpret_cast<Word*>(out) : allocate(scratch_);
  }

  void run() {
    if (batch_.threads == 1) {
      batch_.share_blocks({0, batch_.count},
                          [&](i64 first, i64 count) { pack(first, count, words_ + first); });
      loops_.sort_rows(words_, batch_.rows, batch_.length);
    } else {
      sort_in_parts();
    }
    if (layout_.dropped_bits > 0) break_ties();
    batch_.share_blocks({0, batch_.count}, [&](i64 first, i64 count) { write(first, count); });
  }

 private:
  struct Part {
    Range range;
    int threads;
    /// Where the part's words are. It is null until the elements have been packed into words.
    Word* words;
  };

  Word* allocate(Array& owner) const {
    owner = empty({batch_.count}, dtype_of<Word>(), Device());
    return owner.data<Word>();
  }

  void pack(i64 first, i64 count, Word* to) const {
    loops_.pack(batch_.keys + first * batch_.key_size, count, layout_, first, to);
  }

  void sort_in_parts() {
    Array spare_owner;
    Word* const spare = batch_.threads > 2 ? allocate(spare_owner) : nullptr;
    std::vector<Part> undivided{{{0, batch_.count}, batch_.threads, nullptr}};
    std::vector<Part> parts;
    while (!undivided.empty()) {
      const Part part = undivided.back();
      undivided.pop_back();
      if (part.threads == 1 || (part.words != nullptr && part.range.size() < word_block)) {
        parts.push_back(part);
        continue;
      }
      Word* to = part.words == words_ ? spare : words_;
      const i64 middle = partition(part, to);
      undivided.push_back({{part.range.begin, middle}, part.threads / 2, to});
      undivided.push_back({{middle, part.range.end}, part.threads - part.threads / 2, to});
    }
    cpu::parallel_for(std::ssize(parts), [&](i64 i) {
      const auto [range, threads, words] = parts[i];
      if (words != words_) std::copy_n(words + range.begin, range.size(), words_ + range.begin);
      loops_.sort_rows(words_ + range.begin, 1, range.size());
    });
  }

  /// Estimates the pivot that divides a part's words in proportion to the two halves of its
  /// threads.
  Word pivot_of(const Part& part) const {
    std::vector<Word> sample(std::min(pivot_samples, part.range.size() / 16 + 1));
    for (std::size_t i = 0; i < sample.size(); ++i) {
      // Multiples of the golden ratio are spread evenly, and do not fall in step with periodic
      // data.
      const i64 at =
          part.range.begin + (i * 0x9E3779B97F4A7C15 >> 11) * 0x1p-53 * (part.range.size() - 1);
      if (part.words == nullptr) pack(at, 1, &sample[i]);
      if (part.words != nullptr) sample[i] = part.words[at];
    }
    loops_.sort_rows(sample.data(), 1, std::ssize(sample));
    const auto wanted = sample.begin() + std::ssize(sample) * (part.threads / 2) / part.threads;
    const auto [first, last] = std::ranges::equal_range(sample, *wanted);
    return last != sample.end() && last - wanted < wanted - first ? *last : *wanted;
  }

  /// Partitions a part at a pivot into the same range of `to`, and returns where the lesser words
  /// end.
  i64 partition(const Part& part, Word* to) const {
    const Word pivot = pivot_of(part);
    std::atomic<i64> front = part.range.begin;
    std::atomic<i64> back = part.range.end;
    batch_.share(part.range, [&](Range range) {
      // Several blocks are moved at once, so that the threads seldom contend for the two counters.
      constexpr i64 held = 8 * word_block;
      const auto buffer = std::make_unique_for_overwrite<Word[]>(2 * (held + spare_words));
      Word* const less = buffer.get();
      Word* const others = less + held + spare_words;
      Word packed[word_block];
      for (i64 start = range.begin; start < range.end; start += held) {
        const i64 total = std::min(held, range.end - start);
        i64 below = 0;
        for (i64 done = 0; done < total; done += word_block) {
          const i64 count = std::min(word_block, total - done);
          if (part.words == nullptr) pack(start + done, count, packed);
          below += loops_.split(part.words != nullptr ? part.words + start + done : packed, count,
                                pivot, less + below, others + done - below);
        }
        std::copy_n(less, below, to + front.fetch_add(below));
        std::copy_n(others, total - below, to + (back -= total - below));
      }
    });
    return front;
  }

  i64 position_of(Word word) const { return word & ((Word{1} << layout_.position_bits) - 1); }

  /// Sorts each run of words that differ only in their positions by the key bits that were dropped.
  void break_ties() const {
    const auto ties_with_previous = [&](i64 i) {
      return (words_[i] ^ words_[i - 1]) >> layout_.position_bits == 0 && i % batch_.length != 0;
    };
    const i64 tasks = batch_.threads == 1 ? 1 : 4 * batch_.threads;
    std::vector<i64> starts(tasks + 1, batch_.count);
    starts[0] = 0;
    for (i64 task = 1; task < tasks; ++task) {
      i64& start = starts[task] = std::max({batch_.count * task / tasks, starts[task - 1], i64{1}});
      while (start < batch_.count && ties_with_previous(start)) ++start;
    }
    cpu::parallel_for(tasks, [&](i64 task) {
      for (i64 begin = starts[task], end = begin; begin < starts[task + 1]; begin = end) {
        for (++end; end < starts[task + 1] && ties_with_previous(end);) ++end;
        if (end - begin > 1) sort_by_dropped_bits(std::span(words_ + begin, end - begin));
      }
    });
  }

  /// Sorts one run of tied words by their whole keys. It reads the keys as 64 bits, since narrower
  /// ones never have bits dropped.
  void sort_by_dropped_bits(std::span<Word> run) const {
    const bool is_float = has_float_keys(batch_.job.keys.dtype());
    const auto key_of = [&](Word word) {
      const u64 bits = reinterpret_cast<const u64*>(batch_.keys)[position_of(word)];
      return KEY_OF_BITS(u64, is_float, bits, layout_.order) - layout_.least;
    };
    if (layout_.dropped_bits + layout_.position_bits > 64)
      return std::stable_sort(run.begin(), run.end(),
                              [&](Word a, Word b) { return key_of(a) < key_of(b); });
    for (Word& word : run) word = key_of(word) << layout_.position_bits | position_of(word);
    if (run.size() < 16) return std::sort(run.begin(), run.end());
    loops_.sort_rows(run.data(), 1, std::ssize(run));
  }

  void write(i64 first, i64 count) const {
    Word words[word_block];
    std::copy_n(words_ + first, count, words);
    if (unpacks_ && batch_.keys_out != nullptr)
      loops_.unpack(words, count, layout_, batch_.keys_out + first * batch_.key_size);
    if (layout_.position_bits == 0) return;
    i64 origins[word_block];
    for (i64 i = 0; i < count; ++i) origins[i] = position_of(words[i]);
    write_reordered(batch_, first, count, origins, !unpacks_);
  }

  const SortBatch& batch_;
  WordLayout layout_;
  WordLoops<Word> loops_;
  /// Whether the sorted keys are unpacked from the words, rather than gathered by their positions.
  bool unpacks_;
  Array scratch_;
  Word* words_;
};

/// Sorts one row whose keys have few distinct values. It counts each value, writes the sorted keys
/// as runs, and scatters the payloads to their places.
void counting_sort(const SortBatch& batch, const WordLayout& layout, i64 distinct) {
  const WordLoops<u32> loops = word_loops<u32>(batch.job.keys.dtype());
  // Each thread takes a range of the row, and counts each key in it. The counts then become the
  // positions at which that thread writes each key's next payload.
  std::vector<std::vector<i64>> places(batch.threads);
  const auto for_each_block = [&](const auto& visit) {
    cpu::parallel_for(batch.threads, [&](i64 thread) {
      places[thread].resize(distinct);
      u32 words[word_block];
      const i64 end = batch.count * (thread + 1) / batch.threads;
      for (i64 first = batch.count * thread / batch.threads; first < end; first += word_block) {
        const i64 count = std::min(word_block, end - first);
        loops.pack(batch.keys + first * batch.key_size, count, layout, 0, words);
        visit(places[thread].data(), first, std::span(words, count));
      }
    });
  };
  for_each_block([](i64* counts, i64 /*first*/, std::span<u32> words) {
    for (const u32 word : words) ++counts[word];
  });
  std::vector<i64> ends(distinct);
  for (i64 word = 0, total = 0; word < distinct; ends[word++] = total) {
    for (std::vector<i64>& counts : places) total += std::exchange(counts[word], total);
  }

  if (batch.keys_out != nullptr) {
    batch.share_blocks({0, batch.count}, [&](i64 first, i64 count) {
      u32 words[word_block];
      auto word = static_cast<u32>(std::ranges::upper_bound(ends, first) - ends.begin());
      for (i64 done = 0; done < count; ++word) {
        const i64 end = std::min(ends[word] - first, count);
        std::fill(words + std::exchange(done, end), words + end, word);
      }
      loops.unpack(words, count, layout, batch.keys_out + first * batch.key_size);
    });
  }
  if (batch.values_out == nullptr) return;
  visit_size(batch.value_size, [&](auto size) {
    for_each_block([&, values = batch.values, out = batch.values_out](i64* next, i64 first,
                                                                      std::span<u32> words) {
      for (const u32 word : words) {
        // Every supported processor is little-endian, so a position's first bytes are its low ones.
        const std::array<i64, 2> position{first++};
        std::byte* to = out + next[word]++ * size;
        cpu::prefetch_line<cpu::Cache::first>(cpu::address_of(to, cpu::cache_line));
        if (values == nullptr) std::memcpy(to, &position, size);
        if (values != nullptr) std::memcpy(to, values + position[0] * size, size);
      }
    });
  });
}

void sort_batch(const SortBatch& batch) {
  const KeySurvey survey = survey_batch(batch);
  if (survey.is_sorted) {
    return batch.share_blocks({0, batch.count}, [&](i64 first, i64 count) {
      i64 origins[word_block];
      std::iota(origins, origins + count, first);
      write_reordered(batch, first, count, origins, false);
      if (batch.keys_out == nullptr) return;
      const i64 offset = first * batch.key_size;
      std::copy_n(batch.keys + offset, count * batch.key_size, batch.keys_out + offset);
    });
  }
  // With more distinct values, the counts or the lines being written outgrow the second-level
  // cache.
  constexpr u64 most_counted = 1 << 16;
  const u64 spread = survey.greatest - survey.least;
  WordLayout layout{batch.job.order, survey.least};
  if (batch.rows == 1 && spread < std::min<u64>(most_counted, batch.count / batch.threads / 4)) {
    counting_sort(batch, layout, static_cast<i64>(spread) + 1);
  } else {
    if (batch.values_out != nullptr)
      layout.position_bits = std::bit_width(static_cast<u64>(batch.count - 1));
    const int bits = static_cast<int>(std::bit_width(spread)) + layout.position_bits;
    layout.dropped_bits = std::max(bits - 64, 0);
    bits <= 32 ? WordSort<u32>(batch, layout, survey.is_exact).run()
               : WordSort<u64>(batch, layout, survey.is_exact).run();
  }
  if (!survey.is_exact && layout.position_bits == 0 && batch.keys_out != nullptr)
    restore_inexact_keys(batch);
}

}  // namespace

void sort_on_cpu(const SortJob& job) {
  const i64 rows = job.rows();
  const i64 worthwhile = job.length() * 8 / cpu::limits().task_bytes;
  const int threads = static_cast<int>(std::clamp<i64>(worthwhile, 1, cpu::thread_count()));
  // Left-over rows, which would leave threads idle, are each shared among all the threads instead.
  const i64 shared_rows = threads > 1 && rows < 4 * threads ? rows % threads : 0;
  for (i64 row = 0; row < shared_rows; ++row) sort_batch({job, {row, row + 1}, threads});

  // The sorting network takes 16 rows at once.
  const i64 fitting = batch_keys / job.length();
  const i64 batch_rows = fitting >= 16 ? round_down(fitting, 16) : std::max<i64>(fitting, 1);
  const i64 batches = ceil_div(rows - shared_rows, batch_rows);
  if (batches == 0) return;
  cpu::parallel_for(batches, [&](i64 batch) {
    const i64 first = shared_rows + batch * batch_rows;
    sort_batch({job, {first, std::min(first + batch_rows, rows)}, 1});
  });
}

}  // namespace sennit::primitives

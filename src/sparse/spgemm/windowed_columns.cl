// Finds the columns of rows that are too long for a hash table. A group takes one window of one
// row's columns, and marks them in a bitmap, from which they come out in order.
//
// LISTS            whether it writes the columns, from the task's place on, rather than count them

#define WINDOW (THREADS * WINDOW_WORDS * 32)

KERNEL(THREADS)
windowed_columns(GLOBAL const OFFSET* RESTRICT task_rows, GLOBAL const i64* RESTRICT task_columns,
                 GLOBAL const OFFSET* RESTRICT a_indptr, GLOBAL const COLUMN* RESTRICT a_indices,
                 GLOBAL const OFFSET* RESTRICT b_indptr, GLOBAL const COLUMN* RESTRICT b_indices,
                 GLOBAL const i64* RESTRICT terms, GLOBAL const i64* RESTRICT task_places,
                 GLOBAL COLUMN* RESTRICT out, const StructureArguments a) {
  SHARED u32 bitmap[THREADS * WINDOW_WORDS];
  SHARED u32 exchange[EXCHANGE_WORDS];
  const u32 thread = thread_id();
  const i64 task = a.first_group + group_id();
  const OFFSET row = task_rows[task];
  const COLUMN window = (COLUMN)task_columns[task];
  const OFFSET first = a_indptr[row];
  const OFFSET entries = a_indptr[row + 1] - first;
  for (u32 i = 0; i < WINDOW_WORDS; ++i) bitmap[thread + i * THREADS] = 0;
  group_barrier();

  const i32 log_lanes = log_lanes_for(terms[row], entries, OPTION);
  for (i64 entry = thread >> log_lanes; entry < entries; entry += THREADS >> log_lanes) {
    const COLUMN b_row = a_indices[first + entry];
    GLOBAL const COLUMN* b_columns = b_indices + b_indptr[b_row];
    const u32 length = (u32)(b_indptr[b_row + 1] - b_indptr[b_row]);
    const u32 skipped = count_before(b_columns, length, window);
    for (u32 i = skipped + (thread & ((1U << log_lanes) - 1)); i < length; i += 1U << log_lanes) {
      const u32 bit = (u32)(b_columns[i] - window);
      if (bit >= WINDOW) break;
      if ((peek(bitmap + bit / 32) >> bit % 32 & 1) == 0)
        or_atomically(bitmap + bit / 32, 1U << bit % 32);
    }
  }
  group_barrier();

  u32 found = 0;
  for (u32 i = 0; i < WINDOW_WORDS; ++i) found += count_ones(bitmap[thread * WINDOW_WORDS + i]);
  const u32 before = sum_before_thread(found, exchange);
#if LISTS
  GLOBAL COLUMN* to = out + task_places[task] + before;
  for (u32 i = thread * WINDOW_WORDS; found > 0 && i < (thread + 1) * WINDOW_WORDS; ++i) {
    for (u32 word = bitmap[i]; word != 0; word &= word - 1)
      *to++ = window + (COLUMN)(i * 32 + lowest_one(word));
  }
#else
  if (thread == THREADS - 1) out[task] = before + found;
#endif
}

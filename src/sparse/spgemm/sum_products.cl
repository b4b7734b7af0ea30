// The values of a product whose structure is known. A team keeps a row's sums in shared memory, and
// goes through the row of `a` in order. The terms of one step fall in different columns, so they
// need no atomics, and every sum has the same order on every run. A long row is cut into pieces.
//
// The launch takes `count` tasks from place `rows` of the list. The parameter is a team's base-2
// logarithm. If `rows` is negative, the tasks are pieces, and `task_places` says where each starts.

#define STRIDE (ENTRIES_PER_LANE + 1)

KERNEL(THREADS)
sum_products(GLOBAL const OFFSET* RESTRICT row_list, GLOBAL const i64* RESTRICT task_places,
             GLOBAL const OFFSET* RESTRICT a_indptr, GLOBAL const COLUMN* RESTRICT a_indices,
             GLOBAL const BITS* RESTRICT a_values, GLOBAL const OFFSET* RESTRICT b_indptr,
             GLOBAL const COLUMN* RESTRICT b_indices, GLOBAL const BITS* RESTRICT b_values,
             GLOBAL const i64* RESTRICT out_indptr, GLOBAL const COLUMN* RESTRICT out_indices,
             GLOBAL BITS* RESTRICT out_values, const StructureArguments a) {
  SHARED COLUMN all_columns[THREADS * STRIDE];
  SHARED Number all_sums[THREADS * STRIDE];
  // Each lane fetches one of the team's next steps: a value of `a`, and the terms that it meets.
  SHARED Number factors[THREADS];
  SHARED OFFSET begins[THREADS];
  SHARED u32 lengths[THREADS];
  SHARED u32 exchange[CREW_EXCHANGE_WORDS];
  const u32 thread = thread_id();
  const u32 team_size = 1U << a.parameter;
  const u32 lane = thread & (team_size - 1);
  const u32 leader = thread - lane;
  const i64 task =
      (a.first_group + group_id()) * (THREADS >> a.parameter) + (thread >> a.parameter);
  const bool is_active = task < a.count;
  const OFFSET row = row_list[max(a.rows, (i64)0) + (is_active ? task : 0)];
  const i64 place = a.rows < 0 && is_active ? task_places[task] : out_indptr[row];
  const u32 count =
      is_active ? (u32)min(out_indptr[row + 1] - place, (i64)(ENTRIES_PER_LANE * team_size)) : 0;
  const bool is_piece = count < out_indptr[row + 1] - out_indptr[row];
  const OFFSET first = a_indptr[row];
  const u32 entries = is_active ? (u32)(a_indptr[row + 1] - first) : 0;

  IN_SHARED COLUMN* columns = all_columns + leader * STRIDE;
  IN_SHARED Number* sums = all_sums + leader * STRIDE;
  for (u32 i = lane; i < count; i += team_size) {
    columns[i] = out_indices[place + i];
    sums[i] = ZERO;
  }
  crew_barrier();

  const u32 steps = crew_maximum(entries, team_size, exchange);
  for (u32 done = 0; done < steps; done += team_size) {
    OFFSET begin = 0;
    u32 length = 0;
    if (done + lane < entries) {
      const COLUMN b_row = a_indices[first + done + lane];
      factors[thread] = read_number(a_values[first + done + lane]);
      begin = b_indptr[b_row];
      length = (u32)(b_indptr[b_row + 1] - begin);
      if (is_piece) {
        const u32 skipped = count_before(b_indices + begin, length, columns[0]);
        begin += skipped;
        length = count_before(b_indices + begin, length - skipped, columns[count - 1] + 1);
      }
    }
    begins[thread] = begin;
    lengths[thread] = length;
    crew_barrier();

    for (u32 step = 0; step < min(team_size, steps - done); ++step) {
      for (u32 i = lane; i < lengths[leader + step]; i += team_size) {
        const OFFSET term = begins[leader + step] + i;
        const COLUMN column = b_indices[term];
        const Number value = read_number(b_values[term]);
        u32 at = 0;
        for (u32 left = count - 1; left > 0; left /= 2)
          at += columns[at + (left - left / 2)] <= column ? left - left / 2 : 0;
        sums[at] = multiply_add(factors[leader + step], value, sums[at]);
      }
      crew_barrier();
    }
  }
  for (u32 i = lane; i < count; i += team_size) out_values[place + i] = write_number(sums[i]);
}

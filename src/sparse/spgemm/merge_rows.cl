// Makes each row of the product by merging the sorted rows of `b` that it draws on. A thread keeps
// a cursor into some of those in registers, and each step takes the least column that a team's
// cursors are at. So there is no table, and nothing to sort.
//
// OPTION           the cursors that a thread has
// LISTS            whether it writes the entries, rather than count them
// The parameter is a team's base-2 logarithm, which is 0 without warps. In counting, task `i` is
// row `i * rows`. In listing it is row `i`, and `rows` says whether to write the columns.

#define CURSORS OPTION
#define NO_COLUMN 0xFFFFFFFFU
#define STAGED_BYTES_PER_THREAD 128
// A group's first results wait in shared memory, so that adjacent threads write adjacent ones.
#define STAGED (THREADS * STAGED_BYTES_PER_THREAD / (sizeof(COLUMN) + sizeof(BITS)) + 1)

#define FOR_CURSORS(i) \
  UNROLLED             \
  for (int i = 0; i < CURSORS; ++i)

FUNCTION u32 least_column(const u32* columns, u32 team_size) {
  u32 value = NO_COLUMN;
  FOR_CURSORS(i) value = min(value, columns[i]);
#if HAS_WARPS
  for (u32 distance = 1; distance < team_size; distance *= 2)
    value = min(value, warp_shuffle(value, lane_id() ^ distance));
#endif
  return value;
}

// Teams that share a warp exchange words together, so they all go on until the last has finished.
FUNCTION bool goes_on(bool has_column, u32 team_size) {
#if HAS_WARPS
  if (team_size > 1) return lanes_alike(has_column ? 1 : 0, 1) != ~0U || has_column;
#endif
  return has_column;
}

#if LISTS
FUNCTION Number team_total(Number sum, u32 team_size) {
#if HAS_WARPS
  for (u32 distance = 1; distance < team_size; distance *= 2) {
    Chunk own = EMPTY_CHUNK;
    PUT(BITS, own, 0, write_number(sum));
    Chunk other = EMPTY_CHUNK;
    UNROLLED
    for (int i = 0; i < sizeof(BITS) / 4; ++i)
      other = u32_into(other, i, warp_shuffle(u32_in(own, i), lane_id() ^ distance));
    sum = add(sum, read_number(ELEMENT(BITS, other, 0)));
  }
#endif
  return sum;
}
#endif

KERNEL(THREADS)
merge_rows(GLOBAL const OFFSET* RESTRICT a_indptr, GLOBAL const COLUMN* RESTRICT a_indices,
           GLOBAL const OFFSET* RESTRICT b_indptr, GLOBAL const COLUMN* RESTRICT b_indices,
#if LISTS
           GLOBAL const BITS* RESTRICT a_values, GLOBAL const BITS* RESTRICT b_values,
           GLOBAL const i64* RESTRICT out_indptr, GLOBAL COLUMN* RESTRICT out_indices,
           GLOBAL BITS* RESTRICT out_values,
#else
           GLOBAL COLUMN* RESTRICT counts,
#endif
           const StructureArguments a) {
  const u32 team_size = 1U << a.parameter;
  const u32 lane = thread_id() & (team_size - 1);
  const i64 first_task = (a.first_group + group_id()) * (THREADS >> a.parameter);
  const i64 task = first_task + (thread_id() >> a.parameter);
  const i64 row = task < a.count ? task * (LISTS ? 1 : a.rows) : 0;
  const OFFSET first = a_indptr[row];
  const u32 entries = task < a.count ? (u32)(a_indptr[row + 1] - first) : 0;

  OFFSET places[CURSORS];
  OFFSET ends[CURSORS];
  u32 columns[CURSORS];
  FOR_CURSORS(i) {
    places[i] = ends[i] = 0;
    if (i * team_size + lane >= entries) continue;
    const COLUMN b_row = a_indices[first + i * team_size + lane];
    places[i] = b_indptr[b_row];
    ends[i] = b_indptr[b_row + 1];
  }
  FOR_CURSORS(i) columns[i] = places[i] < ends[i] ? (u32)b_indices[places[i]] : NO_COLUMN;

#if LISTS
  SHARED COLUMN staged_columns[STAGED];
  SHARED BITS staged_values[STAGED];
  const i64 group_begin = out_indptr[first_task];
  const i64 group_end = out_indptr[min(first_task + (THREADS >> a.parameter), a.count)];
  const u32 staged = (u32)min(group_end - group_begin, (i64)STAGED);
  u32 found = task < a.count ? (u32)(out_indptr[task] - group_begin) : 0;
  Number factors[CURSORS];
  FOR_CURSORS(i)
  factors[i] = columns[i] != NO_COLUMN ? read_number(a_values[first + i * team_size + lane]) : ZERO;
#else
  u32 found = 0;
#endif

  for (u32 least = least_column(columns, team_size); goes_on(least != NO_COLUMN, team_size);
       least = least_column(columns, team_size)) {
    // A team that has finished must match none of its cursors.
    const u32 column = min(least, NO_COLUMN - 1);
#if LISTS
    Number terms[CURSORS];
    FOR_CURSORS(i) terms[i] = columns[i] == column ? read_number(b_values[places[i]]) : ZERO;
    Number sum = ZERO;
#endif
    FOR_CURSORS(i) {
      const bool is_taken = columns[i] == column;
      places[i] += is_taken ? 1 : 0;
      if (is_taken) columns[i] = NO_COLUMN;
      if (is_taken && places[i] < ends[i]) columns[i] = (u32)b_indices[places[i]];
#if LISTS
      if (is_taken) sum = multiply_add(factors[i], terms[i], sum);
#endif
    }
#if LISTS
    sum = team_total(sum, team_size);
    if (lane == 0 && least != NO_COLUMN && found < STAGED) {
      staged_columns[found] = (COLUMN)column;
      staged_values[found] = write_number(sum);
    } else if (lane == 0 && least != NO_COLUMN) {
      if (a.rows != 0) out_indices[group_begin + found] = (COLUMN)column;
      out_values[group_begin + found] = write_number(sum);
    }
#endif
    found += least != NO_COLUMN ? 1 : 0;
  }

#if LISTS
  group_barrier();
  for (u32 i = thread_id(); i < staged; i += THREADS) {
    if (a.rows != 0) out_indices[group_begin + i] = staged_columns[i];
    out_values[group_begin + i] = staged_values[i];
  }
#else
  if (lane == 0 && task < a.count) counts[task] = (COLUMN)found;
#endif
}

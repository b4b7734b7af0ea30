// Finds the columns of rows of the product, in a hash table for each team.
//
// LISTS            whether it writes the columns in order, rather than count them
// The launch takes `count` rows from place `rows` of the list. The parameter is a team's base-2
// logarithm.

#define NO_COLUMN 0xFFFFFFFFU
#define SLOTS_PER_LANE (2 * ENTRIES_PER_LANE)
// A count gives up at a chain this long, which a table that is at most half full hardly has.
#define MOST_PROBES 64

// Returns 1 for a new column, 0 for a known one, or TOO_MANY.
FUNCTION u32 insert_column(IN_SHARED u32* table, u32 log_slots, u32 column) {
  u32 slot = column * 0x9E3779B1U >> (32 - log_slots);
  for (u32 probe = 1; LISTS || probe <= MOST_PROBES; ++probe) {
    u32 held = peek(table + slot);
    if (held == NO_COLUMN) held = compare_and_swap(table + slot, NO_COLUMN, column);
    if (held == NO_COLUMN) return 1;
    if (held == column) return 0;
    // Steps that grow by one reach every slot.
    slot = (slot + probe) & ((1U << log_slots) - 1);
  }
  return TOO_MANY;
}

// A bitonic network in which every comparison points the same way, so that it needs no padding.
FUNCTION void sort_columns(IN_SHARED u32* list, u32 count, u32 longest, u32 lane, u32 team_size) {
  for (u32 half_run = 1; half_run < longest; half_run *= 2) {
    for (u32 gap = half_run; gap > 0; gap /= 2) {
      const u32 flip = gap == half_run ? 2 * gap - 1 : gap;
      for (u32 pair = lane; pair + (pair & ~(gap - 1)) < count; pair += team_size) {
        const u32 low = pair + (pair & ~(gap - 1));
        const u32 high = low ^ flip;
        if (high >= count) continue;
        const u32 first = list[low];
        const u32 second = list[high];
        list[low] = min(first, second);
        list[high] = max(first, second);
      }
      crew_barrier();
    }
  }
}

KERNEL(THREADS)
hashed_columns(GLOBAL const OFFSET* RESTRICT row_list, GLOBAL const OFFSET* RESTRICT a_indptr,
               GLOBAL const COLUMN* RESTRICT a_indices, GLOBAL const OFFSET* RESTRICT b_indptr,
               GLOBAL const COLUMN* RESTRICT b_indices, GLOBAL const i64* RESTRICT terms,
               GLOBAL const i64* RESTRICT out_indptr, GLOBAL COLUMN* RESTRICT out,
               const StructureArguments a) {
  // One spare word for each lane starts the teams in different banks.
  SHARED u32 tables[THREADS * (SLOTS_PER_LANE + 1)];
  SHARED u32 lists[LISTS ? THREADS * (ENTRIES_PER_LANE + 1) : 1];
  SHARED u32 counts[THREADS >> LEAST_LOG_TEAM];
  SHARED u32 exchange[CREW_EXCHANGE_WORDS];
  const u32 thread = thread_id();
  const i32 log_team = (i32)a.parameter;
  const u32 team_size = 1U << log_team;
  const u32 team = thread >> log_team;
  const u32 lane = thread & (team_size - 1);
  const i64 task = (a.first_group + group_id()) * (THREADS >> log_team) + team;
  const bool is_active = task < a.count;
  const OFFSET row = row_list[a.rows + (is_active ? task : 0)];
  const OFFSET first = a_indptr[row];
  const OFFSET entries = is_active ? a_indptr[row + 1] - first : 0;

  UNROLLED
  for (u32 i = 0; i <= SLOTS_PER_LANE; ++i)
    tables[thread / CREW * CREW * (SLOTS_PER_LANE + 1) + i * CREW + thread % CREW] = NO_COLUMN;
  if (lane == 0) counts[team] = 0;
  crew_barrier();

  IN_SHARED u32* table = tables + (thread - lane) * (SLOTS_PER_LANE + 1);
  const u32 log_slots = log_team + lowest_one(SLOTS_PER_LANE);
  const i32 log_lanes = log_lanes_for(terms[row], entries, log_team);
  u32 found = 0;
  for (i64 entry = lane >> log_lanes; entry < entries && found < TOO_MANY;
       entry += team_size >> log_lanes) {
    const COLUMN b_row = a_indices[first + entry];
    GLOBAL const COLUMN* b_columns = b_indices + b_indptr[b_row];
    const u32 length = (u32)(b_indptr[b_row + 1] - b_indptr[b_row]);
    for (u32 i = lane & ((1U << log_lanes) - 1); i < length && found < TOO_MANY;
         i += 1U << log_lanes) {
      found += insert_column(table, log_slots, (u32)b_columns[i]);
    }
  }

#if LISTS
  crew_barrier();
  u32 held[SLOTS_PER_LANE];
  found = 0;
  UNROLLED
  for (u32 i = 0; i < SLOTS_PER_LANE; ++i) {
    held[i] = table[lane + i * team_size];
    found += held[i] != NO_COLUMN ? 1 : 0;
  }
  IN_SHARED u32* list = lists + (thread - lane) * (ENTRIES_PER_LANE + 1);
  u32 next = add_atomically(counts + team, found);
  UNROLLED
  for (u32 i = 0; i < SLOTS_PER_LANE; ++i) {
    if (held[i] != NO_COLUMN) list[next++] = held[i];
  }
  crew_barrier();
  const u32 count = counts[team];
  sort_columns(list, count, crew_maximum(count, team_size, exchange), lane, team_size);
  for (u32 i = lane; i < count; i += team_size) out[out_indptr[row] + i] = list[i];
#else
  add_atomically(counts + team, found);
  crew_barrier();
  if (is_active && lane == 0) out[row] = min(counts[team], (u32)TOO_MANY);
#endif
}

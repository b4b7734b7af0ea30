// The packed format times one column. Each thread sums its lane in registers, and leaves in shared
// memory a sum for each row that ends there, and the tail that goes on into the next lane. A thread
// then finishes each row.
//
// ENDS             the most rows that end in one lane: 1, 2, 4 or 8

#define SLOTS (ENDS + 1)
#define TAIL(lane) sums[(lane)*SLOTS + ENDS]
// A long row adds the sums of whole bundles of tails, so that no thread has a long way to go.
#define BUNDLE 16
// How a lane passes over entries of other blocks. Branches keep single precision within 32
// registers, so that more groups run at once. Wider types gain more from gathering without any.
#define SKIPS (sizeof(Number) == 4)

FUNCTION Number add_tails(Number sum, IN_SHARED const Number* sums, u32 begin, u32 end) {
  for (u32 lane = begin; lane < end; ++lane) sum = add(sum, TAIL(lane));
  return sum;
}

KERNEL(THREADS) paged_vector(MATRIX_PARAMETERS, DENSE_PARAMETERS) {
  SHARED Number sums[THREADS * SLOTS];
  SHARED Number bundles[THREADS / BUNDLE];
  SHARED u32 pages[PAGES];
  const int thread = (int)thread_id();
  u32 group = group_id();
  const index_t column = (index_t)(a.first_panel + take_digit(&group, a.panels));
  const Block block = OPEN_BLOCK(a.first_block + group);
  GLOBAL const X* x = x_from(x_buffer, column, a.dense);

  const int first = thread * PER_THREAD - block.lead;
  const u32 page = block.pages[thread % PAGES];
  Chunk lane_codes;
  Chunk lane_highs;
  Chunk factors[PER_THREAD / CHUNK];
  if (first < block.rows.entries) {
    lane_codes = load_chunk_stream(block.codes + first, 2 * PER_THREAD);
    if (!block.paged && sizeof(HIGH) == 2)
      lane_highs = load_chunk_stream(block.highs + first, 2 * PER_THREAD);
    GLOBAL const VALUE* lane_values = value_place(block, first);
    UNROLLED
    for (int i = 0; i < PER_THREAD / CHUNK; ++i) {
      factors[i] = load_chunk_stream(lane_values + i * TILE_LANES * CHUNK, CHUNK * sizeof(VALUE));
    }
  }
  u32 before = record_before(block, thread);
  u32 record = record_before(block, thread + 1);
  if (thread < PAGES) pages[thread] = page;
  group_barrier();

  Number sum = ZERO;
  if (SKIPS || first < block.rows.entries) {
    X gathered[PER_THREAD];
    UNROLLED
    for (int u = 0; u < PER_THREAD; ++u) {
      const bool is_ours = (u32)(first + u) < block.rows.entries;
      if (SKIPS && !is_ours) continue;
      const u32 code = u16_in(lane_codes, u);
      const index_t near = (index_t)paged_column(pages[page_of(code)], code);
      const index_t far = (index_t)whole_column(sizeof(HIGH) == 2         ? u16_in(lane_highs, u)
                                                : is_ours && !block.paged ? block.highs[first + u]
                                                                          : 0,
                                                code);
      gathered[u] = x[(!is_ours ? 0 : block.paged ? near : far) * (index_t)a.dense.x_row];
    }
    int slot = thread * SLOTS;
    UNROLLED
    for (int u = 0; u < PER_THREAD; ++u) {
      const bool is_ours = (u32)(first + u) < block.rows.entries;
      if (SKIPS && !is_ours) continue;
      const Number more = multiply_add(value_of(ELEMENT(VALUE, factors[u / CHUNK], u % CHUNK)),
                                       x_of(gathered[u]), sum);
      const bool ends = is_ours && u16_in(lane_codes, u) >= ENDS_ROW;
      if (ends) sums[slot++] = more;
      sum = ends ? ZERO : is_ours ? more : sum;
    }
  }
  TAIL(thread) = sum;
  group_barrier();

  if (block.rows.longest_row > 2 * BUNDLE * PER_THREAD && thread < THREADS / BUNDLE) {
    bundles[thread] = add_tails(ZERO, sums, thread * BUNDLE, (thread + 1) * BUNDLE);
  }
  group_barrier();

  Number dot = ZERO;
  for (int row = thread; row < block.rows.rows; row += THREADS) {
    const u32 begin = (before & ((1 << END_BITS) - 1)) + block.lead;
    const u32 end = (record & ((1 << END_BITS) - 1)) + block.lead;
    const u32 earlier = record >> END_BITS;
    before = record_before(block, row + THREADS);
    record = record_before(block, row + THREADS + 1);
    sum = ZERO;
    if (end > begin) {
      u32 lane = begin / PER_THREAD;
      const u32 last = (end - 1) / PER_THREAD;
      if (end - begin > 2 * BUNDLE * PER_THREAD) {
        const u32 first_bundle = (lane + BUNDLE - 1) / BUNDLE;
        sum = add_tails(sum, sums, lane, first_bundle * BUNDLE);
        for (u32 i = first_bundle; i < last / BUNDLE; ++i) sum = add(sum, bundles[i]);
        lane = last / BUNDLE * BUNDLE;
      }
      sum = add(add_tails(sum, sums, lane, last), sums[last * SLOTS + earlier]);
    }
    dot = add(dot, finish_row(out, other, partial, block.rows, row, column, sum, a.dense));
  }
  if (TAKES_DOT) finish_dot(dot, sums, dot_terms + (a.first_block + group));
}

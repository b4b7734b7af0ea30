// The packed format times one column. Each thread sums its lane in registers, and leaves in shared
// memory a sum for each row that ends there, and the tail that goes on into the next lane. A thread
// then finishes each row.
//
// ENDS             the most rows that end in one lane: 1, 2, 4 or 8

#define SLOTS (ENDS + 1)
#define TAIL(lane) sums[(lane)*SLOTS + ENDS]
// A long row adds the sums of whole bundles of tails, so that no thread has a long way to go.
#define BUNDLE 16
// A group fetches the entries of one that starts a little later, and the record of one after that.
// On an H200 that gained 4% in double precision. It lost where the gathers or the instructions are
// the limit: in blocks without pages, and in single precision.
#define AHEAD 400
#define FETCHES_AHEAD (HAS_WARPS && sizeof(VALUE) >= 8)
#define LINE_BYTES 128
// One gathering loop for blocks with and without pages keeps wider types to 48 registers, so that
// five groups run at once on an H200, which gains 5%. Single precision is 2% faster with two loops.
#define GATHERS_IN_ONE_LOOP (sizeof(Number) > 4)

FUNCTION Number add_tails(Number sum, IN_SHARED const Number* sums, u32 begin, u32 end) {
  for (u32 lane = begin; lane < end; ++lane) sum = add(sum, TAIL(lane));
  return sum;
}

// An entry of another block decodes to a meaningless column, so columns are clamped to `x`.
FUNCTION X gather_x(GLOBAL const X* x, u64 column, DenseOperands dense) {
  const index_t inside = sizeof(index_t) == 4 ? (index_t)min((u32)column, (u32)dense.last_x_row)
                                              : (index_t)min(column, (u64)dense.last_x_row);
  return *(GLOBAL const X*)((GLOBAL const u8*)x +
                            (i64)inside * ((index_t)dense.x_row * (index_t)sizeof(X)));
}

FUNCTION void prefetch_block(Block block, int thread) {
  const int value = thread * (LINE_BYTES / (int)sizeof(VALUE));
  const int code = (THREADS - 1 - thread) * (LINE_BYTES / 2);
  if (value < block.rows.entries) prefetch_line(block.values + (block.rows.first_entry + value));
  if (code < block.rows.entries) prefetch_line(block.codes + code);
  if (code < block.rows.rows) prefetch_line(block.row_ends + code);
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
  if (GATHERS_IN_ONE_LOOP) lane_highs = EMPTY_CHUNK;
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
  const i64 later = a.first_block + group + AHEAD;
  if (FETCHES_AHEAD && block.paged && later + 4 * AHEAD < a.blocks) {
    if (thread < 2)
      prefetch_line((GLOBAL const u8*)(blocks + (later + 4 * AHEAD + thread)) - thread);
    prefetch_block(OPEN_BLOCK(later), thread);
  }
  if (thread < PAGES) pages[thread] = page;
  group_barrier();

  Number sum = ZERO;
  if (first < block.rows.entries) {
    X gathered[PER_THREAD];
    if (GATHERS_IN_ONE_LOOP) {
      UNROLLED
      for (int u = 0; u < PER_THREAD; ++u) {
        const bool is_ours = (u32)(first + u) < block.rows.entries;
        const u32 code = u16_in(lane_codes, u);
        const index_t paged = (index_t)paged_column(pages[page_of(code)], code);
        const u64 high = sizeof(HIGH) == 2         ? u16_in(lane_highs, u)
                         : is_ours && !block.paged ? block.highs[first + u]
                                                   : 0;
        const index_t whole = (index_t)whole_column(high, code);
        gathered[u] = x[(!is_ours ? 0 : block.paged ? paged : whole) * (index_t)a.dense.x_row];
      }
    } else if (block.paged) {
      UNROLLED
      for (int u = 0; u < PER_THREAD; ++u) {
        const u32 code = u16_in(lane_codes, u);
        gathered[u] = gather_x(x, paged_column(pages[page_of(code)], code), a.dense);
      }
    } else {
      UNROLLED
      for (int u = 0; u < PER_THREAD; ++u) {
        const u64 high = sizeof(HIGH) == 2 ? u16_in(lane_highs, u) : block.highs[first + u];
        gathered[u] = gather_x(x, whole_column(high, u16_in(lane_codes, u)), a.dense);
      }
    }
    // A bit for each of the lane's entries that is in this block. In single precision, testing
    // these is 5% faster than comparing.
    const u32 ours =
        (~0U << max(-first, 0)) & ~(~0U << min(block.rows.entries - first, PER_THREAD));
    IN_SHARED Number* slot = sums + thread * SLOTS;
    UNROLLED
    for (int u = 0; u < PER_THREAD; ++u) {
      const bool is_ours =
          GATHERS_IN_ONE_LOOP ? (u32)(first + u) < block.rows.entries : (ours & 1U << u) != 0;
      const Number more = multiply_add(value_of(ELEMENT(VALUE, factors[u / CHUNK], u % CHUNK)),
                                       x_of(gathered[u]), sum);
      const bool ends = is_ours && u16_in(lane_codes, u) >= ENDS_ROW;
      if (ends) *slot++ = more;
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

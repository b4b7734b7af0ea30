// CSR times one column. A group streams its block's entries in order and leaves their products in
// shared memory, and a thread then adds up each row. For long rows, bundles of 16 products are
// summed in parallel first, so that no thread has many terms to add.

// A group prefetches the record of the block this far ahead, whose group starts about when it ends.
#define AHEAD 1024
#define BUNDLE 16
// A gap after each bundle spreads rows of any length over the banks of shared memory.
#define PLACE(entry) ((entry) + (entry) / BUNDLE)

FUNCTION Number add_products(Number sum, IN_SHARED const Number* products, u32 begin, u32 end) {
  for (u32 i = begin; i < end; ++i) sum = add(sum, products[PLACE(i)]);
  return sum;
}

KERNEL(THREADS) csr_vector(MATRIX_PARAMETERS, DENSE_PARAMETERS) {
  SHARED Number products[PLACE(THREADS * PER_THREAD)];
  const u32 thread = thread_id();
  u32 group = group_id();
  const index_t column = (index_t)(a.first_panel + take_digit(&group, a.panels));
  const Block block = OPEN_BLOCK(a.first_block + group);
  GLOBAL const X* x = x_from(x_buffer, column, a.dense);
  if (thread == 0 && a.first_block + group + AHEAD < a.blocks) {
    prefetch_line((GLOBAL const u8*)(blocks + (a.first_block + group + AHEAD)));
  }

  // Threads past the end repeat the last entry, so that no branch separates the loads.
  if (block.rows.entries > 0) {
    COLUMN at[PER_THREAD];
    VALUE factors[PER_THREAD];
    X gathered[PER_THREAD];
    UNROLLED
    for (int u = 0; u < PER_THREAD; ++u) {
      const u32 entry = min(thread + u * THREADS, (u32)block.rows.entries - 1);
      at[u] = column_at(block, entry);
      factors[u] = value_at(block, entry);
    }
    UNROLLED
    for (int u = 0; u < PER_THREAD; ++u) gathered[u] = x[(index_t)at[u] * (index_t)a.dense.x_row];
    UNROLLED
    for (int u = 0; u < PER_THREAD; ++u) {
      products[PLACE(thread + u * THREADS)] = multiply(value_of(factors[u]), x_of(gathered[u]));
    }
  }
  u32 begin = row_start(block, thread);
  u32 end = row_start(block, thread + 1);
  group_barrier();

  // A bundle's sum goes in the gap after it.
  const bool bundled = block.rows.longest_row > 2 * BUNDLE;
  for (u32 i = thread; bundled && i < block.rows.entries / BUNDLE; i += THREADS) {
    Number sum = ZERO;
    UNROLLED
    for (int j = 0; j < BUNDLE; ++j) sum = add(sum, products[i * (BUNDLE + 1) + j]);
    products[i * (BUNDLE + 1) + BUNDLE] = sum;
  }
  group_barrier();

  Number dot = ZERO;
  for (u32 row = thread; row < block.rows.rows; row += THREADS) {
    const u32 next_begin = row_start(block, row + THREADS);
    const u32 next_end = row_start(block, row + THREADS + 1);
    Number sum = ZERO;
    if (end - begin > 2 * BUNDLE) {
      const u32 first = (begin + BUNDLE - 1) / BUNDLE;
      sum = add_products(sum, products, begin, first * BUNDLE);
      for (u32 i = first; i < end / BUNDLE; ++i)
        sum = add(sum, products[i * (BUNDLE + 1) + BUNDLE]);
      begin = end / BUNDLE * BUNDLE;
    }
    sum = add_products(sum, products, begin, end);
    dot = add(dot, finish_row(out, other, partial, block.rows, row, column, sum, a.dense));
    begin = next_begin;
    end = next_end;
  }
  if (TAKES_DOT) finish_dot(dot, products, dot_terms + (a.first_block + group));
}

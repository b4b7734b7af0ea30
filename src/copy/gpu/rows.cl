// Copies row by row. Each thread fills UNROLL slots, a slot being an aligned chunk of an output
// row. All its loads are issued before the first is used.
//
// RANK            the most axes outside the rows
// OUT_ALIGNED     every row is a whole number of slots
// ACCESS          how the source is read: one of the four below
// REVERSED        a chunk's elements run backwards
// PADDED, MODE, FAR   see pad_index.h

#define NO_SOURCE 0
#define BY_ELEMENT 1
#define ALIGNED_CHUNK 2
// Two aligned chunks, shifted together.
#define SHIFTED_CHUNK 3

#define CHUNKED (ACCESS == ALIGNED_CHUNK || ACCESS == SHIFTED_CHUNK)
#define WORDS (SRC_CHUNK_BYTES / 4)

typedef struct {
  index_t src_row;
  index_t out_row;
  int column;
  bool has_source;
  int shift;
  SrcChunk low;
  SrcChunk high;
} Slot;

FUNCTION index_t source_position(index_t position, RowAxis axis) {
  if (!PADDED) return position;
  return pad_index(position - (index_t)axis.before, (index_t)axis.length, MODE, FAR);
}

FUNCTION void add_axis(Slot* slot, u32 position, RowAxis axis) {
  const index_t source = source_position((index_t)position, axis);
  if (PADDED && source < 0) slot->has_source = false;
  slot->src_row += source * (index_t)axis.src_stride;
  slot->out_row += (index_t)position * (index_t)axis.out_stride;
}

// Reads one by one the slot's elements that lie in the row; with `only_border`, those that no chunk
// holds.
FUNCTION void load_elements(Slot* slot, GLOBAL const u8* src, RowAxis row, bool only_border) {
  UNROLLED
  for (int i = 0; i < VECTOR; ++i) {
    const int column = slot->column + i;
    const index_t unmapped = column - (index_t)row.before;
    if (!OUT_ALIGNED && (u32)column >= row.extent.value) continue;
    if (only_border && unmapped >= 0 && unmapped < (index_t)row.length) continue;
    const index_t position = source_position(column, row);
    if (PADDED && position < 0) continue;
    slot->low.at[i] =
        *(GLOBAL const SRC*)(src + (slot->src_row + position * (index_t)row.src_stride));
  }
}

FUNCTION void load_chunks(Slot* slot, GLOBAL const u8* src, RowAxis row, Ends ends) {
  const index_t first = slot->column - (PADDED ? (index_t)row.before : 0);
  const index_t at = slot->src_row + (REVERSED ? 1 - VECTOR - first : first) * SRC_SIZE;
  if (ACCESS == ALIGNED_CHUNK && OUT_ALIGNED && !PADDED) {
    slot->low.whole = *(GLOBAL const SRC_CHUNK*)(src + at);
    return;
  }
  if (first + VECTOR <= 0 || first >= (index_t)row.length) return;
  const index_t begin = (index_t)ends.readable_begin;
  const index_t end = (index_t)ends.readable_end;
  slot->shift = ACCESS == SHIFTED_CHUNK ? (int)(at & (SRC_CHUNK_BYTES - 1)) : 0;
  slot->low.whole = load_chunk(src, at - slot->shift, begin, end);
  if (slot->shift != 0) {
    slot->high.whole = load_chunk(src, at - slot->shift + SRC_CHUNK_BYTES, begin, end);
  }
}

// Leaves the slot's elements in `low`, in the output's order.
FUNCTION void line_up(Slot* slot) {
#if ACCESS == SHIFTED_CHUNK
  u32 words[2 * WORDS];
  UNROLLED
  for (int i = 0; i < WORDS; ++i) {
    words[i] = slot->low.word[i];
    words[WORDS + i] = slot->high.word[i];
  }
  UNROLLED
  for (int step = WORDS / 2; step > 0; step /= 2) {
    UNROLLED
    for (int i = 0; i < WORDS + step; ++i) {
      words[i] = (slot->shift & 4 * step) != 0 ? words[i + step] : words[i];
    }
  }
  UNROLLED
  for (int i = 0; i < WORDS; ++i) {
    slot->low.word[i] =
        SRC_SIZE < 4 ? shift_pair(words[i], words[i + 1], 8 * slot->shift) : words[i];
  }
#endif
  if (REVERSED) {
    const SrcChunk backwards = slot->low;
    UNROLLED
    for (int i = 0; i < VECTOR; ++i) slot->low.at[i] = backwards.at[VECTOR - 1 - i];
  }
}

FUNCTION OutChunk finish(Slot* slot, GLOBAL const u8* src, RowAxis row, u64 scale, OUT fill) {
  const index_t first = slot->column - (index_t)row.before;
  const bool meets_border = PADDED && (first < 0 || first + VECTOR > (index_t)row.length);
  if (CHUNKED) line_up(slot);
  if (CHUNKED && MODE != PAD_CONSTANT && meets_border) load_elements(slot, src, row, true);

  OutChunk chunk;
  UNROLLED
  for (int i = 0; i < VECTOR; ++i) chunk.at[i] = convert(slot->low.at[i], scale);
  if (MODE == PAD_CONSTANT && (meets_border || !slot->has_source)) {
    UNROLLED
    for (int i = 0; i < VECTOR; ++i) {
      if (!slot->has_source || first + i < 0 || first + i >= (index_t)row.length)
        chunk.at[i] = fill;
    }
  }
  return chunk;
}

KERNEL(THREADS) copy_rows(GLOBAL const u8* src, GLOBAL u8* out, const RowArguments a) {
  src += a.ends.src_base;
  out += a.ends.out_base;
  const u32 first_slot = group_id() * (THREADS * UNROLL) + thread_id();
  Slot slots[UNROLL];

  UNROLLED
  for (int u = 0; u < UNROLL; ++u) {
    u32 index = first_slot + u * THREADS;
    Slot slot = {0};
    slot.src_row = (index_t)a.ends.src_first;
    slot.out_row = (index_t)a.ends.out_first;
    slot.has_source = ACCESS != NO_SOURCE && index < a.slots;
    slot.column = (int)(RANK == 0 ? index : take_digit(&index, a.slots_per_row)) * VECTOR;
    UNROLLED
    for (int k = 0; k < RANK; ++k) {
      if (RANK > 3 && k >= a.outer_rank) break;
      add_axis(&slot, k == RANK - 1 ? index : take_digit(&index, a.outer[k].extent), a.outer[k]);
    }
    if (!OUT_ALIGNED) slot.column -= (int)(slot.out_row & a.lead_mask) / OUT_SIZE;
    if (slot.has_source && CHUNKED) load_chunks(&slot, src, a.inner, a.ends);
    if (slot.has_source && ACCESS == BY_ELEMENT) load_elements(&slot, src, a.inner, false);
    slots[u] = slot;
  }

  union {
    OUT value;
    u64 part[2];
  } fill;
  fill.part[0] = a.fill[0];
  fill.part[1] = a.fill[1];
  UNROLLED
  for (int u = 0; u < UNROLL; ++u) {
    if (first_slot + u * THREADS >= a.slots) break;
    Slot slot = slots[u];
    if (!PADDED) slot.has_source = ACCESS != NO_SOURCE;
    const OutChunk chunk = finish(&slot, src, a.inner, a.ends.scale, fill.value);
    const index_t step = VECTOR == 1 ? (index_t)a.inner.out_stride : OUT_SIZE;
    store_chunk(out + (slot.out_row + slot.column * step), chunk, slot.column,
                (int)a.inner.extent.value);
  }
}

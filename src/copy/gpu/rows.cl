// Copies row by row. Each thread fills UNROLL slots, a slot being an aligned chunk of an output
// row. All its loads are issued before the first is used.
//
// RANK            the most axes outside the rows
// ACCESS          how the source is read: one of the four below
// REVERSED        a chunk's elements run backwards
// CONVERTS        whether `convert` changes anything
// PADDED, MODE, FAR   see pad_index.h

#define NO_SOURCE 0
#define BY_ELEMENT 1
#define ALIGNED_CHUNK 2
// This one loads two aligned chunks, and shifts them together.
#define SHIFTED_CHUNK 3

#define CHUNKED (ACCESS == ALIGNED_CHUNK || ACCESS == SHIFTED_CHUNK)
#define SRC_BYTES (VECTOR * SRC_SIZE)

typedef struct {
  index_t src_row;
  index_t out_row;
  int column;
  int has_source;
} Slot;

FUNCTION index_t source_position(index_t position, RowAxis axis) {
  if (!PADDED) return position;
  return pad_index(position - (index_t)axis.before, (index_t)axis.length, MODE, FAR);
}

FUNCTION Slot add_axis(Slot slot, u32 position, RowAxis axis) {
  const index_t source = source_position((index_t)position, axis);
  if (PADDED && source < 0) slot.has_source = false;
  slot.src_row += source * (index_t)axis.src_stride;
  slot.out_row += (index_t)position * (index_t)axis.out_stride;
  return slot;
}

// Positions past the row's ends repeat those at its ends, so that no load needs a branch.
FUNCTION Chunk load_elements(Slot slot, GLOBAL const u8* src, RowAxis row) {
  Chunk chunk = EMPTY_CHUNK;
  UNROLLED
  for (int i = 0; i < VECTOR; ++i) {
    const int column =
        OUT_ALIGNED ? slot.column + i : max(min(slot.column + i, (int)row.extent.value - 1), 0);
    const index_t position = source_position(column, row);
    const index_t at =
        slot.src_row + (PADDED && position < 0 ? 0 : position) * (index_t)row.src_stride;
    PUT(SRC, chunk, i, *(GLOBAL const SRC*)(src + at));
  }
  return chunk;
}

FUNCTION index_t first_position(Slot slot, RowAxis row) {
  return slot.column - (PADDED ? (index_t)row.before : 0);
}

FUNCTION bool meets_border(Slot slot, RowAxis row) {
  const index_t first = first_position(slot, row);
  return PADDED && (first < 0 || first + VECTOR > (index_t)row.length);
}

FUNCTION index_t chunk_start(Slot slot, RowAxis row) {
  const index_t first = first_position(slot, row);
  return slot.src_row + (REVERSED ? 1 - VECTOR - first : first) * SRC_SIZE;
}

FUNCTION int shift_of(index_t start) {
  return ACCESS == SHIFTED_CHUNK ? (int)(start & (SRC_BYTES - 1)) : 0;
}

// Returns the slot's source elements, in the output's order.
FUNCTION Chunk line_up(Chunk low, Chunk high, int shift) {
  if (ACCESS == SHIFTED_CHUNK) low = shift_chunks(low, high, SRC_BYTES, shift, SRC_SIZE);
  if (!REVERSED) return low;
  Chunk turned = EMPTY_CHUNK;
  UNROLLED
  for (int i = 0; i < VECTOR; ++i) PUT(SRC, turned, i, ELEMENT(SRC, low, VECTOR - 1 - i));
  return turned;
}

FUNCTION Chunk converted(Chunk elements, u64 scale) {
  if (!CONVERTS) return elements;
  Chunk chunk = EMPTY_CHUNK;
  UNROLLED
  for (int i = 0; i < VECTOR; ++i) PUT(OUT, chunk, i, convert(ELEMENT(SRC, elements, i), scale));
  return chunk;
}

// Puts the fill value outside positions [begin, end) of a chunk.
FUNCTION Chunk filled(Chunk chunk, Chunk fill, index_t begin, index_t end) {
  Chunk result = EMPTY_CHUNK;
  UNROLLED
  for (int i = 0; i < VECTOR; ++i) {
    PUT(OUT, result, i, i >= begin && i < end ? ELEMENT(OUT, chunk, i) : ELEMENT(OUT, fill, 0));
  }
  return result;
}

KERNEL(THREADS) copy_rows(GLOBAL const u8* src, GLOBAL u8* out, const RowArguments a) {
  src += a.ends.src_base;
  out += a.ends.out_base;
  const u32 first_slot = group_id() * (THREADS * UNROLL) + thread_id();
  Slot slots[UNROLL];
  Chunk low[UNROLL];
  Chunk high[UNROLL];

  UNROLLED
  for (int u = 0; u < UNROLL; ++u) {
    u32 index = first_slot + u * THREADS;
    Slot slot = {(index_t)a.ends.src_first, (index_t)a.ends.out_first, 0,
                 ACCESS != NO_SOURCE && index < a.slots};
    slot.column = (int)(RANK == 0 ? index : take_digit(&index, a.slots_per_row)) * VECTOR;
    UNROLLED
    for (int k = 0; k < RANK; ++k) {
      if (RANK > 3 && k >= a.outer_rank) continue;
      slot =
          add_axis(slot, k == RANK - 1 ? index : take_digit(&index, a.outer[k].extent), a.outer[k]);
    }
    if (!OUT_ALIGNED) slot.column -= (int)((u32)(slot.out_row & a.lead_mask) / OUT_SIZE);
    // The slot is copied field by field, since Mesa's compiler copies the whole struct wrongly.
    slots[u].src_row = slot.src_row;
    slots[u].out_row = slot.out_row;
    slots[u].column = slot.column;
    slots[u].has_source = slot.has_source;
    low[u] = high[u] = EMPTY_CHUNK;

    const index_t first = first_position(slot, a.inner);
    if (!slot.has_source) continue;
    if (ACCESS == BY_ELEMENT) {
      low[u] = load_elements(slot, src, a.inner);
    } else if (first + VECTOR > 0 && first < (index_t)a.inner.length) {
      const index_t start = chunk_start(slot, a.inner);
      const int shift = shift_of(start);
      low[u] = load_readable(src, start - shift, SRC_BYTES, a.ends);
      if (shift != 0) high[u] = load_readable(src, start - shift + SRC_BYTES, SRC_BYTES, a.ends);
    }
  }

  UNROLLED
  for (int u = 0; u < UNROLL; ++u) {
    if (first_slot + u * THREADS >= a.slots) continue;
    const Slot slot = slots[u];
    const bool at_border = meets_border(slot, a.inner);
    Chunk chunk = low[u];
    // Border elements are loaded only now, so that they do not hold up the other slots' loads.
    if (CHUNKED && MODE != PAD_CONSTANT && at_border) {
      chunk = load_elements(slot, src, a.inner);
    } else if (CHUNKED) {
      chunk = line_up(chunk, high[u], shift_of(chunk_start(slot, a.inner)));
    }
    chunk = converted(chunk, a.ends.scale);
    if (ACCESS == NO_SOURCE ||
        (PADDED && MODE == PAD_CONSTANT && (at_border || !slot.has_source))) {
      const index_t begin = -first_position(slot, a.inner);
      chunk = filled(chunk, make_chunk(a.fill[0], a.fill[1], a.fill[2], a.fill[3]), begin,
                     slot.has_source ? begin + (index_t)a.inner.length : 0);
    }
    const index_t step = VECTOR == 1 ? (index_t)a.inner.out_stride : OUT_SIZE;
    store_in_row(out + (slot.out_row + slot.column * step), chunk, slot.column,
                 (int)a.inner.extent.value);
  }
}

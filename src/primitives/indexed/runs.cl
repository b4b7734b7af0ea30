// Reduces runs of equal keys. Each thread takes a chunk of one column, and writes the runs that lie
// wholly inside it. Its partial results for a run that started earlier, and for one that ends
// later, go in two slots of a shorter array, which another launch reduces in the same way.
//
// INDEX, ORDER     the types of the keys and of the order
// CARRIED_KEY      the type of the shorter array's keys
// VALUE, TARGET    the types that hold the elements' bits
// HAS_OFFSETS      whether the keys are given as the offsets at which they start
// HAS_ORDER        whether the values are read through an order
// IS_CARRIED       whether the values were left by an earlier launch
// READS_TARGET     whether a result is combined with the target's element, or replaces it
// REDUCE           1 to add, 2 for the least, 3 for the greatest

#ifdef INTEGER
typedef INTEGER Number;
#define read_number(bits) ((Number)(bits))
#define write_number(x) (x)
#define add(x, y) ((x) + (y))
#define number(re, im) 0
#endif

#if REDUCE == 1
#define combine add
#define NEUTRAL_BESIDE(x) number(-0.0f, -0.0f)
#else
FUNCTION Number combine(Number a, Number b) {
  return (REDUCE == 2 ? b < a : b > a) || b != b ? b : a;
}
#define NEUTRAL_BESIDE(x) (x)
#endif

// The last segment from `low` on that starts at or before a position.
FUNCTION index_t segment_at(GLOBAL const INDEX* offsets, index_t low, index_t segments,
                            index_t position) {
  for (index_t high = segments; low < high;) {
    const index_t middle = low + (high - low + 1) / 2;
    const bool starts_later = offsets[middle] > position;
    high = starts_later ? middle - 1 : high;
    low = starts_later ? low : middle;
  }
  return low;
}

KERNEL(THREADS)
runs(GLOBAL u8* RESTRICT target_buffer, GLOBAL const u8* RESTRICT key_buffer,
     GLOBAL const u8* RESTRICT value_buffer, GLOBAL const u8* RESTRICT order_buffer,
     GLOBAL CARRIED_KEY* carried_keys, GLOBAL BITS* carried_values, const RunArguments p) {
  index_t chunk = (index_t)(p.walk.first_group + group_id()) * THREADS + (index_t)thread_id();
  const index_t column = take_coordinate(&chunk, p.columns);
  if (chunk >= (index_t)p.chunks) return;
  index_t target_at, unused, value_at;
  LOCATE(p.walk, column, target_at, unused, value_at)
  GLOBAL TARGET* target = (GLOBAL TARGET*)(target_buffer + p.walk.indexed_offset) + target_at;
  GLOBAL const INDEX* given_keys = (GLOBAL const INDEX*)(key_buffer + p.walk.indices_offset);
  GLOBAL const VALUE* values =
      (GLOBAL const VALUE*)(value_buffer + p.walk.dense_offset) + (IS_CARRIED ? column : value_at);
  GLOBAL const ORDER* order = (GLOBAL const ORDER*)(order_buffer + p.order_offset);
  const index_t first = chunk * RUN_CHUNK;
  const index_t length = (index_t)p.walk.length;

  // The keys run from just before the chunk to just after it. A key of -1 marks a value that is not
  // used.
  index_t keys[RUN_CHUNK + 2];
#if HAS_OFFSETS
  index_t segment = segment_at(given_keys, -1, length, first - 1);
  index_t next = segment < length ? (index_t)given_keys[segment + 1] : first + RUN_CHUNK + 1;
#endif
  FOR_EACH (i, RUN_CHUNK + 2) {
    const index_t position = first + i - 1;
#if HAS_OFFSETS
    if (position >= next) {
      ++segment;
      if (segment < length && given_keys[segment + 1] <= position)
        segment = segment_at(given_keys, segment + 1, length, position);
      next = segment < length ? (index_t)given_keys[segment + 1] : first + RUN_CHUNK + 1;
    }
    const index_t key = segment;
#else
    const index_t key = position >= 0 && position < (index_t)p.values ? given_keys[position] : -1;
#endif
    keys[i] = key < length ? key : -1;
  }

  VALUE loaded[RUN_CHUNK];
  FOR_EACH (i, RUN_CHUNK) {
    loaded[i] = ELEMENT(VALUE, EMPTY_CHUNK, 0);
    if (keys[i + 1] >= 0)
      loaded[i] =
          values[(HAS_ORDER ? (index_t)order[first + i] : first + i) * (index_t)p.value_stride];
  }
#define ENDS_WHOLE_RUN(i) (keys[i + 1] >= 0 && keys[i + 1] != keys[i + 2] && keys[i + 1] != keys[0])
#if READS_TARGET
  TARGET old[RUN_CHUNK];
  FOR_EACH (i, RUN_CHUNK) {
    old[i] = ELEMENT(TARGET, EMPTY_CHUNK, 0);
    if (ENDS_WHOLE_RUN(i)) old[i] = target[keys[i + 1] * (index_t)p.walk.stride];
  }
#endif

  Number total = number(0, 0);
  Number incoming = total;
  FOR_EACH (i, RUN_CHUNK) {
    const Number x = read_number(value_to_working(loaded[i], 0));
    total = i > 0 && keys[i + 1] == keys[i] ? combine(total, x) : x;
    if (keys[i + 1] == keys[0]) incoming = total;
    if (ENDS_WHOLE_RUN(i)) {
      Number result = total;
#if READS_TARGET
      result = combine(read_number(target_to_working(old[i], 0)), total);
#endif
      target[keys[i + 1] * (index_t)p.walk.stride] = working_to_target(write_number(result), 0);
    }
  }

  if (p.chunks == 1) return;
  const index_t key_in = keys[0] == keys[1] ? keys[0] : -1;
  const index_t key_out = keys[RUN_CHUNK] == keys[RUN_CHUNK + 1] ? keys[RUN_CHUNK] : -1;
  GLOBAL BITS* slots = carried_values + (2 * chunk * (index_t)p.columns.length + column);
  if (key_in >= 0) slots[0] = write_number(incoming);
  if (key_out >= 0)
    slots[p.columns.length] = write_number(key_out == key_in ? NEUTRAL_BESIDE(total) : total);
  if (column == 0) {
    carried_keys[2 * chunk] = (CARRIED_KEY)key_in;
    carried_keys[2 * chunk + 1] = (CARRIED_KEY)key_out;
  }
}

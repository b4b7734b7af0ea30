// What the row kernels share, on the CPU and on a GPU.

#define FOR_ENTRIES(e, row) for (i32 e = (row).begin + (row).lane; e < (row).end; e += (row).lanes)

// The team's maximum of floats that are not negative, whose bits are ordered as their values are.
FUNCTION float team_largest(Row row, float x) {
  return bits_float(team_maximum(row, float_bits(x)));
}

// Computes 1 / z. It divides by the magnitude twice, since the magnitude's square could overflow.
ANY_NUMBER FUNCTION Number inverse_of(Number z) {
  return times_real(times_real(conjugate(z), 1 / magnitude(z)), 1 / magnitude(z));
}

ANY_NUMBER FUNCTION Number subtract_product(Number from, Number a, Number b) {
  return multiply_add(times_real(a, -1), b, from);
}

// Where a column is among the sorted entries from `begin` up to `end`, or -1.
FUNCTION i32 find_column(GLOBAL const i32* columns, i32 begin, i32 end, i32 column) {
  while (begin < end) {
    const i32 middle = begin + (end - begin) / 2;
    if (columns[middle] == column) return middle;
    if (columns[middle] < column) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return -1;
}

// The keys of nodes that are decided. An undecided node's key is its priority, which lies between.
#define NOT_A_ROOT 0U
#define ROOT 0xFFFFFFFFU

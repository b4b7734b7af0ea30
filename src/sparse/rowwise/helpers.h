// What the row kernels share, on the CPU and on a GPU.

#define FOR_ENTRIES(e, row) for (i32 e = (row).begin + (row).lane; e < (row).end; e += (row).lanes)

// The order of the bits of floats that are not negative is that of their values.
FUNCTION float team_largest(Row row, float x) {
  return bits_float(team_maximum(row, float_bits(x)));
}

// It goes through the magnitude, whose square could overflow.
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

// An undecided node's key is its priority, which lies between these two.
#define NOT_A_ROOT 0U
#define ROOT 0xFFFFFFFFU

// Division by a number known at launch, as a multiplication and a shift. The host compiles this
// too.

typedef struct {
  u32 value;
  u32 magic;
  u32 shift;
} Divisor;

// `n` must be under 2^31.
FUNCTION u32 divide(u32 n, Divisor d) { return (multiply_high(n, d.magic) + n) >> d.shift; }

// Returns n mod d, and leaves the quotient in n.
FUNCTION u32 take_digit(u32* n, Divisor d) {
  const u32 whole = *n;
  *n = divide(whole, d);
  return whole - *n * d.value;
}

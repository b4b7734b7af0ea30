// Arithmetic in one type, real or complex.
//
// REAL_SIZE         4 or 8
// IS_COMPLEX
// BITS              the type that stores a Number

#if REAL_SIZE == 4
#define REAL float
#define REAL_PAIR float2
#define read_real read_float32
#define write_real float_bits
#define real_bits real_of_complex64
#define imag_bits imag_of_complex64
#define complex_bits make_complex64
#else
#define REAL double
#define REAL_PAIR double2
#define read_real read_float64
#define write_real double_bits
#define real_bits real_of_complex128
#define imag_bits imag_of_complex128
#define complex_bits make_complex128
#endif

#if IS_COMPLEX

// A vector type rather than a struct, since Mesa's compiler copies such structs wrongly.
typedef REAL_PAIR Number;

FUNCTION Number number(REAL re, REAL im) {
  Number z;
  z.x = re;
  z.y = im;
  return z;
}
FUNCTION Number read_number(BITS z) {
  return number(read_real(real_bits(z)), read_real(imag_bits(z)));
}
FUNCTION BITS write_number(Number z) { return complex_bits(write_real(z.x), write_real(z.y)); }
FUNCTION Number conjugate(Number z) { return number(z.x, -z.y); }
FUNCTION Number add(Number a, Number b) { return number(a.x + b.x, a.y + b.y); }
FUNCTION Number multiply(Number a, Number b) {
  return number(fma(a.x, b.x, -a.y * b.y), fma(a.x, b.y, a.y * b.x));
}
FUNCTION Number multiply_add(Number a, Number b, Number c) {
  return number(fma(a.x, b.x, fma(-a.y, b.y, c.x)), fma(a.x, b.y, fma(a.y, b.x, c.y)));
}
// A real factor must not turn one infinite part into two NaNs.
FUNCTION Number scaled(Number factor, Number z) {
  return factor.y == 0 ? number(factor.x * z.x, factor.x * z.y) : multiply(factor, z);
}

#else

typedef REAL Number;

FUNCTION Number number(REAL re, REAL im) { return re; }
FUNCTION Number read_number(BITS x) { return read_real(x); }
FUNCTION BITS write_number(Number x) { return write_real(x); }
FUNCTION Number conjugate(Number x) { return x; }
FUNCTION Number add(Number a, Number b) { return a + b; }
FUNCTION Number multiply(Number a, Number b) { return a * b; }
FUNCTION Number multiply_add(Number a, Number b, Number c) { return fma(a, b, c); }
FUNCTION Number scaled(Number factor, Number x) { return factor * x; }

#endif

#define ZERO number(0, 0)

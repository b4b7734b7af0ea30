// Arithmetic in one type, real or complex.
//
// REAL_SIZE         4 or 8
// IS_COMPLEX
// BITS              the type that stores a Number

#if REAL_SIZE == 4
#define REAL float
#define read_real read_float32
#define write_real float_bits
#define real_bits real_of_complex64
#define imag_bits imag_of_complex64
#define complex_bits make_complex64
#else
#define REAL double
#define read_real read_float64
#define write_real double_bits
#define real_bits real_of_complex128
#define imag_bits imag_of_complex128
#define complex_bits make_complex128
#endif

#if IS_COMPLEX

typedef struct __attribute__((aligned(2 * REAL_SIZE))) {
  REAL re;
  REAL im;
} Number;

FUNCTION Number number(REAL re, REAL im) {
  const Number z = {re, im};
  return z;
}
FUNCTION Number read_number(BITS z) {
  return number(read_real(real_bits(z)), read_real(imag_bits(z)));
}
FUNCTION BITS write_number(Number z) { return complex_bits(write_real(z.re), write_real(z.im)); }
FUNCTION Number conjugate(Number z) { return number(z.re, -z.im); }
FUNCTION Number add(Number a, Number b) { return number(a.re + b.re, a.im + b.im); }
FUNCTION Number multiply(Number a, Number b) {
  return number(fma(a.re, b.re, -a.im * b.im), fma(a.re, b.im, a.im * b.re));
}
FUNCTION Number multiply_add(Number a, Number b, Number c) {
  return number(fma(a.re, b.re, fma(-a.im, b.im, c.re)), fma(a.re, b.im, fma(a.im, b.re, c.im)));
}
// A real factor must not turn one infinite part into two NaNs.
FUNCTION Number scaled(Number factor, Number z) {
  return factor.im == 0 ? number(factor.re * z.re, factor.re * z.im) : multiply(factor, z);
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

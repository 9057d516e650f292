// The complex fast Fourier transform, in double precision: a number fills one vector, so a single
// signal of any length runs at full width, and float32 results are right to their last bit or two.
//
// The caller owns every buffer. The functions hold no state and are safe on any thread.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    double real;
    double imaginary;
} Complex;

// Whether `length`, at least 1, has only the small prime factors that fft_forward handles.
bool fft_is_direct(size_t length);

// The unnormalized forward transform of `values`. roots[k] is exp(-2 pi i k / length). It
// overwrites both `values` and `spare`, and gives whichever of them holds the result.
Complex *fft_forward(Complex *values, Complex *spare, const Complex *roots, size_t length);

// values[k] = conjugate(values[k] * factors[k]). Conjugating turns a forward transform around.
void fft_multiply_conjugate(Complex *values, const Complex *factors, size_t count);

// `packed` is the transform of 2 * half real samples, taken in pairs as `half` complex ones. This
// writes bins 0 to `half` of the real signal. roots[k] is exp(-pi i k / half), up to k = half.
void fft_unpack_real(const Complex *packed, const Complex *roots, size_t half, Complex *bins);

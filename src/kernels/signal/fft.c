// Stockham's self-sorting form: each pass reads one buffer and writes the other, so no pass
// reorders by reversed digits, and the radices may be mixed freely.
#include "kernels/signal/fft.h"

#include "kernels/simd/simd.h"

enum { LARGEST_RADIX = 31 };

// One pass splits `stride` interleaved transforms into `radix` times as many, of `groups` points.
typedef struct {
    const Complex *input;
    Complex *output;
    const Complex *roots;
    size_t groups;
    size_t stride;
} Pass;

SIMD_INLINE f64x2 load(const Complex *source) {
    f64x2 value;
    memcpy(&value, source, sizeof value);
    return value;
}

SIMD_INLINE void store(Complex *target, f64x2 value) {
    memcpy(target, &value, sizeof value);
}

SIMD_INLINE f64x2 conjugate(f64x2 a) {
    return a * (f64x2){1, -1};
}

SIMD_INLINE f64x2 times_i(f64x2 a) {
    return __builtin_shufflevector(a, a, 1, 0) * (f64x2){-1, 1};
}

SIMD_INLINE f64x2 multiply(f64x2 a, const Complex *b) {
    return a * b->real + times_i(a) * b->imaginary;
}

SIMD_NOINLINE static void pass_2(Pass pass) {
    size_t span = pass.groups * pass.stride;
    for (size_t first = 0; first < span; first += pass.stride) {
        const Complex *x = pass.input + first;
        Complex *y = pass.output + 2 * first;
        SIMD_NO_UNROLL
        for (size_t q = 0; q < pass.stride; q++) {
            f64x2 a = load(x + q);
            f64x2 b = load(x + q + span);
            store(y + q, a + b);
            store(y + q + pass.stride, multiply(a - b, pass.roots + first));
        }
    }
}

SIMD_NOINLINE static void pass_4(Pass pass) {
    size_t span = pass.groups * pass.stride;
    for (size_t first = 0; first < span; first += pass.stride) {
        const Complex *x = pass.input + first;
        Complex *y = pass.output + 4 * first;
        SIMD_NO_UNROLL
        for (size_t q = 0; q < pass.stride; q++, x++, y++) {
            f64x2 a = load(x);
            f64x2 b = load(x + span);
            f64x2 c = load(x + 2 * span);
            f64x2 d = load(x + 3 * span);
            f64x2 turned = times_i(b - d);
            store(y, (a + c) + (b + d));
            store(y + pass.stride, multiply((a - c) - turned, pass.roots + first));
            store(y + 2 * pass.stride, multiply((a + c) - (b + d), pass.roots + 2 * first));
            store(y + 3 * pass.stride, multiply((a - c) + turned, pass.roots + 3 * first));
        }
    }
}

// Outputs j and radix - j share their products, as do inputs k and radix - k.
SIMD_INLINE void butterfly_odd(Pass pass, size_t radix, size_t first, size_t q) {
    size_t span = pass.groups * pass.stride;
    const Complex *x = pass.input + first + q;
    Complex *y = pass.output + radix * first + q;
    f64x2 sums[LARGEST_RADIX / 2 + 1];
    f64x2 differences[LARGEST_RADIX / 2 + 1];
    f64x2 start = load(x);
    f64x2 total = start;
    for (size_t k = 1; k <= radix / 2; k++) {
        f64x2 a = load(x + k * span);
        f64x2 b = load(x + (radix - k) * span);
        sums[k] = a + b;
        differences[k] = times_i(a - b);
        total += sums[k];
    }
    store(y, total);
    for (size_t j = 1; j <= radix / 2; j++) {
        f64x2 even = start;
        f64x2 odd = {0, 0};
        size_t turn = 0;
        for (size_t k = 1; k <= radix / 2; k++) {
            turn += turn + j < radix ? j : j - radix;
            even += sums[k] * pass.roots[turn * span].real;
            odd += differences[k] * pass.roots[turn * span].imaginary;
        }
        size_t mirror = radix - j;
        store(y + j * pass.stride, multiply(even + odd, pass.roots + j * first));
        store(y + mirror * pass.stride, multiply(even - odd, pass.roots + mirror * first));
    }
}

SIMD_INLINE void pass_odd(Pass pass, size_t radix) {
    for (size_t first = 0; first < pass.groups * pass.stride; first += pass.stride) {
        SIMD_NO_UNROLL
        for (size_t q = 0; q < pass.stride; q++) {
            butterfly_odd(pass, radix, first, q);
        }
    }
}

// Speech front ends use frames of 400 and 480 samples, so these two radices are unrolled.
SIMD_NOINLINE static void pass_3(Pass pass) {
    pass_odd(pass, 3);
}

SIMD_NOINLINE static void pass_5(Pass pass) {
    pass_odd(pass, 5);
}

SIMD_NOINLINE static void pass_any_odd(Pass pass, size_t radix) {
    pass_odd(pass, radix);
}

// 0 if `length` has no small factor.
SIMD_NOINLINE static size_t next_radix(size_t length) {
    if (length % 4 == 0) {
        return 4;
    }
    SIMD_NO_UNROLL
    for (size_t radix = 2; radix <= LARGEST_RADIX; radix++) {
        if (length % radix == 0) {
            return radix;
        }
    }
    return 0;
}

bool fft_is_direct(size_t length) {
    for (size_t radix = next_radix(length); radix; radix = next_radix(length)) {
        length /= radix;
    }
    return length == 1;
}

Complex *fft_forward(Complex *values, Complex *spare, const Complex *roots, size_t length) {
    size_t stride = 1;
    for (size_t radix = next_radix(length); radix; radix = next_radix(length)) {
        length /= radix;
        Pass pass = {values, spare, roots, length, stride};
        switch (radix) {
        case 2:
            pass_2(pass);
            break;
        case 3:
            pass_3(pass);
            break;
        case 4:
            pass_4(pass);
            break;
        case 5:
            pass_5(pass);
            break;
        default:
            pass_any_odd(pass, radix);
        }
        stride *= radix;
        spare = values;
        values = pass.output;
    }
    return values;
}

void fft_multiply_conjugate(Complex *values, const Complex *factors, size_t count) {
    SIMD_NO_UNROLL
    for (size_t k = 0; k < count; k++) {
        store(values + k, conjugate(multiply(load(values + k), factors + k)));
    }
}

void fft_unpack_real(const Complex *packed, const Complex *roots, size_t half, Complex *bins) {
    bins[0] = (Complex){packed->real + packed->imaginary, 0};
    bins[half] = (Complex){packed->real - packed->imaginary, 0};
    SIMD_NO_UNROLL
    for (size_t k = 1; k < half; k++) {
        f64x2 a = load(packed + k);
        f64x2 b = conjugate(load(packed + half - k));
        store(bins + k, ((a + b) - times_i(multiply(a - b, roots + k))) * 0.5);
    }
}

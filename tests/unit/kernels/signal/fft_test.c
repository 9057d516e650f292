// The FFT against the sum that defines it, at every length up to a few of each radix.
#include "kernels/signal/fft.h"

#include <math.h>
#include <stdlib.h>

#include "support/check.h"

static const double tolerance = 1e-11;

static Complex *numbers(size_t count) {
    Complex *values = calloc(count, sizeof(Complex));
    CHECK(values);
    return values;
}

static Complex *roots_of(size_t period, size_t count) {
    Complex *roots = numbers(count);
    for (size_t k = 0; k < count; k++) {
        double angle = 2 * acos(-1) * (double)k / (double)period;
        roots[k] = (Complex){cos(angle), -sin(angle)};
    }
    return roots;
}

static void check_bins(const Complex *bins, size_t count, const Complex *signal, size_t length) {
    Complex *roots = roots_of(length, length);
    for (size_t k = 0; k < count; k++) {
        Complex sum = {0, 0};
        for (size_t n = 0; n < length; n++) {
            Complex root = roots[k * n % length];
            sum.real += signal[n].real * root.real - signal[n].imaginary * root.imaginary;
            sum.imaginary += signal[n].real * root.imaginary + signal[n].imaginary * root.real;
        }
        CHECK_NEAR(bins[k].real, sum.real, tolerance);
        CHECK_NEAR(bins[k].imaginary, sum.imaginary, tolerance);
    }
    free(roots);
}

// The same numbers are a complex signal, and a real one of twice the length.
static void test_length(Random *random, size_t length) {
    Complex *signal = numbers(length);
    Complex *samples = numbers(2 * length);
    Complex *values = numbers(length);
    Complex *spare = numbers(length);
    Complex *bins = numbers(length + 1);
    Complex *roots = roots_of(length, length);
    Complex *half_roots = roots_of(2 * length, length + 1);
    for (size_t n = 0; n < length; n++) {
        samples[2 * n].real = random_float(random, -1, 1);
        samples[2 * n + 1].real = random_float(random, -1, 1);
        signal[n] = (Complex){samples[2 * n].real, samples[2 * n + 1].real};
        values[n] = signal[n];
    }
    const Complex *spectrum = fft_forward(values, spare, roots, length);
    check_bins(spectrum, length, signal, length);
    fft_unpack_real(spectrum, half_roots, length, bins);
    check_bins(bins, length + 1, samples, 2 * length);

    Complex *const all[] = {signal, samples, values, spare, bins, roots, half_roots};
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++) {
        free(all[i]);
    }
}

int main(void) {
    Random random = {1};
    CHECK(fft_is_direct(1) && fft_is_direct(480) && fft_is_direct(31 * 31));
    CHECK(!fft_is_direct(37) && !fft_is_direct(514));
    for (size_t length = 1; length <= 200; length++) {
        if (fft_is_direct(length)) {
            test_length(&random, length);
        }
    }
    return 0;
}

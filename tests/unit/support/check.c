#include "support/check.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void check_failed(const char *file, int line, const char *format, ...) {
    fflush(stdout);
    fprintf(stderr, "%s:%d: check failed: ", file, line);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    // Unlike an exit, this skips the leak report, and lets a fuzzer or a debugger see the failure.
    abort();
}

void check_equal(const char *file, int line, const char *what, int64_t actual, int64_t expected) {
    if (actual != expected) {
        check_failed(file, line, "%s is %" PRId64 ", not %" PRId64, what, actual, expected);
    }
}

void check_near(const char *file, int line, const char *what, double actual, double expected,
                double tolerance) {
    if (actual == expected || (isnan(actual) && isnan(expected))) {
        return;
    }
    if (isinf(expected) || !(fabs(actual - expected) <= tolerance)) {
        check_failed(file, line, "%s is %.9g, not within %g of %.9g", what, actual, tolerance,
                     expected);
    }
}

void check_contains(const char *file, int line, const char *text, const char *part) {
    if (!text || !strstr(text, part)) {
        check_failed(file, line, "\"%s\" lacks \"%s\"", text ? text : "(null)", part);
    }
}

// A linear congruential generator, of which only the high bits are good enough to use.
uint32_t random_bits(Random *random) {
    random->state = random->state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(random->state >> 32);
}

int32_t random_int(Random *random, int32_t low, int32_t high) {
    uint64_t span = (uint64_t)((int64_t)high - low) + 1;
    return (int32_t)(low + (int64_t)((random_bits(random) * span) >> 32));
}

float random_float(Random *random, float low, float high) {
    return low + (high - low) * ((float)(random_bits(random) >> 8) * 0x1p-24f);
}

void random_floats(Random *random, float *values, size_t count, float low, float high) {
    for (size_t i = 0; i < count; i++) {
        values[i] = random_float(random, low, high);
    }
}

void random_bytes(Random *random, void *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        ((uint8_t *)bytes)[i] = (uint8_t)(random_bits(random) >> 24);
    }
}

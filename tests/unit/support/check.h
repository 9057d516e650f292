// Checks and seeded random numbers for the unit tests. A test is a program: the first failed check
// prints its place and its values, and aborts. Checks may run on any thread.
#ifndef WEFT_TESTS_CHECK_H
#define WEFT_TESTS_CHECK_H

#include <stddef.h>
#include <stdint.h>

#define CHECK(condition) CHECK_THAT(condition, "%s", #condition)

// Like CHECK, with a printf-style message that says which case failed.
#define CHECK_THAT(condition, ...) \
    ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, __VA_ARGS__))

// For integers of any type.
#define CHECK_EQUAL(actual, expected) \
    check_equal(__FILE__, __LINE__, #actual, (int64_t)(actual), (int64_t)(expected))

// The tolerance is absolute. NaN matches only NaN, and an infinity only itself.
#define CHECK_NEAR(actual, expected, tolerance) \
    check_near(__FILE__, __LINE__, #actual, (actual), (expected), (tolerance))

#define CHECK_CONTAINS(text, part) check_contains(__FILE__, __LINE__, (text), (part))

_Noreturn void check_failed(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void check_equal(const char *file, int line, const char *what, int64_t actual, int64_t expected);
void check_near(const char *file, int line, const char *what, double actual, double expected,
                double tolerance);
void check_contains(const char *file, int line, const char *text, const char *part);

// The same sequence on every target. Any seed will do: `Random random = {7};`.
typedef struct {
    uint64_t state;
} Random;

uint32_t random_bits(Random *random);
// From `low` to `high`, both included.
int32_t random_int(Random *random, int32_t low, int32_t high);
float random_float(Random *random, float low, float high);
void random_floats(Random *random, float *values, size_t count, float low, float high);
void random_bytes(Random *random, void *bytes, size_t count);

#endif

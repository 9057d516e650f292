// Ordering, for TopK, Unique and non-maximum suppression. The caller owns every buffer. The kernels
// are pure, and safe on any thread.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    uint64_t key;
    size_t index;
} Ranked;

// An integer that orders as the number does. The two zeros are equal, and NaN is above all else.
static inline uint64_t float_key(double value) {
    const uint64_t sign = (uint64_t)1 << 63;
    const uint64_t infinity = (uint64_t)0x7FF << 52;
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    uint64_t magnitude = bits & ~sign;
    if (magnitude > infinity) {
        return sign + infinity + ((uint64_t)1 << 51);
    }
    return bits & sign ? sign - magnitude : sign + magnitude;
}

// Sorts by rising key, and keeps equal keys in their order. `spare` has room for as many items.
void ranked_sort(Ranked *items, Ranked *spare, size_t count);

// The items that `best` and `spare` each need room for.
static inline size_t top_capacity(size_t count, size_t k) {
    return k > count / 2 || count - 2 * k < 16 ? count : 2 * k + 16;
}

// Leaves the `k` largest or smallest of `count` values at the start of `best`, best first and
// earliest first among equals. `k` is from 1 to `count`.
void f32_top(Ranked *best, Ranked *spare, const float *values, size_t count, size_t k,
             bool takes_largest);

#include "kernels/sort/rank.h"

#include "kernels/simd/simd.h"

// Adds an item to `count` that are in order.
SIMD_INLINE void insert_ranked(Ranked *items, size_t count, Ranked item) {
    size_t place = count;
    for (; place > 0 && items[place - 1].key > item.key; place--) {
        items[place] = items[place - 1];
    }
    items[place] = item;
}

static void sort_by_byte(Ranked *to, const Ranked *from, size_t count, int shift) {
    uint32_t places[256] = {0};
    SIMD_NO_UNROLL
    for (size_t i = 0; i < count; i++) {
        places[(from[i].key >> shift) & 0xFF]++;
    }
    uint32_t start = 0;
    SIMD_NO_UNROLL
    for (size_t byte = 0; byte < 256; byte++) {
        uint32_t size = places[byte];
        places[byte] = start;
        start += size;
    }
    SIMD_NO_UNROLL
    for (size_t i = 0; i < count; i++) {
        to[places[(from[i].key >> shift) & 0xFF]++] = from[i];
    }
}

SIMD_NOINLINE void ranked_sort(Ranked *items, Ranked *spare, size_t count) {
    enum { FEW = 64 };
    if (count <= FEW) {
        for (size_t i = 1; i < count; i++) {
            insert_ranked(items, i, items[i]);
        }
        return;
    }
    // Keys from narrow types differ in only a few bits, and the others need no pass.
    uint64_t differing = 0;
    SIMD_NO_UNROLL
    for (size_t i = 1; i < count; i++) {
        differing |= items[i].key ^ items[0].key;
    }
    Ranked *sorted = items;
    while (differing != 0) {
        int shift = __builtin_ctzll(differing);
        differing &= ~((uint64_t)0xFF << shift);
        sort_by_byte(spare, sorted, count, shift);
        Ranked *stale = sorted;
        sorted = spare;
        spare = stale;
    }
    if (sorted != items) {
        memcpy(items, sorted, count * sizeof *items);
    }
}

// Passes over whole blocks in which every value, times `sign`, is at most `bar`.
static size_t skip_beaten(const float *values, size_t next, size_t count, float sign, float bar) {
    f32x4 signs = f32x4_splat(sign);
    f32x4 bars = f32x4_splat(bar);
    for (; next + 8 <= count; next += 8) {
        i32x4 low = f32x4_load(values + next) * signs <= bars;
        i32x4 high = f32x4_load(values + next + 4) * signs <= bars;
        if (i32x4_any(~(low & high))) {
            break;
        }
    }
    return next;
}

// A few items are kept in order as they come. More collect until `best` is full, and are then
// sorted. Either way, the last that is kept sets the bar for the rest.
void f32_top(Ranked *best, Ranked *spare, const float *values, size_t count, size_t k,
             bool takes_largest) {
    enum { FEW_KEPT = 16 };
    size_t capacity = top_capacity(count, k);
    float sign = takes_largest ? 1.0F : -1.0F;
    uint64_t flip = takes_largest ? UINT64_MAX : 0;
    float bar = NAN;
    size_t held = 0;
    for (size_t next = 0; next < count; next = skip_beaten(values, next, count, sign, bar)) {
        size_t end = count - next < 8 ? count : next + 8;
        SIMD_NO_UNROLL
        for (; next < end; next++) {
            if (values[next] * sign <= bar) {
                continue;
            }
            Ranked item = {float_key(values[next]) ^ flip, next};
            if (k <= FEW_KEPT) {
                insert_ranked(best, held, item);
                held += held < k;
                bar = held == k ? values[best[k - 1].index] * sign : NAN;
                continue;
            }
            if (held == capacity) {
                ranked_sort(best, spare, held);
                held = k;
                bar = values[best[k - 1].index] * sign;
            }
            best[held++] = item;
        }
    }
    ranked_sort(best, spare, held);
}

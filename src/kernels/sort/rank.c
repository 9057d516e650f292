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

// A radix sort: each pass counts one byte of the keys, and then moves the items by it.
enum { SURVEY, COUNT, MOVE, COPY_BACK, SORTED };

SIMD_NOINLINE void ranked_sort_start(RankedSort *sort, Ranked *items, Ranked *spare, size_t count) {
    enum { FEW = 64 };
    sort->items = items;
    sort->spare = spare;
    sort->count = count;
    sort->stage = count <= FEW ? SORTED : SURVEY;
    sort->next = 0;
    sort->is_in_spare = false;
    sort->differing = 0;
    for (size_t i = 1; count <= FEW && i < count; i++) {
        insert_ranked(items, i, items[i]);
    }
}

SIMD_INLINE void visit_items(RankedSort *sort, size_t begin, size_t end) {
    const Ranked *from = sort->is_in_spare ? sort->spare : sort->items;
    Ranked *to = sort->is_in_spare ? sort->items : sort->spare;
    uint64_t differing = sort->differing;
    int shift = differing ? __builtin_ctzll(differing) : 0;
    if (sort->stage == SURVEY) {
        // Keys from narrow types differ in only a few bits, and the others need no pass.
        SIMD_NO_UNROLL
        for (size_t i = begin; i < end; i++) {
            differing |= from[i].key ^ from[0].key;
        }
        sort->differing = differing;
    } else if (sort->stage == COUNT) {
        SIMD_NO_UNROLL
        for (size_t i = begin; i < end; i++) {
            sort->places[(from[i].key >> shift) & 0xFF]++;
        }
    } else if (sort->stage == MOVE) {
        SIMD_NO_UNROLL
        for (size_t i = begin; i < end; i++) {
            to[sort->places[(from[i].key >> shift) & 0xFF]++] = from[i];
        }
    } else {
        memcpy(to + begin, from + begin, (end - begin) * sizeof *to);
    }
}

SIMD_INLINE int next_stage(RankedSort *sort) {
    if (sort->stage == COUNT) {
        uint32_t start = 0;
        SIMD_NO_UNROLL
        for (size_t byte = 0; byte < 256; byte++) {
            uint32_t size = sort->places[byte];
            sort->places[byte] = start;
            start += size;
        }
        return MOVE;
    }
    if (sort->stage == MOVE) {
        sort->differing &= ~((uint64_t)0xFF << __builtin_ctzll(sort->differing));
    }
    sort->is_in_spare ^= sort->stage != SURVEY;
    if (sort->differing != 0) {
        memset(sort->places, 0, sizeof sort->places);
        return COUNT;
    }
    return sort->is_in_spare ? COPY_BACK : SORTED;
}

// Gives the visits that are left over.
SIMD_NOINLINE static size_t spend_on_sort(RankedSort *sort, size_t visits) {
    while (sort->stage != SORTED && visits > 0) {
        size_t left = sort->count - sort->next;
        size_t count = left < visits ? left : visits;
        visit_items(sort, sort->next, sort->next + count);
        visits -= count;
        sort->next += count;
        if (sort->next == sort->count) {
            sort->next = 0;
            sort->stage = next_stage(sort);
        }
    }
    return visits;
}

bool ranked_sort_resume(RankedSort *sort, size_t visits) {
    spend_on_sort(sort, visits);
    return sort->stage == SORTED;
}

void ranked_sort(Ranked *items, Ranked *spare, size_t count) {
    RankedSort sort;
    ranked_sort_start(&sort, items, spare, count);
    spend_on_sort(&sort, SIZE_MAX);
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
SIMD_INLINE void collect(TopSearch *search, size_t stop, size_t capacity) {
    enum { FEW_KEPT = 16 };
    const float *values = search->values;
    Ranked *best = search->sort.items;
    size_t k = search->k;
    float sign = search->takes_largest ? 1.0F : -1.0F;
    uint64_t flip = search->takes_largest ? UINT64_MAX : 0;
    float bar = search->bar;
    size_t held = search->held;
    size_t next = search->next;
    while (next < stop && held < capacity) {
        next = skip_beaten(values, next, stop, sign, bar);
        size_t end = stop - next < 8 ? stop : next + 8;
        SIMD_NO_UNROLL
        for (; next < end && held < capacity; next++) {
            if (values[next] * sign <= bar) {
                continue;
            }
            Ranked item = {float_key(values[next]) ^ flip, next};
            if (k <= FEW_KEPT) {
                insert_ranked(best, held, item);
                held += held < k;
                bar = held == k ? values[best[k - 1].index] * sign : NAN;
            } else {
                best[held++] = item;
            }
        }
    }
    search->bar = bar;
    search->held = held;
    search->next = next;
}

void f32_top_start(TopSearch *search, Ranked *best, Ranked *spare, const float *values,
                   size_t count, size_t k, bool takes_largest) {
    search->values = values;
    search->count = count;
    search->k = k;
    search->takes_largest = takes_largest;
    search->next = 0;
    search->held = 0;
    search->bar = NAN;
    search->is_sorting = false;
    search->sort.items = best;
    search->sort.spare = spare;
}

bool f32_top_resume(TopSearch *search, size_t visits) {
    RankedSort *sort = &search->sort;
    size_t capacity = top_capacity(search->count, search->k);
    while (visits > 0) {
        if (!search->is_sorting) {
            size_t first = search->next;
            collect(search, search->count - first < visits ? search->count : first + visits,
                    capacity);
            visits -= search->next - first;
            if (search->held < capacity && search->next < search->count) {
                break;
            }
            ranked_sort_start(sort, sort->items, sort->spare, search->held);
            search->is_sorting = true;
        }
        visits = spend_on_sort(sort, visits);
        if (sort->stage != SORTED) {
            break;
        }
        if (search->next == search->count) {
            return true;
        }
        float last = search->values[sort->items[search->k - 1].index];
        search->bar = search->takes_largest ? last : -last;
        search->held = search->k;
        search->is_sorting = false;
    }
    return false;
}

#include "threads/affinity.h"

#include <stdlib.h>

enum { DEFAULT_THREAD_LIMIT = 8 };

// Negative if `a` is the faster.
static int compare_speed(const Core *a, const Core *b) {
    return a->top_khz != b->top_khz ? b->top_khz - a->top_khz : b->capacity - a->capacity;
}

static int compare_cores(const void *a, const void *b) {
    int order = compare_speed(a, b);
    return order ? order : ((const Core *)a)->id - ((const Core *)b)->id;
}

int rank_cores(Topology *topology) {
    qsort(topology->cores, (size_t)topology->count, sizeof(Core), compare_cores);
    int higher = 0;
    while (higher < topology->count &&
           compare_speed(&topology->cores[0], &topology->cores[higher]) == 0) {
        higher++;
    }
    return higher;
}

static bool has_core(const Topology *topology, int id) {
    for (int i = 0; i < topology->count; i++) {
        if (topology->cores[i].id == id) {
            return true;
        }
    }
    return false;
}

// Copies the list without its repeats.
static Status listed_cores(const Topology *topology, const weft_threads *request, int *ids,
                           int *count) {
    REQUIRE(request->core_count > 0 && request->cores, "the list of cores is empty");
    *count = 0;
    for (size_t i = 0; i < request->core_count; i++) {
        int id = request->cores[i];
        REQUIRE(has_core(topology, id), "core %d is not one that this process may use", id);
        int seen = 0;
        while (seen < *count && ids[seen] != id) {
            seen++;
        }
        ids[seen] = id;
        *count += seen == *count;
    }
    return OK;
}

static int hinted_count(weft_affinity affinity, int cores) {
    switch (affinity) {
    case WEFT_AFFINITY_DEFAULT:
        return MIN((cores + 1) / 2, DEFAULT_THREAD_LIMIT);
    case WEFT_AFFINITY_HIGHER:
        return (cores + 1) / 2;
    case WEFT_AFFINITY_MIDDLE:
        return MAX(cores / 4, 1);
    default:
        return cores;
    }
}

Status place_threads(Topology *topology, const weft_threads *request, Placement *placement) {
    weft_affinity affinity = request->affinity;
    REQUIRE((unsigned)affinity <= WEFT_AFFINITY_CORES, "%d is not an affinity mode", (int)affinity);
    REQUIRE(request->count >= 0, "the thread count must not be negative, but is %d",
            request->count);

    // The cores in the order that threads take them.
    int order[MAX_CORES] = {0};
    int count = topology->count;
    int higher = rank_cores(topology);
    int start = affinity == WEFT_AFFINITY_MIDDLE ? higher : 0;
    for (int i = 0; i < count; i++) {
        order[i] = topology->cores[(start + i) % count].id;
    }
    if (affinity == WEFT_AFFINITY_CORES) {
        TRY(listed_cores(topology, request, order, &count));
    }
    REQUIRE(count > 0, "the host reports no cores");

    int threads = request->count ? request->count : hinted_count(affinity, count);
    *placement = (Placement){.thread_count = MIN(threads, MAX_THREADS), .first_core = order[0]};
    for (int i = 0; i < placement->thread_count; i++) {
        placement->cores[i] = affinity == WEFT_AFFINITY_NONE ? FLOATING : order[i % count];
    }
    return OK;
}

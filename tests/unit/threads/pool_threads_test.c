// The worker pool, and where its threads go.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for the affinity calls.
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "support/model.h"
#include "threads/platform.h"
#include "threads/pool.h"

#define CORES(...)                                \
    &(Topology) {                                 \
        (int)COUNT_OF(((Core[]){__VA_ARGS__})), { \
            __VA_ARGS__                           \
        }                                         \
    }

static void check_map(Topology *topology, weft_threads request, const char *expected) {
    Placement placement;
    CHECK_OK(place_threads(topology, &request, &placement));
    const char *map = "";
    for (int i = 0; i < placement.thread_count; i++) {
        map = formatted(placement.cores[i] == FLOATING ? "%s*" : "%s%d", map, placement.cores[i]);
    }
    CHECK_THAT(strcmp(map, expected) == 0, "the map is %s, not %s", map, expected);
}

static weft_threads mode(weft_affinity affinity, int count) {
    return (weft_threads){.count = count, .affinity = affinity};
}

static void test_topologies_give_their_maps(void) {
    Topology *uniform = CORES({0, 3000, 1}, {1, 3000, 1}, {2, 3000, 1}, {3, 3000, 1});
    check_map(uniform, mode(WEFT_AFFINITY_HIGHER, 0), "01");
    check_map(uniform, mode(WEFT_AFFINITY_MIDDLE, 6), "012301");
    check_map(uniform, mode(WEFT_AFFINITY_NONE, 0), "****");

    // These differ in microarchitecture alone.
    Topology *big_little = CORES({0, 2000, 1}, {1, 2000, 1}, {2, 2000, 3}, {3, 2000, 3});
    check_map(big_little, mode(WEFT_AFFINITY_HIGHER, 0), "23");
    check_map(big_little, mode(WEFT_AFFINITY_MIDDLE, 3), "012");

    Topology *tiers = CORES({0, 1800, 1}, {1, 1800, 1}, {2, 1800, 1}, {3, 1800, 1}, {4, 2400, 2},
                            {5, 2400, 2}, {6, 2400, 2}, {7, 3000, 2});
    check_map(tiers, mode(WEFT_AFFINITY_DEFAULT, 0), "7456");
    check_map(tiers, mode(WEFT_AFFINITY_MIDDLE, 0), "45");

    Topology *restricted = CORES({1, 1800, 1}, {6, 2400, 2});
    check_map(restricted, mode(WEFT_AFFINITY_HIGHER, 3), "616");
    check_map(tiers, (weft_threads){0, WEFT_AFFINITY_CORES, (int[]){5, 2, 5}, 3}, "52");
    check_map(tiers, (weft_threads){5, WEFT_AFFINITY_CORES, (int[]){5, 2}, 2}, "52525");

    Placement placement;
    CHECK_EQUAL(place_threads(restricted, &(weft_threads){0, WEFT_AFFINITY_CORES, (int[]){0}, 1},
                              &placement),
                WEFT_INVALID);
    CHECK_CONTAINS(weft_error(), "core 0 is not one that this process may use");
    CHECK_EQUAL(weft_set_threads(&(weft_threads){.affinity = WEFT_AFFINITY_CORES}), WEFT_INVALID);
    CHECK_CONTAINS(weft_error(), "the list of cores is empty");
}

static void test_hosts_give_their_counts(void) {
    // The cores; then the threads for the default, none, higher and middle.
    const int hosts[][5] = {
        {1, 1, 1, 1, 1}, {2, 1, 2, 1, 1}, {8, 4, 8, 4, 2}, {16, 8, 16, 8, 4}, {32, 8, 32, 16, 8}};
    for (size_t host = 0; host < COUNT_OF(hosts); host++) {
        for (int affinity = 0; affinity < WEFT_AFFINITY_CORES; affinity++) {
            Placement placement;
            CHECK_OK(place_threads(&(Topology){.count = hosts[host][0]},
                                   &(weft_threads){.affinity = (weft_affinity)affinity},
                                   &placement));
            CHECK_EQUAL(placement.thread_count, hosts[host][1 + affinity]);
        }
    }
}

static void count_items(void *counts, size_t begin, size_t end, int worker) {
    CHECK(worker < thread_count());
    for (size_t i = begin; i < end; i++) {
        ((int *)counts)[i]++;
    }
}

static void *run_loops(void *seed) {
    Random random = {*(const uint64_t *)seed};
    for (int round = 0; round < 200; round++) {
        int counts[100] = {0};
        size_t count = (size_t)random_int(&random, 0, 100);
        parallel_ranges(count, 1 << random_int(&random, 0, 20), count_items, counts);
        for (size_t i = 0; i < COUNT_OF(counts); i++) {
            CHECK_EQUAL(counts[i], i < count);
        }
    }
    return NULL;
}

static void test_every_item_runs_once_for_two_callers(void) {
    CHECK_OK(weft_set_threads(&(weft_threads){.count = 3, .affinity = WEFT_AFFINITY_NONE}));
    pthread_t other;
    CHECK_EQUAL(pthread_create(&other, NULL, run_loops, &(uint64_t){1}), 0);
    run_loops(&(uint64_t){2});
    pthread_join(other, NULL);
}

static void test_outputs_are_identical_for_any_count(void) {
    weft_context *context = open_model(
        "input x float32[1,24,30,30]; const w float32[40,24,3,3]; const d float32[40,1,3,3];"
        "const m float32[900,70]; const g float32[70]; const rows int64[2] = 40 900; const first "
        "int64[1] = 0;"
        "c = Conv(x, w) pads=[1,1,1,1]; e = Conv(c, d) group=40 pads=[1,1,1,1]; r = Reshape(e, "
        "rows);"
        "p = MatMul(r, m); n = LayerNormalization(p, g); s = Softmax(r); t = ReduceSum(r, first);"
        "u = ReduceMean(e); output n; output s; output t; output u;",
        NULL);
    weft_value input = value_of("float32[1,24,30,30]");
    const size_t sizes[] = {(size_t)40 * 70, (size_t)40 * 900, 900, 1};
    void *alone[COUNT_OF(sizes)];
    const int counts[] = {1, 2, 3, 8};
    for (size_t round = 0; round < COUNT_OF(counts); round++) {
        CHECK_OK(weft_set_threads(
            &(weft_threads){.count = counts[round], .affinity = WEFT_AFFINITY_NONE}));
        CHECK_OK(weft_run(context, &input));
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            weft_value output;
            size_t bytes = sizes[i] * sizeof(float);
            CHECK_OK(weft_output(context, i, &output));
            alone[i] = round ? alone[i] : memcpy(test_memory(bytes), output.data, bytes);
            CHECK_THAT(memcmp(alone[i], output.data, bytes) == 0, "output %zu on %d threads", i,
                       counts[round]);
        }
    }
    CHECK_OK(weft_start(context, &input));
    CHECK_EQUAL(weft_set_threads(NULL), WEFT_INVALID);
    weft_context_release(context);
}

#ifdef __linux__
typedef struct {
    atomic_int arrived;
    cpu_set_t masks[2];
} Meeting;

// Each of the two tasks waits for the other, so each runs on its own thread.
static void report_mask(void *job, size_t index, int worker) {
    Meeting *meeting = job;
    CHECK(index < 2 && sched_getaffinity(0, sizeof(cpu_set_t), &meeting->masks[worker]) == 0);
    for (meeting->arrived++; meeting->arrived < 2;) {
        sched_yield();
    }
}

static void test_the_kernel_reports_the_pinning(void) {
    Topology topology;
    platform_topology(&topology);
    int cores[] = {topology.cores[topology.count - 1].id, topology.cores[0].id};
    for (int round = 0; round < 2; round++) {
        CHECK_OK(weft_set_threads(&(weft_threads){2, WEFT_AFFINITY_CORES, cores, 2}));
        CHECK_OK(weft_pin_caller());
        CHECK(weft_get_stats().pinned);
        Meeting meeting = {0};
        parallel_for(2, UINT32_MAX, report_mask, &meeting);
        for (int i = 0; i < 2; i++) {
            CHECK(CPU_COUNT(&meeting.masks[i]) == 1 && CPU_ISSET(cores[i], &meeting.masks[i]));
        }
        cores[1] = cores[0];
        cores[0] = topology.cores[0].id;
    }
    CHECK_OK(weft_set_threads(&(weft_threads){.count = 2, .affinity = WEFT_AFFINITY_NONE}));
    Meeting meeting = {0};
    parallel_for(2, UINT32_MAX, report_mask, &meeting);
    CHECK(CPU_COUNT(&meeting.masks[1]) == topology.count && !weft_get_stats().pinned);
    CHECK(weft_top_mhz() == -1 || weft_top_mhz() > 100);
}
#endif

int main(void) {
    test_topologies_give_their_maps();
    test_hosts_give_their_counts();
    test_every_item_runs_once_for_two_callers();
    test_outputs_are_identical_for_any_count();
#ifdef __linux__
    test_the_kernel_reports_the_pinning();
#endif
    CHECK_OK(weft_set_threads(&(weft_threads){.count = 1}));
    return 0;
}

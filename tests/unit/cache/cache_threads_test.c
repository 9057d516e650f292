// The primitive cache, alone and under models; and the graph registry, from several threads.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for setenv.
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "cache/cache.h"
#include "support/model.h"

enum { THREADS = 4, FAILING = -1, NESTING = -2, RACED_KEYS = 200 };

typedef struct {
    int64_t id;
    uint64_t bytes;
} Key;

static atomic_int builds;
static const TableKind kind;

static uint64_t table_size(const void *key) {
    return ((const Key *)key)->bytes;
}

static CacheEntry *acquire(int64_t id, uint64_t bytes) {
    CacheEntry *entry = NULL;
    CHECK_OK(cache_acquire(&kind, &(Key){id, bytes}, sizeof(Key), &entry));
    CHECK_EQUAL(*(const int64_t *)cache_table(entry), id);
    return entry;
}

static void touch(int64_t id) {
    cache_release(acquire(id, sizeof id));
}

static Status fill_table(const void *key, void *table) {
    int64_t id = ((const Key *)key)->id;
    builds++;
    REQUIRE(id != FAILING, "the build failed");
    if (id == NESTING) {
        touch(77);
    }
    *(int64_t *)table = id;
    return OK;
}

static const TableKind kind = {table_size, fill_table};

static bool has(int64_t id) {
    return cache_contains(&kind, &(Key){id, sizeof id}, sizeof(Key));
}

static void restart(int capacity) {
    CHECK_OK(weft_set_cache_capacity(0));
    CHECK_EQUAL(cache_stats().size, 0);
    CHECK_OK(weft_set_cache_capacity(capacity));
    builds = 0;
}

static void test_the_api_overrides_the_environment(void) {
    CHECK_EQUAL(weft_get_stats().cache_capacity, 1024);
    setenv("WEFT_PRIMITIVE_CACHE_CAPACITY", "-3", 1);
    CHECK_EQUAL(cache_read_environment(), WEFT_INVALID);
    setenv("WEFT_PRIMITIVE_CACHE_CAPACITY", "12", 1);
    CHECK_EQUAL(weft_get_stats().cache_capacity, 12);
    CHECK_OK(weft_set_cache_capacity(5));
    CHECK_EQUAL(weft_set_cache_capacity(-1), WEFT_INVALID);
    CHECK_EQUAL(weft_get_stats().cache_capacity, 5);
}

static void test_the_least_recently_used_goes_first(void) {
    restart(3);
    CacheEntry *held = acquire(2, sizeof(int64_t));
    touch(1);
    touch(3);
    touch(1);
    touch(4);
    CHECK(has(1) && !has(2) && has(3) && has(4) && builds == 4);
    CHECK_EQUAL(*(const int64_t *)cache_table(held), 2);
    cache_release(held);
    CHECK_OK(weft_set_cache_capacity(1));
    CHECK(has(4) && cache_stats().size == 1);
}

static void test_bytes_are_limited_too(void) {
    restart(10);
    touch(1);
    cache_release(acquire(2, (uint64_t)CACHE_BYTE_BUDGET + 1));
    CHECK(has(1) && cache_stats().size == 1);
    cache_release(acquire(3, CACHE_BYTE_BUDGET));
    CHECK(!has(1) && cache_stats().bytes == CACHE_BYTE_BUDGET);
}

static void test_builds_may_fail_and_nest(void) {
    restart(10);
    CacheEntry *entry = NULL;
    CHECK_EQUAL(cache_acquire(&kind, &(Key){FAILING, 8}, sizeof(Key), &entry), WEFT_INVALID);
    CHECK(!entry && !has(FAILING));
    touch(NESTING);
    CHECK(has(NESTING) && has(77));
}

static void on_threads(void *(*work)(void *), void *argument) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        CHECK_EQUAL(pthread_create(&threads[i], NULL, work, argument), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
}

static void *touch_all(void *unused) {
    for (int id = 0; id < RACED_KEYS; id++) {
        cache_release(acquire(id, 100000));
    }
    return unused;
}

static void test_racing_callers_build_once(void) {
    restart(1024);
    on_threads(touch_all, NULL);
    CHECK_EQUAL(builds, RACED_KEYS);
    restart(3);
    on_threads(touch_all, NULL);
    CHECK_EQUAL(cache_stats().size, 3);
}

static const char resizer[] = "input x float32[1,1,1,n]; const scales float32[4] = 1 1 1 2;"
                              "y = Resize(x, _, scales) mode=\"linear\"; output y;";

static uint64_t misses_while_alternating(weft_context *context) {
    uint64_t misses = cache_stats().misses;
    CHECK_OK(weft_run(context, values_of(TEXTS("float32[1,1,1,2] = 0 4"))));
    check_output(context, 0, "float32[1,1,1,4] = 0 1 3 4");
    CHECK_OK(weft_run(context, values_of(TEXTS("float32[1,1,1,3] = 0 4 8"))));
    check_output(context, 0, "float32[1,1,1,6] = 0 1 3 5 7 8");
    return cache_stats().misses - misses;
}

static void test_alternating_shapes_stop_rebuilding(void) {
    restart(1024);
    weft_context *context = open_model(resizer, NULL);
    CHECK(misses_while_alternating(context) >= 2);
    CHECK_EQUAL(misses_while_alternating(context), 0);
    restart(0);
    CHECK(misses_while_alternating(context) >= 2);
    CHECK(misses_while_alternating(context) >= 2);
    weft_context_release(context);
}

static void *load_and_run(void *shared_model) {
    for (int round = 0; round < 20; round++) {
        weft_context *context = NULL;
        CHECK_OK(weft_context_create(shared_model, &context));
        misses_while_alternating(context);
        weft_context_release(context);
        check_model("input c bool[]; y = If(c) then_branch={ n = Not(c); output n; }"
                    "else_branch={ output c; }; output y;",
                    TEXTS("bool[] = 1"), TEXTS("bool[] = 0"));
        check_refused("y = If(c) then_branch={ output c; }; output y;", NULL, "nothing defines it");
    }
    return NULL;
}

static void test_threads_share_models_the_cache_and_the_registry(void) {
    restart(1);
    weft_model *model = load_model(resizer, NULL);
    on_threads(load_and_run, model);
    CHECK_EQUAL(weft_get_stats().live_graphs, 1);
    weft_model_release(model);
}

int main(void) {
    test_the_api_overrides_the_environment();
    test_the_least_recently_used_goes_first();
    test_bytes_are_limited_too();
    test_builds_may_fail_and_nest();
    test_racing_callers_build_once();
    test_alternating_shapes_stop_rebuilding();
    test_threads_share_models_the_cache_and_the_registry();
    return 0;
}

#include "threads/pool.h"

#include "base/memory.h"
#include "threads/monitor.h"
#include "threads/platform.h"

enum {
    // Below this cost, a loop is over before a worker's cache has its data.
    SHARED_LOOP_COST = 96 * 1024,
    RANGE_COST = 24 * 1024,
    RANGES_PER_THREAD = 8,
    // A few hundred microseconds: longer than the gaps inside a run, in which a wake-up would cost
    // more than the loop that follows.
    SPINS_IN_A_RUN = 1 << 19,
    SPINS_BETWEEN_RUNS = 1 << 15,
    SPINS_PER_YIELD = 1 << 12,
};

// Each thread starts on its own share of the tasks, and then takes from the others'. So one
// operator after another tends to give a thread the rows that are already in its cache.
typedef struct {
    // The loop's serial in the high half, and how many of the share's tasks are left in the low.
    // The serial keeps a late worker from claiming a task of one loop for another.
    _Alignas(MEMORY_ALIGNMENT) atomic_uint_least64_t ticket;
    size_t end;
} Share;

static struct {
    Share shares[MAX_THREADS];
    // These stay as they are while any claimed task is unfinished.
    Task *task;
    void *job;
    _Alignas(MEMORY_ALIGNMENT) atomic_size_t unfinished;
    _Alignas(MEMORY_ALIGNMENT) atomic_uint serial;
    atomic_int sleepers;
    atomic_int worker_count; // Without the caller.
    atomic_int runs;
    atomic_bool is_busy;
    atomic_bool is_pinned;
    bool has_placement;
    int first_core;
} pool;

// Guards changes to the pool, and the starts of runs.
static Monitor monitor = MONITOR_INITIALIZER;

int thread_count(void) {
    return atomic_load_explicit(&pool.worker_count, memory_order_relaxed) + 1;
}

static void drain(Share *share, unsigned serial, int worker) {
    uint64_t ticket = atomic_load(&share->ticket);
    while (ticket >> 32 == serial && (uint32_t)ticket > 0) {
        if (atomic_compare_exchange_weak(&share->ticket, &ticket, ticket - 1)) {
            pool.task(pool.job, share->end - (uint32_t)ticket, worker);
            atomic_fetch_sub(&pool.unfinished, 1);
            ticket--;
        }
    }
}

static void run_tasks(unsigned serial, int worker) {
    int threads = thread_count();
    for (int i = 0; worker < threads && i < threads; i++) {
        drain(&pool.shares[(worker + i) % threads], serial, worker);
    }
}

static void await_change(unsigned seen) {
    for (int spins = 1; atomic_load_explicit(&pool.serial, memory_order_relaxed) == seen; spins++) {
        if (spins % SPINS_PER_YIELD != 0) {
            continue;
        }
        platform_yield();
        if (spins >= (atomic_load(&pool.runs) ? SPINS_IN_A_RUN : SPINS_BETWEEN_RUNS)) {
            atomic_fetch_add(&pool.sleepers, 1);
            platform_sleep(&pool.serial, seen);
            atomic_fetch_sub(&pool.sleepers, 1);
            spins = 0;
        }
    }
}

void pool_work(int worker) {
    for (unsigned serial = atomic_load(&pool.serial); worker < thread_count();
         serial = atomic_load(&pool.serial)) {
        run_tasks(serial, worker);
        await_change(serial);
    }
}

static void announce(unsigned serial) {
    atomic_store(&pool.serial, serial);
    if (atomic_load(&pool.sleepers) > 0) {
        platform_wake_all(&pool.serial);
    }
}

static void share_loop(size_t count, Task *task, void *job) {
    unsigned serial = atomic_load(&pool.serial) + 1;
    uint64_t threads = (uint64_t)thread_count();
    pool.task = task;
    pool.job = job;
    atomic_store(&pool.unfinished, count);
    for (uint64_t i = 0; i < threads; i++) {
        uint64_t begin = (count * i + threads - 1) / threads;
        uint64_t end = (count * (i + 1) + threads - 1) / threads;
        pool.shares[i].end = (size_t)end;
        atomic_store(&pool.shares[i].ticket, (uint64_t)serial << 32 | (end - begin));
    }
    announce(serial);
    run_tasks(serial, 0);
    // A page's main thread may not block, and the wait is at most one task long.
    for (unsigned spins = 1; atomic_load(&pool.unfinished) > 0; spins++) {
        if (spins % SPINS_PER_YIELD == 0) {
            platform_yield();
        }
    }
}

static bool is_worth_sharing(size_t count, uint64_t cost) {
    return thread_count() > 1 && count > 1 && count <= UINT32_MAX / 2 &&
           size_product(count, cost) >= SHARED_LOOP_COST;
}

void parallel_for(size_t count, uint64_t cost, Task *task, void *job) {
    // The pool serves one loop at a time; a second calling thread does its own work.
    if (is_worth_sharing(count, cost) && !atomic_exchange(&pool.is_busy, true)) {
        share_loop(count, task, job);
        atomic_store(&pool.is_busy, false);
        return;
    }
    for (size_t index = 0; index < count; index++) {
        task(job, index, 0);
    }
}

typedef struct {
    RangeTask *task;
    void *job;
    uint64_t items;
    uint64_t ranges;
} Ranges;

static void run_range(void *job, size_t index, int worker) {
    const Ranges *ranges = job;
    ranges->task(ranges->job, (size_t)(ranges->items * index / ranges->ranges),
                 (size_t)(ranges->items * (index + 1) / ranges->ranges), worker);
}

void parallel_ranges(size_t count, uint64_t cost, RangeTask *task, void *job) {
    if (!is_worth_sharing(count, cost)) {
        if (count > 0) {
            task(job, 0, count, 0);
        }
        return;
    }
    uint64_t threads = (uint64_t)thread_count();
    uint64_t each = MIN(size_product(count, cost) / RANGE_COST / threads + 1, RANGES_PER_THREAD);
    Ranges ranges = {task, job, count, MIN(each * threads, count)};
    parallel_for((size_t)ranges.ranges, SHARED_LOOP_COST, run_range, &ranges);
}

void pool_enter(void) {
    monitor_enter(&monitor);
    atomic_fetch_add(&pool.runs, 1);
    monitor_leave(&monitor);
}

void pool_leave(void) {
    atomic_fetch_sub(&pool.runs, 1);
}

bool pool_is_pinned(void) {
    return atomic_load(&pool.is_pinned);
}

static void stop_workers(void) {
    atomic_store(&pool.worker_count, 0);
    announce(atomic_load(&pool.serial) + 1);
    platform_join_workers();
    atomic_store(&pool.is_pinned, false);
}

static Status replace_workers(const Placement *placement) {
    REQUIRE(atomic_load(&pool.runs) == 0, "threads cannot change during a load or a run");
    stop_workers();
    atomic_store(&pool.worker_count, placement->thread_count - 1);
    bool are_pinned = false;
    Status status = platform_start_workers(placement, &are_pinned);
    if (status != OK) {
        stop_workers();
        return status;
    }
    atomic_store(&pool.is_pinned, are_pinned);
    pool.has_placement = true;
    pool.first_core = placement->first_core;
    return OK;
}

weft_status weft_set_threads(const weft_threads *threads) {
    Topology topology;
    Placement placement;
    platform_topology(&topology);
    TRY(place_threads(&topology, threads ? threads : &(weft_threads){0}, &placement));
    placement.thread_count = MIN(placement.thread_count, platform_thread_limit());
    monitor_enter(&monitor);
    Status status = replace_workers(&placement);
    monitor_leave(&monitor);
    return status;
}

weft_status weft_pin_caller(void) {
    monitor_enter(&monitor);
    Status status = pool.has_placement ? platform_pin_caller(pool.first_core)
                                       : invalid("call weft_set_threads before weft_pin_caller");
    monitor_leave(&monitor);
    return status;
}

int weft_top_mhz(void) {
    Topology topology;
    platform_topology(&topology);
    rank_cores(&topology);
    return topology.cores[0].top_khz > 0 ? topology.cores[0].top_khz / 1000 : -1;
}

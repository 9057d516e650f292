// The pool's host in WebAssembly. JavaScript starts the workers, each of which calls pool_work.
// Without shared memory, and under WASI, there are none.
#include "threads/platform_web.h"

#include "threads/monitor.h"
#include "threads/platform.h"

#ifdef __wasm__
void monitor_enter(Monitor *monitor) {
    (void)monitor;
}

void monitor_leave(Monitor *monitor) {
    (void)monitor;
}

void monitor_wait(Monitor *monitor) {
    (void)monitor;
}

void monitor_wake_all(Monitor *monitor) {
    (void)monitor;
}

int platform_thread_limit(void) {
    return WEFT_THREADS ? MAX_THREADS : 1;
}

// WebAssembly cannot see the cores, so any core in a list is allowed.
void platform_topology(Topology *topology) {
    topology->count = MAX_CORES;
    for (int id = 0; id < topology->count; id++) {
        topology->cores[id] = (Core){.id = id};
    }
}

Status platform_start_workers(const Placement *placement, bool *are_pinned) {
    (void)placement;
    *are_pinned = false;
    return OK;
}

void platform_join_workers(void) {
}

Status platform_pin_caller(int core) {
    (void)core;
    return OK;
}

void platform_sleep(atomic_uint *word, unsigned value) {
#if WEFT_THREADS
    __builtin_wasm_memory_atomic_wait32((int *)word, (int)value, -1);
#else
    (void)word;
    (void)value;
#endif
}

void platform_wake_all(atomic_uint *word) {
#if WEFT_THREADS
    __builtin_wasm_memory_atomic_notify((int *)word, MAX_THREADS);
#else
    (void)word;
#endif
}

static atomic_bool is_worker_lost;

void platform_report_lost_worker(void) {
    atomic_store(&is_worker_lost, true);
}

// WebAssembly has no way to give up a core.
void platform_yield(void) {
    if (atomic_load_explicit(&is_worker_lost, memory_order_relaxed)) {
        __builtin_trap();
    }
}
#endif

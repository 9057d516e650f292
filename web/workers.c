// The C side of engine/pool.ts and engine/pool-worker.ts.
#include "workers.h"

#include <emscripten/em_macros.h>

#include "base/memory.h"
#include "threads/platform.h"
#include "threads/platform_web.h"

enum { WORKER_STACK_BYTES = 256 * 1024 };

// Workers start before the pool hears of them, and wait here until it has.
static atomic_uint is_pool_open;

EMSCRIPTEN_KEEPALIVE int web_thread_count(const weft_threads *request, int core_count) {
    Topology topology;
    Placement placement;
    platform_topology(&topology);
    // A list only counts its cores, which need not exist.
    if (request->affinity != WEFT_AFFINITY_CORES) {
        topology.count = MIN(core_count, topology.count);
    }
    return place_threads(&topology, request, &placement) == OK ? placement.thread_count : 0;
}

EMSCRIPTEN_KEEPALIVE char *web_worker_stack(void) {
    char *stack = mem_alloc(WORKER_STACK_BYTES, 1);
    return stack ? stack + WORKER_STACK_BYTES : NULL;
}

EMSCRIPTEN_KEEPALIVE Status web_start_threads(int count) {
    TRY(weft_set_threads(&(weft_threads){.count = count}));
    atomic_store(&is_pool_open, 1);
    platform_wake_all(&is_pool_open);
    return OK;
}

EMSCRIPTEN_KEEPALIVE void web_worker_main(int worker) {
    while (!atomic_load(&is_pool_open)) {
        platform_sleep(&is_pool_open, 0);
    }
    pool_work(worker);
}

EMSCRIPTEN_KEEPALIVE void web_worker_lost(void) {
    platform_report_lost_worker();
}

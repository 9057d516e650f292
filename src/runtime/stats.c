#include "base/memory.h"
#include "cache/cache.h"
#include "graph/registry.h"
#include "kernels/config/kernel_config.h"
#include "kernels/simd/relaxed_dot.h"
#include "runtime/tuning.h"
#include "threads/pool.h"

weft_stats weft_get_stats(void) {
    // A value in the environment that is not valid is reported when a model is loaded.
    (void)cache_read_environment();
    (void)tuning_read_environment();
    CacheStats cache = cache_stats();
    return (weft_stats){
        .heap_bytes = mem_heap_bytes(),
        .live_graphs = registry_count(),
        .workers = thread_count(),
        .pinned = pool_is_pinned(),
        .cache_size = cache.size,
        .cache_capacity = cache.capacity,
        .cache_hits = cache.hits,
        .cache_misses = cache.misses,
        .relaxed_dot = relaxed_dot_name(relaxed_dot_probe()),
        .kernels = kernel_config()->name,
    };
}

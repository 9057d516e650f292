// What runs on the threads of the pool. Operators start tasks through ops/core/work.h.
//
// A task may only compute: it must not allocate, fail or start other tasks. To keep results
// bit-identical for any number of threads, never let the split decide the order of a sum.
#pragma once

#include <stddef.h>

// Threads that compute, the caller included. It cannot change during a run, and `reshape` runs
// again when it has, so scratch may be sized by it.
int thread_count(void);

// `worker` is below thread_count(), and no two tasks of one loop have the same one at once.
typedef void Task(void *job, size_t index, int worker);
typedef void RangeTask(void *job, size_t begin, size_t end, int worker);

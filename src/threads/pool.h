// The worker pool that every model shares.
//
// The caller works too, and tasks are claimed one at a time, so a slow core or a late worker just
// takes fewer.
#pragma once

#include "base/status.h"
#include "threads/task.h"

// Runs tasks 0 to count - 1. `cost` is about how many multiply-adds or bytes each one takes; a loop
// that is too cheap to share runs on the caller.
void parallel_for(size_t count, uint64_t cost, Task *task, void *job);

// The same for many small items, which it groups into ranges. `cost` is that of one item.
void parallel_ranges(size_t count, uint64_t cost, RangeTask *task, void *job);

// A load or a run brackets its loops with these, which keeps weft_set_threads from changing the
// pool.
void pool_enter(void);
void pool_leave(void);

// Whether the workers are pinned to cores.
bool pool_is_pinned(void);

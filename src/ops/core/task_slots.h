// Working memory for the tasks of one loop, where each needs much of it.
//
// There is a slot for each thread, or for each task if there are fewer of those. So one long row
// takes no more memory on many threads than on one.
#pragma once

#include "base/status.h"
#include "threads/task.h"

static inline size_t task_slot_count(size_t tasks) {
    return MIN(tasks, (size_t)thread_count());
}

// The slot of task `index`, of `tasks` in all, when it runs on `worker`.
static inline size_t task_slot(size_t tasks, size_t index, int worker) {
    return tasks == task_slot_count(tasks) ? index : (size_t)worker;
}

// What the pool needs from its host. platform_posix.c and platform_web.c each give all of it; the
// latter also serves WASI, where there are no workers.
#pragma once

#include <stdatomic.h>

#include "threads/affinity.h"

// The most threads that this build can compute on.
int platform_thread_limit(void);
// The cores that the process may use. A host that cannot tell which they are numbers them from 0.
void platform_topology(Topology *topology);

// Has workers 1 to `placement->thread_count - 1` call pool_work, now or later, and pins them if it
// can. After a failure, those that did start are still to be joined.
Status platform_start_workers(const Placement *placement, bool *are_pinned);
// Waits for the workers, which have been told to leave, if the host lets a caller wait.
void platform_join_workers(void);
Status platform_pin_caller(int core);

// Sleeps while `*word` is `value`, or less long. Only workers call it.
void platform_sleep(atomic_uint *word, unsigned value);
void platform_wake_all(atomic_uint *word);
// Called now and then by a thread that spins, in case the one it waits for needs its core.
void platform_yield(void);

// The pool's side: works until the pool no longer has a worker of this number.
void pool_work(int worker);

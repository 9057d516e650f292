// What a host calls to give the pool its workers.
#pragma once

#include "base/status.h"

// How many threads a request means on a host with this many cores. Gives 0 if it is not valid.
int web_thread_count(const weft_threads *request, int core_count);

// The top of a new stack, which lasts as long as the memory. Gives NULL if there is no room.
char *web_worker_stack(void);

// Lets workers 1 to `count - 1` into the pool, whether they have started yet or not.
Status web_start_threads(int count);

// Node's workers are the library's. Nothing waits for them: the pool waits only for tasks, so each
// joins in once it runs.
#include "../start_threads.h"

#include "../../web/workers.h"
#include "base/memory.h"
#include "imports.h"

Status start_threads(const weft_threads *request) {
    int count = web_thread_count(request, host_core_count());
    if (count == 0) {
        return WEFT_INVALID;
    }
    for (int number = 1; number < count; number++) {
        char *stack_top = web_worker_stack();
        TRY_ALLOC(stack_top);
        host_start_worker(number, stack_top);
    }
    return web_start_threads(count);
}

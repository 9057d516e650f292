#include "ops/core/work.h"

#include <assert.h>
#include <string.h>

#include "base/limits.h"
#include "kernels/elementwise/cast_loops.h"
#include "threads/pool.h"

enum {
    LONG_TASK_COST = 1 << 28,
    // A byte from memory takes about as long as this many multiply-adds.
    BYTE_COST = 2,
    CAST_COST = 8,
    // What entering a turn and its work costs, so that a long row of idle ones pauses as well.
    TURN_COST = 1024,
};

size_t work_items_per_task(uint64_t cost) {
    return (size_t)MAX(LONG_TASK_COST / MAX(cost, 1), 1);
}

Status check_task_cost(uint64_t cost) {
    return cost <= MAX_TASK_COST
               ? OK
               : unsupported("a part of its work that cannot pause is past the limit of 2^%d steps",
                             MAX_TASK_COST_BITS);
}

// Counts one call of this file. Gives its place, or NULL if it was done before a pause.
static WorkPlace *arrive(Pace *pace, size_t count, AnyTask *task) {
    WorkPlace *place = &pace->places[pace->depth];
    if (!pace->is_paused) {
        place->item = 0;
        place->task = task;
        place->count = count;
        return place;
    }
    if (pace->calls_passed++ < place->call) {
        return NULL;
    }
    assert(place->task == task && place->count == count);
    pace->calls_passed = 0;
    pace->is_paused = pace->depth < pace->paused_depth;
    return place;
}

typedef enum { TASKS, RANGES, IN_ORDER } LoopKind;

// The part of a loop from item `first` on.
typedef struct {
    AnyTask *task;
    void *job;
    size_t first;
} Stretch;

static void run_task(void *job, size_t index, int worker) {
    const Stretch *stretch = job;
    ((Task *)stretch->task)(stretch->job, stretch->first + index, worker);
}

static void run_range(void *job, size_t begin, size_t end, int worker) {
    const Stretch *stretch = job;
    ((RangeTask *)stretch->task)(stretch->job, stretch->first + begin, stretch->first + end,
                                 worker);
}

static Status run_loop(const Call *call, size_t count, uint64_t cost, AnyTask *task, void *job,
                       LoopKind kind) {
    Pace *pace = &call->workspace->pace;
    WorkPlace *place = arrive(pace, count, task);
    if (!place) {
        return OK;
    }
    while (place->item < count) {
        TRY(check_task_cost(cost));
        Stretch stretch = {task, job, place->item};
        size_t items =
            pace_take(pace, count - place->item, cost, kind == IN_ORDER ? 1 : thread_count());
        if (items == 0) {
            return WEFT_PENDING;
        }
        place->item += items;
        if (kind == TASKS) {
            parallel_for(items, cost, run_task, &stretch);
        } else if (kind == RANGES) {
            parallel_ranges(items, cost, run_range, &stretch);
        } else if (task) {
            TRY(((OrderedRange *)task)(call, job, stretch.first, place->item));
            assert(place->task == task);
        }
    }
    place->call++;
    return OK;
}

Status work_tasks(const Call *call, size_t count, uint64_t cost, Task *task, void *job) {
    return run_loop(call, count, cost, (AnyTask *)task, job, TASKS);
}

Status work_ranges(const Call *call, size_t count, uint64_t cost, RangeTask *task, void *job) {
    return run_loop(call, count, cost, (AnyTask *)task, job, RANGES);
}

Status work_in_order(const Call *call, size_t count, uint64_t cost, OrderedRange *range,
                     void *job) {
    return run_loop(call, count, cost, (AnyTask *)range, job, IN_ORDER);
}

Status work_charge(const Call *call, uint64_t cost) {
    return work_in_order(call, 1, cost, NULL, NULL);
}

Status work_turns(const Call *call, size_t count, Turn *turn, void *job) {
    Pace *pace = &call->workspace->pace;
    WorkPlace *place = arrive(pace, count, (AnyTask *)turn);
    if (!place) {
        return OK;
    }
    assert(pace->depth + 1 < MAX_WORK_DEPTH);
    for (; place->item < count; place->item++) {
        // A turn that paused inside has been paid for, and has its place.
        if (!pace->is_paused) {
            if (pace_take(pace, 1, TURN_COST, 1) == 0) {
                return WEFT_PENDING;
            }
            place[1].call = 0;
        }
        pace->depth++;
        TRY(turn(call, job, place->item));
        pace->depth--;
        assert(!pace->is_paused);
    }
    place->call++;
    return OK;
}

typedef struct {
    DType from;
    const char *input;
    DType to;
    char *output;
} Conversion;

static void cast_range(void *job, size_t begin, size_t end, int worker) {
    (void)worker;
    const Conversion *cast = job;
    cast_elements(cast->from, cast->input + (begin * dtype_size(cast->from)), cast->to,
                  cast->output + (begin * dtype_size(cast->to)), end - begin);
}

Status work_cast(const Call *call, DType from, const void *input, DType to, void *output,
                 size_t count) {
    return work_ranges(call, count, CAST_COST, cast_range, &(Conversion){from, input, to, output});
}

typedef struct {
    char *to;
    const char *from; // NULL to fill.
    int byte;
} Bytes;

static void move_bytes(void *job, size_t begin, size_t end, int worker) {
    (void)worker;
    const Bytes *bytes = job;
    if (bytes->from) {
        memcpy(bytes->to + begin, bytes->from + begin, end - begin);
    } else {
        memset(bytes->to + begin, bytes->byte, end - begin);
    }
}

Status work_copy(const Call *call, void *to, const void *from, size_t bytes) {
    return work_ranges(call, bytes, BYTE_COST, move_bytes, &(Bytes){.to = to, .from = from});
}

Status work_fill(const Call *call, void *to, int byte, size_t bytes) {
    return work_ranges(call, bytes, BYTE_COST, move_bytes, &(Bytes){.to = to, .byte = byte});
}

#include "ops/core/work.h"

#include <assert.h>
#include <string.h>

#include "base/limits.h"
#include "kernels/elementwise/cast_loops.h"
#include "ops/core/task_slots.h"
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

#define FINISHED UINT64_MAX

typedef struct {
    Pace *pace;
    LongTask *task;
    void *job;
    size_t count;
    size_t first;
    uint64_t budget;
} LongLoop;

static void run_whole_tasks(void *job, size_t begin, size_t end, int worker) {
    const LongLoop *loop = job;
    Piece piece = {.task = loop->first + begin, .budget = INT32_MAX};
    piece.slot = task_slot(loop->count, piece.task, worker);
    while (piece.task < loop->first + end) {
        if (loop->task(loop->job, &piece)) {
            piece.task++;
            piece.progress = 0;
        }
    }
}

static void run_piece(void *job, size_t slot, int worker) {
    (void)worker;
    const LongLoop *loop = job;
    uint64_t *progress = &loop->pace->progress[slot];
    Piece piece = {loop->first + slot, slot, loop->budget, loop->pace->is_in_wave ? *progress : 0};
    if (piece.progress != FINISHED) {
        *progress = loop->task(loop->job, &piece) ? FINISHED : piece.progress;
    }
}

Status work_long_tasks(const Call *call, size_t count, uint64_t cost, LongTask *task, void *job) {
    Pace *pace = &call->workspace->pace;
    WorkPlace *place = arrive(pace, count, (AnyTask *)task);
    if (!place) {
        return OK;
    }
    while (place->item < count) {
        LongLoop loop = {pace, task, job, count, place->item, pace_budget(pace, cost)};
        bool is_cut = loop.budget < cost || pace->is_in_wave;
        size_t left = count - place->item;
        size_t items = pace_take(pace, is_cut ? 1 : left, loop.budget, thread_count());
        if (items == 0) {
            return WEFT_PENDING;
        }
        if (is_cut) {
            items = task_slot_count(left);
            parallel_for(items, loop.budget, run_piece, &loop);
            pace->is_in_wave = false;
            for (size_t slot = 0; slot < items; slot++) {
                pace->is_in_wave |= pace->progress[slot] != FINISHED;
            }
        } else {
            parallel_ranges(items, cost, run_whole_tasks, &loop);
        }
        place->item += pace->is_in_wave ? 0 : items;
    }
    place->call++;
    return OK;
}

ItemRange piece_items(Piece *piece, size_t before, size_t count, uint64_t cost) {
    size_t begin = (size_t)MIN(piece->progress - before, count);
    size_t items = count - begin;
    if (items * cost > piece->budget) {
        items = (size_t)(piece->budget / cost) + 1;
    }
    piece->progress += items;
    return (ItemRange){begin, begin + items};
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

static Status work_on_bytes(const Call *call, size_t count, Bytes *bytes) {
    // Shapes and their like are many, and take less time to move than to count.
    enum { FEW_BYTES = 64 };
    if (count > FEW_BYTES) {
        return work_ranges(call, count, BYTE_COST, move_bytes, bytes);
    }
    if (count > 0 && work_is_new(call)) {
        move_bytes(bytes, 0, count, 0);
    }
    return OK;
}

Status work_copy(const Call *call, void *to, const void *from, size_t bytes) {
    return work_on_bytes(call, bytes, &(Bytes){.to = to, .from = from});
}

Status work_fill(const Call *call, void *to, int byte, size_t bytes) {
    return work_on_bytes(call, bytes, &(Bytes){.to = to, .byte = byte});
}

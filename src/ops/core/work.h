// The one way for an operator to share work among threads, or to do much of it. It can always
// pause.
//
// When the run's time is up, these functions give WEFT_PENDING, and `run` hands that on like any
// failure. Later `run` is called again with the same memory, and catches up: work that is done
// returns at once, and the work that paused goes on from where it stopped. So `run` reads as if it
// never paused:
//
//     if (work_is_new(call)) {
//         plan->found = 0;                                 // Once, before.
//     }
//     TRY(work_in_order(call, count, cost, search, &job));
//     return output_found(call, plan->found);              // Once, after the last work.
//
// Catching up repeats the code between the calls. That code must lead to the same calls each time,
// and whatever it writes outside its own locals, or takes long over, belongs under work_is_new.
// Locals do not survive a pause, so what work leaves for later goes in the plan, the scratch or a
// temporary.
//
// A cost is about how many multiply-adds one item is worth, at eight to a processor cycle. Costs
// decide when to look at the clock and what folding may compute, so none may be far too low.
#pragma once

#include "ops/core/call.h"
#include "threads/task.h"

// ---- On all threads ----

// Runs tasks 0 to count - 1. A pause comes between two tasks, so each must be short.
Status work_tasks(const Call *call, size_t count, uint64_t cost, Task *task, void *job);
// The same for many small items, which it groups into ranges.
Status work_ranges(const Call *call, size_t count, uint64_t cost, RangeTask *task, void *job);

// One of the pieces in which a long task is done.
typedef struct {
    size_t task;
    size_t slot;       // As in task_slots.h. The task keeps it from one piece to the next.
    uint64_t budget;   // About what each part of this piece may cost.
    uint64_t progress; // The task's own. It starts at 0, and is kept from one piece to the next.
} Piece;

// Gets at least a little further, and tells whether the task is finished.
typedef bool LongTask(void *job, Piece *piece);
// For tasks of which even one may be too long to wait for. The cost is that of a whole task.
Status work_long_tasks(const Call *call, size_t count, uint64_t cost, LongTask *task, void *job);

typedef struct {
    size_t begin;
    size_t end;
} ItemRange;

// For a task that goes through loops in turn: the items of one that are due in this piece. Earlier
// loops had `before` items, which are done. The task must stop if the range ends before `count`.
ItemRange piece_items(Piece *piece, size_t before, size_t count, uint64_t cost);

// memcpy, memset and cast_elements.
Status work_copy(const Call *call, void *to, const void *from, size_t bytes);
Status work_fill(const Call *call, void *to, int byte, size_t bytes);
Status work_cast(const Call *call, DType from, const void *input, DType to, void *output,
                 size_t count);

// ---- On the caller's thread, where work may allocate and fail ----

// Does items 0 to count - 1 in order, a range at a time. A range starts no work of its own.
typedef Status OrderedRange(const Call *call, void *job, size_t begin, size_t end);
Status work_in_order(const Call *call, size_t count, uint64_t cost, OrderedRange *range, void *job);

// Runs turns 0 to count - 1 in order. A turn starts work of its own, under the rules for `run`.
// Catching up enters only the turn that paused.
typedef Status Turn(const Call *call, void *job, size_t index);
Status work_turns(const Call *call, size_t count, Turn *turn, void *job);

// Pays for one piece that the caller does next, under work_is_new or after its last work.
Status work_charge(const Call *call, uint64_t cost);

// False while `run` catches up. What is done under it must not start work or ask for a temporary.
static inline bool work_is_new(const Call *call) {
    return !call->workspace->pace.is_paused;
}

// ---- Costs ----

// The most items of this cost that a task should hold, so that a pause is never far off.
size_t work_items_per_task(uint64_t cost);
// Refuses an item that would cost more than MAX_TASK_COST, as the functions above do.
Status check_task_cost(uint64_t cost);

// Lets an operator pause, if its work can grow much faster than its tensors, as a product's does.
//
// It does that work through paced_for, paced_ranges and paced_turn. When the run's time is up they
// do nothing, and `run` returns early. Later `run` is called again with the same memory, and they
// skip what is done. So whatever else `run` does must be safe to repeat, and to do before the
// results are whole: converting an input is, but adding to the output needs a turn.
//
// Costs are as for parallel_for. They should not be far too low, as they also bound folding.
#pragma once

#include "threads/pool.h"

typedef enum { PACE_GOING, PACE_PAUSED, PACE_REFUSED } PaceState;

// Tasks and turns are numbered together, in the order in which a `run` asks for them.
typedef struct {
    uint64_t done;
    uint64_t passed; // In this call of `run`.
    uint64_t spent;
    uint64_t next_look; // What will have been spent when it is time to read the clock.
    double resumed_at;  // Until the first new task.
    double paused_at;
    double overhead; // Milliseconds that one more pause would waste.
    PaceState state;
} PaceProgress;

// All zeros is work that never pauses.
typedef struct {
    double deadline;    // By clock_milliseconds, or 0.
    uint64_t allowance; // For folding, if not 0: a loop that would cost more in all is not begun.
    bool pauses_always; // For tests.
    PaceProgress progress;
} Pace;

// ---- For `run` ----

// The most items of this cost that a task should hold, so that a pause is never far off.
size_t paced_task_items(uint64_t cost);

void paced_for(Pace *pace, size_t count, uint64_t cost, Task *task, void *job);
void paced_ranges(Pace *pace, size_t count, uint64_t cost, RangeTask *task, void *job);

// Whether to do the next piece of work on this thread. Over all calls of `run`, it is true once.
bool paced_turn(Pace *pace, uint64_t cost);

// Whether all the work that has been asked for so far is done.
static inline bool pace_is_going(const Pace *pace) {
    return pace->progress.state == PACE_GOING;
}

// Refuses work that cannot pause, if it is past MAX_TASK_COST. The others check for themselves.
Status check_task_cost(uint64_t cost);

// ---- For whatever calls `run` ----

static inline bool pace_is_paused(const Pace *pace) {
    return pace->progress.state == PACE_PAUSED;
}

bool pace_is_overdue(const Pace *pace);

// These bracket `run`, and the second takes its status. It gives WEFT_PENDING after a pause.
void pace_begin(Pace *pace);
Status pace_end(Pace *pace, Status status);

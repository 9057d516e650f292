#include "ops/core/pace.h"

#include "base/clock.h"
#include "base/limits.h"
#include "base/memory.h"

enum {
    // What each thread does between two looks at the clock: a few milliseconds of a product.
    STRETCH_COST = 1 << 26,
    LONG_TASK_COST = 1 << 28,
    // So that a long row of cheap turns comes to a look as well.
    LEAST_COST = 16,
    // An operator that is slow to get back to its place goes on for this much longer than that.
    WORK_PER_OVERHEAD = 8,
};

size_t paced_task_items(uint64_t cost) {
    return (size_t)MAX(LONG_TASK_COST / MAX(cost, 1), 1);
}

Status check_task_cost(uint64_t cost) {
    return cost <= MAX_TASK_COST
               ? OK
               : unsupported("a part of its work that cannot pause is past the limit of 2^%d steps",
                             MAX_TASK_COST_BITS);
}

bool pace_is_overdue(const Pace *pace) {
    return pace->deadline != 0 && clock_milliseconds() >= pace->deadline;
}

static uint64_t stretch_cost(const Pace *pace) {
    return pace->pauses_always ? 0 : (uint64_t)STRETCH_COST * (uint64_t)thread_count();
}

void pace_begin(Pace *pace) {
    PaceProgress *progress = &pace->progress;
    if (pace_is_paused(pace)) {
        progress->state = PACE_GOING;
        progress->passed = 0;
        progress->next_look = progress->spent + stretch_cost(pace);
        progress->resumed_at = clock_milliseconds();
    } else {
        *progress = (PaceProgress){.next_look = stretch_cost(pace)};
    }
}

Status pace_end(Pace *pace, Status status) {
    PaceProgress *progress = &pace->progress;
    if (status != OK || progress->state != PACE_PAUSED) {
        bool is_refused = progress->state == PACE_REFUSED;
        progress->state = PACE_GOING;
        return is_refused ? check_task_cost(UINT64_MAX) : status;
    }
    // Folding never resumes, and must not need a clock.
    progress->overhead = pace->allowance ? 0 : clock_milliseconds() - progress->paused_at;
    return WEFT_PENDING;
}

static void look_at_clock(Pace *pace) {
    PaceProgress *progress = &pace->progress;
    if (progress->resumed_at != 0) {
        double now = clock_milliseconds();
        double overhead = progress->overhead + (now - progress->resumed_at);
        pace->deadline = MAX(pace->deadline, now + (overhead * WORK_PER_OVERHEAD));
        progress->resumed_at = 0;
    } else if (progress->spent >= progress->next_look) {
        progress->paused_at = clock_milliseconds();
        progress->next_look = progress->spent + stretch_cost(pace);
        if (pace->pauses_always || progress->paused_at >= pace->deadline) {
            progress->state = PACE_PAUSED;
        }
    }
}

// How many of the next `count` tasks are done already.
static size_t pass_done(PaceProgress *progress, size_t count) {
    size_t done = (size_t)MIN(progress->done - progress->passed, count);
    progress->passed += done;
    return done;
}

// How many of `count` new tasks to do now.
static size_t take(Pace *pace, size_t count, uint64_t cost) {
    PaceProgress *progress = &pace->progress;
    if (progress->state != PACE_GOING) {
        return 0;
    }
    cost = MAX(cost, LEAST_COST);
    if (cost > MAX_TASK_COST) {
        progress->state = PACE_REFUSED;
    } else if (pace->allowance && size_product(count, cost) > pace->allowance - progress->spent) {
        progress->state = PACE_PAUSED;
    } else if (pace->deadline != 0) {
        look_at_clock(pace);
        count = (size_t)MIN(count, MAX(stretch_cost(pace) / cost, (uint64_t)thread_count()));
    }
    count = progress->state == PACE_GOING ? count : 0;
    progress->spent += size_product(count, cost);
    progress->done += count;
    progress->passed += count;
    return count;
}

bool paced_turn(Pace *pace, uint64_t cost) {
    return pass_done(&pace->progress, 1) == 0 && take(pace, 1, cost) == 1;
}

// The part of a loop from item `first` on. It has one of the two kinds of task.
typedef struct {
    Task *task;
    RangeTask *range_task;
    void *job;
    size_t first;
} Stretch;

static void run_task(void *job, size_t index, int worker) {
    const Stretch *stretch = job;
    stretch->task(stretch->job, stretch->first + index, worker);
}

static void run_range(void *job, size_t begin, size_t end, int worker) {
    const Stretch *stretch = job;
    stretch->range_task(stretch->job, stretch->first + begin, stretch->first + end, worker);
}

static void run_stretches(Pace *pace, size_t count, uint64_t cost, Stretch *stretch) {
    stretch->first = pass_done(&pace->progress, count);
    while (stretch->first < count && pace_is_going(pace)) {
        size_t taken = take(pace, count - stretch->first, cost);
        if (stretch->task) {
            parallel_for(taken, cost, run_task, stretch);
        } else {
            parallel_ranges(taken, cost, run_range, stretch);
        }
        stretch->first += taken;
    }
}

void paced_for(Pace *pace, size_t count, uint64_t cost, Task *task, void *job) {
    run_stretches(pace, count, cost, &(Stretch){.task = task, .job = job});
}

void paced_ranges(Pace *pace, size_t count, uint64_t cost, RangeTask *task, void *job) {
    run_stretches(pace, count, cost, &(Stretch){.range_task = task, .job = job});
}

#include "runtime/tuning.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "kernels/gemm/f32_gemm.h"

// The first race comes after a few milliseconds of work, and the last after a few seconds.
#define FIRST_RACE_FLOPS 2e8
#define RACE_SPACING 1.5
#define LAST_RACE_FLOPS 1e11

#define RACE_MILLISECONDS 0.5
#define HEAT_MILLISECONDS 0.08
// The wide tile is a third slower where it spills, and a third faster where it is joined.
#define WINNING_RATIO 1.05

enum {
    MOST_HEATS = 3,
    LAP_ROWS = 6,
    LAP_COLUMNS = 16,
    LAP_DEPTH = 256,
    // A clock that has not ticked after a few milliseconds' worth is of no use.
    MOST_LAPS = 4096,
};

// Only the holder of `is_busy` touches the fields after it.
static struct {
    atomic_bool is_settled;
    atomic_bool is_busy;
    double flops;
    double next_race;
    KernelChoice last_winner;
} tuning = {.next_race = FIRST_RACE_FLOPS};

Status tuning_read_environment(void) {
    const char *name = getenv("WEFT_KERNELS");
    if (!name || !*name) {
        return OK;
    }
    set_error("WEFT_KERNELS is '%.40s', but the kernels are", name);
    for (int choice = 0; choice < kernel_choice_count; choice++) {
        const char *known = kernel_config_of((KernelChoice)choice)->name;
        if (strcmp(name, known) == 0) {
            tuning.is_settled = true;
            kernel_config_choose((KernelChoice)choice);
            return OK;
        }
        append_error("%s %s", choice ? "," : "", known);
    }
    return WEFT_INVALID;
}

// Runs from one tick of the clock, `*now`, to one that is at least `milliseconds` later. Gives laps
// a millisecond, or NaN.
static double run_heat(KernelChoice choice, double milliseconds, double *now) {
    static const float zeros[LAP_DEPTH * F32_PANEL_WIDTH];
    float sums[LAP_ROWS * LAP_COLUMNS];
    const KernelConfig *config = kernel_config_of(choice);
    F32Gemm lap = {.rows = config->products[PRODUCT_F32].tile_rows,
                   .columns = LAP_COLUMNS,
                   .depth = LAP_DEPTH,
                   .a = zeros,
                   .a_stride = LAP_DEPTH,
                   .b = {zeros, F32_PANEL_WIDTH, 0},
                   .c = sums,
                   .c_stride = LAP_COLUMNS,
                   .scale = 1};
    double start = *now;
    for (int laps = 4; laps <= MOST_LAPS; laps += 4) {
        for (int i = 0; i < 4; i++) {
            f32_gemm_with(config, &lap);
        }
        *now = clock_milliseconds();
        if (*now > start + milliseconds) {
            return laps / (*now - start);
        }
    }
    return NAN;
}

// The wide tile's speed over the narrow one's, from the best heat of each. NaN without a clock.
static double race(void) {
    double now = clock_milliseconds();
    if (now == 0 || isnan(run_heat(KERNELS_128_BIT, 0, &now))) {
        return NAN;
    }
    double narrow = 0;
    double wide = 0;
    double end = now + RACE_MILLISECONDS;
    for (int heat = 0; heat < MOST_HEATS && now < end; heat++) {
        narrow = fmax(narrow, run_heat(KERNELS_128_BIT, HEAT_MILLISECONDS, &now));
        wide = fmax(wide, run_heat(KERNELS_256_BIT, HEAT_MILLISECONDS, &now));
    }
    return wide / narrow;
}

static void run_race_if_due(void) {
    if (tuning.flops < tuning.next_race) {
        return;
    }
    // Other configurations are known from the processor, and need no race.
    const KernelConfig *config = kernel_config();
    bool is_open =
        config == kernel_config_of(KERNELS_128_BIT) || config == kernel_config_of(KERNELS_256_BIT);
    double ratio = is_open ? race() : NAN;
    KernelChoice winner = ratio >= WINNING_RATIO ? KERNELS_256_BIT : KERNELS_128_BIT;
    if (isfinite(ratio) && winner == tuning.last_winner) {
        kernel_config_choose(winner);
    }
    tuning.last_winner = winner;
    tuning.next_race *= RACE_SPACING;
    tuning.is_settled = !isfinite(ratio) || tuning.next_race > LAST_RACE_FLOPS;
}

void tuning_count(double flops) {
    if (tuning.is_settled || atomic_exchange(&tuning.is_busy, true)) {
        return;
    }
    tuning.flops += flops;
    run_race_if_due();
    tuning.is_busy = false;
}

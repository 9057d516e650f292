// Holds Winograd's method to the accuracy contract: finds the output pixels that it cannot be
// trusted with, and computes those by the direct product. kernels/conv/winograd_guard.h has the
// rule.
#include <stdatomic.h>
#include <string.h>

#include "base/memory.h"
#include "ops/conv/conv_winograd.h"
#include "ops/core/work.h"

enum {
    // The windows and results of one batch of doubtful pixels stay in the cache.
    BATCH_FLOATS = 1 << 17,
    TILE_COST = 256,
};

static size_t window_floats(const WeightLayout *layout) {
    return layout->taps * layout->channels;
}

// ---- The plan ----

static WinogradGuardAxis guard_axis(const ConvPlan *plan, int index) {
    const WinogradAxis *axis = &plan->winograd.axes[index];
    const WinogradForm *form = &plan->winograd.forms[index];
    WindowAxis window = winograd_guard_joins_taps(&plan->layout)
                            ? axis->window
                            : winograd_axis(&plan->window, index);
    if (winograd_guard_joins_taps(&plan->layout) && index == 1) {
        window = (WindowAxis){window.output, window.output, 1, 1, 1, 0, 0};
    }
    int64_t reach = (int64_t)winograd_group_start(axis->pieces - 1, form->taps, axis->tap_step) +
                    ((int64_t)(form->points - 1) * (int64_t)axis->tap_step) + 1;
    return (WinogradGuardAxis){window.input,
                               window.output,
                               window.kernel,
                               window.stride,
                               window.dilation,
                               window.pad_begin,
                               (int64_t)form->outputs,
                               (int64_t)axis->output_step,
                               MAX(reach, window.kernel)};
}

static size_t measured_pixels(const WinogradGuardPlan *guard) {
    return (size_t)(guard->axes[0].input * guard->axes[1].input);
}

static size_t output_pixels(const ConvPlan *plan) {
    return (size_t)plan->window.batch * window_output_pixels(&plan->window);
}

Status winograd_plan_guard(Call *call, ConvPlan *plan) {
    WinogradGuardPlan *guard = &plan->winograd.guard;
    guard->axes[0] = guard_axis(plan, 0);
    guard->axes[1] = guard_axis(plan, 1);
    uint64_t measured = (uint64_t)plan->window.batch * measured_pixels(guard);
    TRY(reserve_scratch(call, measured, sizeof(float), &guard->energies));
    TRY(reserve_scratch(call, measured, sizeof(float), &guard->supports));
    TRY(reserve_scratch(call, output_pixels(plan), sizeof(bool), &guard->marks));
    TRY(reserve_scratch(call, 1, sizeof(atomic_size_t), &guard->mark_count));

    size_t depth = window_floats(&plan->layout);
    size_t rows = MAX(BATCH_FLOATS / (depth + plan->filters), (size_t)2 * F32_GEMM_ROW_GROUP);
    rows = MIN(rows, output_pixels(plan));
    TRY(reserve_scratch(call, rows, sizeof(size_t), &guard->pixels));
    TRY(reserve_scratch(call, (uint64_t)rows * depth, sizeof(float), &guard->windows));
    TRY(reserve_scratch(call, (uint64_t)rows * plan->filters, sizeof(float), &guard->results));
    guard->gemm = conv_group_product(plan, rows, plan->filters);
    guard->gemm.depth = depth;
    guard->gemm.a_row_stride = depth;
    return gemm_plan(call, &guard->gemm);
}

// ---- Finding the doubtful pixels ----

typedef struct {
    const Call *call;
    const ConvPlan *plan;
    const WinogradGuardPlan *guard;
    const ConvOperands *operands;
    const float *image;
    // For computing directly.
    const bool *is_doubtful; // NULL for all pixels.
    size_t pixel_count;
} Job;

static float *floats_at(const Job *job, size_t offset) {
    return scratch_at(job->call, offset);
}

static void measure_pixels(void *context, size_t begin, size_t end, int worker) {
    (void)worker;
    const Job *job = context;
    size_t step = job->plan->layout.channels;
    size_t width = end;
    size_t row_step = 0;
    if (winograd_guard_joins_taps(&job->plan->layout)) {
        const WindowAxis *axis = &job->plan->winograd.axes[1].window;
        width = (size_t)axis->output;
        row_step = step * (size_t)axis->input;
        step *= (size_t)axis->stride;
    }
    while (begin < end) {
        size_t count = MIN(width - (begin % width), end - begin);
        f32_winograd_measure(job->operands->survey,
                             job->image + (begin / width * row_step) + (begin % width * step), step,
                             count, floats_at(job, job->guard->energies) + begin,
                             floats_at(job, job->guard->supports) + begin);
        begin += count;
    }
}

static void check_tiles(void *context, size_t begin, size_t end, int worker) {
    (void)worker;
    const Job *job = context;
    const Winograd *winograd = &job->plan->winograd;
    size_t width = winograd->axes[1].tiles;
    size_t marked = 0;
    while (begin < end) {
        size_t count = MIN(width - (begin % width), end - begin);
        size_t image = begin / width / winograd->axes[0].tiles;
        size_t first = image * measured_pixels(job->guard);
        WinogradGuard guard = {
            .survey = job->operands->survey,
            .axes = job->guard->axes,
            .points = winograd->points,
            .depth = winograd->pieces * winograd->channels,
            .energies = floats_at(job, job->guard->energies) + first,
            .supports = floats_at(job, job->guard->supports) + first,
            .is_doubtful = scratch_at(
                job->call, job->guard->marks + (image * window_output_pixels(&job->plan->window))),
        };
        marked += winograd_mark_doubtful(&guard, begin / width % winograd->axes[0].tiles,
                                         begin % width, count);
        begin += count;
    }
    atomic_size_t *total = scratch_at(job->call, job->guard->mark_count);
    atomic_fetch_add_explicit(total, marked, memory_order_relaxed);
}

static size_t mark_count(const Call *call, const WinogradGuardPlan *guard) {
    atomic_size_t *count = scratch_at(call, guard->mark_count);
    return atomic_load_explicit(count, memory_order_relaxed);
}

Status winograd_find_doubtful(const Call *call, const ConvPlan *plan, const ConvOperands *operands,
                              const float *tiled_image, bool *are_few) {
    const WinogradGuardPlan *guard = &plan->winograd.guard;
    Job job = {call, plan, guard, operands,
               .image = winograd_guard_joins_taps(&plan->layout) ? tiled_image : operands->image};
    if (work_is_new(call)) {
        memset(scratch_at(call, guard->marks), false, output_pixels(plan));
        atomic_init((atomic_size_t *)scratch_at(call, guard->mark_count), 0);
    }
    TRY(work_ranges(call, (size_t)plan->window.batch * measured_pixels(guard),
                    (uint64_t)operands->survey->channels * 4, measure_pixels, &job));
    TRY(work_ranges(call, plan->winograd.tiles, TILE_COST, check_tiles, &job));
    *are_few = mark_count(call, guard) <= output_pixels(plan) / 2;
    return OK;
}

// ---- Computing them directly ----

static void gather_window(const Job *job, size_t pixel, float *target) {
    WindowAxis down = winograd_axis(&job->plan->window, 0);
    WindowAxis across = winograd_axis(&job->plan->window, 1);
    size_t channels = job->plan->layout.channels;
    size_t row = pixel / (size_t)across.output;
    const float *image = job->image + (row / (size_t)down.output *
                                       window_input_pixels(&job->plan->window) * channels);
    int64_t top = ((int64_t)(row % (size_t)down.output) * down.stride) - down.pad_begin;
    int64_t left = ((int64_t)(pixel % (size_t)across.output) * across.stride) - across.pad_begin;
    // A row of taps that is all there, and has no gaps, is one copy.
    bool is_whole = across.dilation == 1 && left >= 0 && left + across.kernel <= across.input;
    int32_t run = is_whole ? across.kernel : 1;
    size_t size = (size_t)run * channels;
    for (int64_t i = 0, y = top; i < down.kernel; i++, y += down.dilation) {
        for (int64_t j = 0; j < across.kernel; j += run, target += size) {
            int64_t x = left + (j * across.dilation);
            if (y >= 0 && y < down.input && x >= 0 && x < across.input) {
                memcpy(target, image + ((size_t)((y * across.input) + x) * channels),
                       size * sizeof(float));
            } else {
                memset(target, 0, size * sizeof(float));
            }
        }
    }
}

static void gather_pixels(void *context, size_t begin, size_t end, int worker) {
    (void)worker;
    const Job *job = context;
    const size_t *pixels = scratch_at(job->call, job->guard->pixels);
    const float *addend = job->operands->epilogue.addend;
    size_t filters = job->plan->filters;
    for (size_t i = begin; i < end; i++) {
        gather_window(job, pixels[i],
                      floats_at(job, job->guard->windows) + (i * job->guard->gemm.depth));
        if (addend) {
            memcpy(floats_at(job, job->guard->results) + (i * filters),
                   addend + (pixels[i] * filters), filters * sizeof(float));
        }
    }
}

static void scatter_pixels(void *context, size_t begin, size_t end, int worker) {
    (void)worker;
    const Job *job = context;
    const size_t *pixels = scratch_at(job->call, job->guard->pixels);
    size_t filters = job->plan->filters;
    for (size_t i = begin; i < end; i++) {
        memcpy((float *)job->operands->epilogue.output + (pixels[i] * filters),
               floats_at(job, job->guard->results) + (i * filters), filters * sizeof(float));
    }
}

static Status compute_batch(const Call *call, void *context, size_t index) {
    Job *job = context;
    const Epilogue *epilogue = &job->operands->epilogue;
    Gemm gemm = job->guard->gemm;
    size_t rows = MIN(job->pixel_count - (index * gemm.rows), gemm.rows);
    if (work_is_new(call)) {
        // The list still ends with the last pixel of the batch before.
        size_t *pixels = scratch_at(call, job->guard->pixels);
        for (size_t row = 0, pixel = index ? pixels[gemm.rows - 1] + 1 : 0; row < rows; pixel++) {
            if (!job->is_doubtful || job->is_doubtful[pixel]) {
                pixels[row++] = pixel;
            }
        }
    }
    gemm.rows = rows;
    float *results = floats_at(job, job->guard->results);
    TRY(work_ranges(call, rows, gemm.depth * sizeof(float), gather_pixels, job));
    TRY(gemm_run(call, &gemm,
                 &(GemmOperands){.a = floats_at(job, job->guard->windows),
                                 .b = job->operands->weights.data,
                                 .c = results,
                                 .scale = 1,
                                 .bias = job->operands->bias,
                                 .addend = epilogue->addend ? results : NULL,
                                 .activation = epilogue->activation}));
    return work_ranges(call, rows, gemm.columns * sizeof(float), scatter_pixels, job);
}

Status winograd_compute_rest(const Call *call, const ConvPlan *plan, const ConvOperands *operands,
                             bool only_doubtful) {
    const WinogradGuardPlan *guard = &plan->winograd.guard;
    Job job = {call, plan, guard, operands, operands->image, .pixel_count = output_pixels(plan)};
    if (only_doubtful) {
        job.is_doubtful = scratch_at(call, guard->marks);
        job.pixel_count = mark_count(call, guard);
    }
    return work_turns(call, divide_up(job.pixel_count, guard->gemm.rows), compute_batch, &job);
}

// MaxPool, AveragePool and LpPool, of any rank.
//
// Maxima and averages have kernels for float32 and bytes. Indices, norms and float64 take plain
// loops, in float64.
#include <math.h>

#include "ops/conv/window_walk.h"
#include "ops/product/adapters.h"

enum { POOL_MAX, POOL_AVERAGE, POOL_NORM };
enum { PLAIN_TAP_COST = 64 };

typedef struct {
    WindowAttributes window;
    bool counts_padding;
    bool indexes_by_column;
    double power;
} Pool;

typedef struct {
    Window window;
    InputAdapter image;
    ResultAdapter result;
    size_t lines;
} PoolPlan;

static Status pool_prepare(Setup *setup) {
    Pool *op = setup->op;
    Node *node = setup->node;
    TRY(node_require(node, "kernel_shape"));
    op->counts_padding = node_flag(node, "count_include_pad", false);
    op->indexes_by_column = node_flag(node, "storage_order", false);
    op->power = node->opset < 2 ? node_float(node, "p", 2) : (double)node_int(node, "p", 2);
    REQUIRE(op->power > 0, "p must be positive");
    return window_read(node, false, &op->window);
}

static DType working_type(const Call *call) {
    DType type = call->in[0]->type;
    if (type == WEFT_FLOAT64 || call_variant(call) == POOL_NORM || wants_output(call, 1)) {
        return WEFT_FLOAT64;
    }
    return dtype_in(type, T_FLOAT) ? WEFT_FLOAT32 : type;
}

static Status pool_reshape(Call *call) {
    const Pool *op = call->op;
    PoolPlan *plan = call->plan;
    Window *window = &plan->window;
    TRY(window_resolve(&op->window, &call->in[0]->shape, NULL, window));
    REQUIRE(!window->channels_last || !wants_output(call, 1), "indices need channels first");
    plan->result = (ResultAdapter){.shape = window_output_shape(window, window->channels),
                                   .type = working_type(call),
                                   .moves_channels = !window->channels_last};
    TRY(plan_result(call, &plan->result));
    TRY(set_output(call, 1, WEFT_INT64, &plan->result.shape));
    TRY(plan_input(call, 0, plan->result.type, !window->channels_last, &plan->image));
    return tensor_count(call->out[0]) ? window_reserve_lines(call, window, &plan->lines) : OK;
}

typedef struct {
    const Pool *op;
    int kind;
    DType type;
    const void *image;
    void *output;
    int64_t *indices;
} PoolJob;

// A window with no taps averages to zero.
static double averaged_taps(const Pool *op, const WindowWalk *walk) {
    double inside = (double)walk->run.line_count * (double)walk->run.taps;
    return fmax(op->counts_padding ? walk->padded_taps : inside, 1);
}

static void pool_run_of_pixels(const void *context, WindowWalk *walk) {
    const PoolJob *job = context;
    WindowRun *run = &walk->run;
    size_t size = dtype_size(job->type);
    run->input = (const char *)job->image + (walk->input_offset * size);
    run->output = (char *)job->output + (walk->output_pixel * run->channels * size);
    run->output_step = run->channels;
    if (job->kind == POOL_AVERAGE) {
        run->divisor = (float)averaged_taps(job->op, walk);
        f32_window_sum(run);
    } else if (job->type == WEFT_FLOAT32) {
        f32_window_max(run);
    } else {
        byte_window_max(run, job->type == WEFT_INT8);
    }
}

// The index of a channels-last element in the channels-first input.
static int64_t input_index(const PoolJob *job, const Window *window, size_t element) {
    size_t channels = (size_t)window->channels;
    size_t pixels = window_input_pixels(window);
    size_t pixel = element / channels % pixels;
    size_t plane = (element / channels / pixels * channels) + (element % channels);
    if (job->op->indexes_by_column) {
        size_t rest = pixel;
        pixel = 0;
        for (int i = window->rank - 1; i >= 0; i--) {
            size_t extent = (size_t)window->axes[i].input;
            pixel = (pixel * extent) + (rest % extent);
            rest /= extent;
        }
    }
    return (int64_t)((plane * pixels) + pixel);
}

// Pools the window that starts at element `start`. `*chosen` is the first maximum's element.
static double pool_window(const PoolJob *job, const WindowWalk *walk, size_t start,
                          size_t *chosen) {
    const WindowRun *run = &walk->run;
    double result = job->kind == POOL_MAX ? -INFINITY : 0;
    for (size_t line = 0; line < run->line_count; line++) {
        for (size_t tap = 0; tap < run->taps; tap++) {
            size_t element = start + run->lines[line].input + (tap * run->tap_input_step);
            double value = ((const double *)job->image)[element];
            if (job->kind != POOL_MAX) {
                result += job->kind == POOL_NORM ? pow(fabs(value), job->op->power) : value;
            } else if (*chosen == SIZE_MAX || (!(value <= result) && !isnan(result))) {
                result = value;
                *chosen = element;
            }
        }
    }
    if (job->kind == POOL_NORM) {
        return pow(result, 1 / job->op->power);
    }
    return job->kind == POOL_AVERAGE ? result / averaged_taps(job->op, walk) : result;
}

static void pool_plainly(const void *context, WindowWalk *walk) {
    const PoolJob *job = context;
    size_t channels = walk->run.channels;
    size_t pixels = window_output_pixels(walk->window);
    for (size_t i = 0; i < walk->run.pixels; i++) {
        size_t pixel = walk->output_pixel + i;
        for (size_t channel = 0; channel < channels; channel++) {
            size_t chosen = SIZE_MAX;
            ((double *)job->output)[(pixel * channels) + channel] = pool_window(
                job, walk, walk->input_offset + (i * walk->run.input_step) + channel, &chosen);
            if (job->indices) {
                size_t plane = (pixel / pixels * channels) + channel;
                job->indices[(plane * pixels) + (pixel % pixels)] =
                    chosen == SIZE_MAX ? -1 : input_index(job, walk->window, chosen);
            }
        }
    }
}

static Status pool_run(Call *call) {
    const PoolPlan *plan = call->plan;
    PoolJob job = {
        .op = call->op,
        .kind = call_variant(call),
        .type = plan->result.type,
        .output = result_memory(call, &plan->result),
        .indices = wants_output(call, 1) ? call->out[1]->data : NULL,
    };
    WindowWalk walk = {.call = call,
                       .window = &plan->window,
                       .lines = scratch_at(call, plan->lines),
                       .input_pixel = (size_t)plan->window.channels,
                       .extra_cost = job.type == WEFT_FLOAT64 ? PLAIN_TAP_COST : 0,
                       .run.channels = (size_t)plan->window.channels};
    TRY(adapt_input(call, &plan->image, &job.image));
    TRY(window_walk_all(&walk, job.type == WEFT_FLOAT64 ? pool_plainly : pool_run_of_pixels, NULL,
                        &job));
    return finish_result(call, &plan->result);
}

static void pool_infer(Node *node) {
    const Fact *input = input_fact(node, 0);
    int rank = input->shape.rank;
    int channel_axis = node_flag(node, CHANNELS_LAST_ATTRIBUTE, false) ? rank - 1 : 1;
    infer_type(node, 0, input->type);
    infer_window(node, false, NULL, rank >= 3 ? input->shape.dims[channel_axis] : UNKNOWN);
    infer_type(node, 1, WEFT_INT64);
    infer_rank(node, 1, rank);
}

#define POOL(operator_id, kind, most_outputs, allowed) \
    {.id = (operator_id),                              \
     .inputs = {1, 1},                                 \
     .outputs = {1, most_outputs},                     \
     .variant = (kind),                                \
     .layout = LAYOUT_CHANNELS_LAST,                   \
     .flags = (kind) == POOL_MAX ? OP_PICKS : 0,       \
     .types = (allowed),                               \
     .op_size = sizeof(Pool),                          \
     .plan_size = sizeof(PoolPlan),                    \
     .infer = pool_infer,                              \
     .prepare = pool_prepare,                          \
     .reshape = pool_reshape,                          \
     .run = pool_run}

const Operator pool_operators[] = {
    POOL(ONNX_MaxPool, POOL_MAX, 2, T_FLOAT | T_I8 | T_U8),
    POOL(ONNX_AveragePool, POOL_AVERAGE, 1, T_FLOAT),
    POOL(ONNX_LpPool, POOL_NORM, 1, T_FLOAT),
    {0},
};

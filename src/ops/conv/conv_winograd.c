// Runs a convolution by Winograd's method: one matrix product for each point, between transforms.
//
// The weights are those of the direct product, and are transformed in every run. That takes no
// lasting memory, and for large layers it is no slower than fetching four times as many from
// memory. One operand is transformed whole and shared, and each task transforms its own part of the
// other: the weights are shared if there are many tiles, and the input if there are few.
#include "ops/conv/conv_winograd.h"
#include "base/memory.h"
#include "ops/core/work.h"

enum { PANEL_PAIR = 2 * F32_PANEL_WIDTH };

typedef struct {
    const ConvPlan *plan;
    const ConvOperands *operands;
    const float *image;
    float *shared;
    float *workers;
} Job;

// A worker's own memory.
typedef struct {
    float *products;
    float *transformed;
    float *widened;
} Buffers;

static Buffers buffers_of(const Job *job, int worker) {
    const Winograd *winograd = &job->plan->winograd;
    size_t stride = winograd->shares_input ? winograd->weight_stride : winograd->input_stride;
    float *products = job->workers + ((size_t)worker * winograd->worker_floats);
    float *transformed = products + (winograd->points * winograd->product_stride);
    return (Buffers){products, transformed, transformed + (winograd->points * stride)};
}

// Which of `count` positions, `step` apart from `first` on, lie in an axis of `extent` whose
// elements are `stride` apart. Adds the place of the first that does to `*offset`.
static WinogradSpan span_within(int64_t first, size_t count, int64_t step, int32_t extent,
                                size_t stride, size_t *offset) {
    WinogradSpan span = {0, count, (size_t)step * stride};
    for (; span.begin < count && first < 0; span.begin++) {
        first += step;
    }
    while (span.end > span.begin &&
           first + ((int64_t)(span.end - 1 - span.begin) * step) >= extent) {
        span.end--;
    }
    *offset += span.end > span.begin ? (size_t)first * stride : 0;
    return span;
}

typedef struct {
    size_t image;
    size_t outputs[2]; // The tile's first, along each axis.
} TilePlace;

static TilePlace place_tile(const Winograd *winograd, size_t tile) {
    TilePlace place;
    for (int i = 1; i >= 0; i--) {
        const WinogradAxis *axis = &winograd->axes[i];
        place.outputs[i] =
            winograd_group_start(tile % axis->tiles, winograd->forms[i].outputs, axis->output_step);
        tile /= axis->tiles;
    }
    place.image = tile;
    return place;
}

static size_t first_tap(const Winograd *winograd, int index, size_t piece) {
    size_t across = winograd->axes[1].pieces;
    return winograd_group_start(index ? piece % across : piece / across,
                                winograd->forms[index].taps, winograd->axes[index].tap_step);
}

// Makes the tile's row of each point's left operand: [piece, channel].
static void transform_tile(const Job *job, size_t tile, float *row) {
    const Winograd *winograd = &job->plan->winograd;
    TilePlace place = place_tile(winograd, tile);
    size_t pixel = (size_t)job->plan->window.channels;
    size_t strides[2] = {pixel * (size_t)winograd->axes[1].window.input, pixel};
    for (size_t piece = 0; piece < winograd->pieces; piece++) {
        size_t offset = place.image * strides[0] * (size_t)winograd->axes[0].window.input;
        WinogradSpan spans[2];
        for (int i = 0; i < 2; i++) {
            const WindowAxis *axis = &winograd->axes[i].window;
            int64_t first = ((int64_t)place.outputs[i] * axis->stride) - axis->pad_begin +
                            ((int64_t)first_tap(winograd, i, piece) * axis->dilation);
            int64_t step = MIN((int64_t)winograd->axes[i].output_step * axis->stride, 1LL << 32);
            spans[i] = span_within(first, winograd->forms[i].points, step, axis->input, strides[i],
                                   &offset);
        }
        f32_winograd_input(winograd->forms, job->image + offset, spans, winograd->channels,
                           row + (piece * winograd->channels), winograd->input_stride);
    }
}

// Makes one panel of each point's right operand, [piece, channel], for `count` channels.
static void transform_panel(const Winograd *winograd, const float *weights, size_t count,
                            float *panel) {
    size_t tap = winograd->channels * F32_PANEL_WIDTH;
    size_t strides[2] = {tap * (size_t)winograd->axes[1].window.kernel, tap};
    for (size_t piece = 0; piece < winograd->pieces; piece++) {
        size_t offset = 0;
        WinogradSpan spans[2];
        for (int i = 0; i < 2; i++) {
            const WinogradAxis *axis = &winograd->axes[i];
            spans[i] =
                span_within((int64_t)first_tap(winograd, i, piece), winograd->forms[i].taps,
                            (int64_t)axis->tap_step, axis->window.kernel, strides[i], &offset);
        }
        f32_winograd_weights(winograd->forms, weights + offset, spans, count * F32_PANEL_WIDTH,
                             panel + (piece * count * F32_PANEL_WIDTH), winograd->weight_stride);
    }
}

// Transforms `count` channels, from `channel` on, of up to two panels of direct weights.
static void transform_panels(const Job *job, const float *weights, size_t filters, size_t channel,
                             size_t count, float *panels) {
    const Winograd *winograd = &job->plan->winograd;
    size_t depth = job->plan->layout.taps * job->plan->layout.channels;
    for (size_t filter = 0; filter < filters; filter += F32_PANEL_WIDTH) {
        transform_panel(winograd, weights + (filter * depth) + (channel * F32_PANEL_WIDTH), count,
                        panels + (filter * winograd->pieces * count));
    }
}

static const float *direct_panels(const Job *job, size_t filter, size_t filters, float *widened) {
    size_t depth = job->plan->layout.taps * job->plan->layout.channels;
    return widened_weights(&job->operands->weights, filter * depth,
                           f32_packed_count(depth, filters), widened);
}

// `product` describes that of the first point.
static void multiply_points(const Winograd *winograd, F32Gemm product, bool accumulates) {
    product.a_stride = winograd->pieces * winograd->channels;
    product.c_stride = winograd->filter_block;
    product.addend_stride = winograd->filter_block;
    product.scale = 1;
    for (size_t point = 0; point < winograd->points; point++) {
        product.addend = accumulates ? product.c : NULL;
        f32_gemm(&product);
        product.a += winograd->input_stride;
        product.b.data += winograd->weight_stride;
        product.c += winograd->product_stride;
    }
}

static void finish_tile(Job *job, size_t tile, size_t filter, size_t filters, const float *row) {
    const Winograd *winograd = &job->plan->winograd;
    const Epilogue *epilogue = &job->operands->epilogue;
    TilePlace place = place_tile(winograd, tile);
    size_t pixel = job->plan->filters;
    size_t strides[2] = {pixel * (size_t)winograd->axes[1].window.output, pixel};
    size_t offset = (place.image * strides[0] * (size_t)winograd->axes[0].window.output) + filter;
    WinogradTile target = {.activation = epilogue->activation};
    for (int i = 0; i < 2; i++) {
        const WinogradAxis *axis = &winograd->axes[i];
        target.spans[i] =
            span_within((int64_t)place.outputs[i], winograd->forms[i].outputs,
                        (int64_t)axis->output_step, axis->window.output, strides[i], &offset);
    }
    target.output = (float *)epilogue->output + offset;
    target.addend = epilogue->addend ? epilogue->addend + offset : NULL;
    target.bias = job->operands->bias ? (const float *)job->operands->bias + filter : NULL;
    f32_winograd_output(winograd->forms, row, winograd->product_stride, filters, &target);
}

// ---- Many tiles ----

static void share_weights(void *context, size_t index, int worker) {
    const Job *job = context;
    const Winograd *winograd = &job->plan->winograd;
    size_t filter = index * F32_PANEL_WIDTH;
    const float *weights =
        direct_panels(job, filter, F32_PANEL_WIDTH, buffers_of(job, worker).widened);
    transform_panels(job, weights, F32_PANEL_WIDTH, 0, winograd->channels,
                     job->shared + (filter * winograd->pieces * winograd->channels));
}

static void convolve_tiles(void *context, size_t index, int worker) {
    Job *job = context;
    const Winograd *winograd = &job->plan->winograd;
    Buffers buffers = buffers_of(job, worker);
    size_t first = index * winograd->tile_block;
    size_t tiles = MIN(winograd->tile_block, winograd->tiles - first);
    size_t depth = winograd->pieces * winograd->channels;
    for (size_t i = 0; i < tiles; i++) {
        transform_tile(job, first + i, buffers.transformed + (i * depth));
    }
    F32Gemm product = {.rows = tiles,
                       .columns = winograd->filter_block,
                       .depth = depth,
                       .a = buffers.transformed,
                       .b = f32_packed_panels(job->shared, depth),
                       .c = buffers.products};
    multiply_points(winograd, product, false);
    for (size_t i = 0; i < tiles; i++) {
        finish_tile(job, first + i, 0, job->plan->filters,
                    buffers.products + (i * winograd->filter_block));
    }
}

// ---- Few tiles ----

static void share_input(void *context, size_t tile, int worker) {
    (void)worker;
    const Job *job = context;
    const Winograd *winograd = &job->plan->winograd;
    transform_tile(job, tile, job->shared + (tile * winograd->pieces * winograd->channels));
}

// The output transform needs a whole vector, so a short last block takes a panel from its
// neighbour.
static size_t first_filter(size_t block, size_t filters) {
    size_t first = block * PANEL_PAIR;
    if (first >= filters) {
        return filters;
    }
    return filters - first < 4 ? first - F32_PANEL_WIDTH : first;
}

static void convolve_filters(void *context, size_t index, int worker) {
    Job *job = context;
    const Winograd *winograd = &job->plan->winograd;
    Buffers buffers = buffers_of(job, worker);
    size_t filter = first_filter(index, job->plan->filters);
    size_t filters = first_filter(index + 1, job->plan->filters) - filter;
    const float *weights = direct_panels(job, filter, filters, buffers.widened);
    for (size_t channel = 0; channel < winograd->channels; channel += winograd->channel_block) {
        size_t count = MIN(winograd->channel_block, winograd->channels - channel);
        transform_panels(job, weights, filters, channel, count, buffers.transformed);
        F32Gemm product = {.rows = winograd->tiles,
                           .columns = round_up(filters, F32_PANEL_WIDTH),
                           .depth = count,
                           .a = job->shared + channel,
                           .taps = winograd->pieces,
                           .tap_offsets = winograd->piece_offsets,
                           .b = f32_packed_panels(buffers.transformed, winograd->pieces * count),
                           .c = buffers.products};
        multiply_points(winograd, product, channel > 0);
    }
    for (size_t tile = 0; tile < winograd->tiles; tile++) {
        finish_tile(job, tile, filter, filters, buffers.products + (tile * PANEL_PAIR));
    }
}

static Status run_in_points(const Call *call, const ConvPlan *plan, const ConvOperands *operands,
                            const float *image) {
    const Winograd *winograd = &plan->winograd;
    Job job = {plan, operands, image, scratch_at(call, winograd->shared),
               scratch_at(call, winograd->workers)};
    uint64_t depth = (uint64_t)winograd->points * winograd->pieces * winograd->channels;
    uint64_t cost = depth * winograd->tile_block * winograd->filter_block;
    if (winograd->shares_input) {
        TRY(work_tasks(call, winograd->tiles, depth * 8, share_input, &job));
        return work_tasks(call, divide_up(plan->filters, PANEL_PAIR), cost, convolve_filters, &job);
    }
    TRY(work_tasks(call, divide_up(plan->filters, F32_PANEL_WIDTH), depth * 32, share_weights,
                   &job));
    return work_tasks(call, divide_up(winograd->tiles, winograd->tile_block), cost, convolve_tiles,
                      &job);
}

static Status run_winograd(const Call *call, const ConvPlan *plan, const ConvOperands *given) {
    ConvOperands own = *given;
    const ConvOperands *operands = &own;
    if (plan->weights_are_late) {
        own.survey = winograd_survey_late(call, plan, &own.weights);
    }
    const void *image = operands->image;
    bool is_worthwhile = false;
    if (plan->winograd.reads_padded_image) {
        TRY(conv_pad_image(call, &plan->window, plan->winograd.padded, &image));
    }
    if (operands->survey->is_usable) {
        TRY(winograd_find_doubtful(call, plan, operands, image, &is_worthwhile));
    }
    if (is_worthwhile) {
        TRY(run_in_points(call, plan, operands, image));
    }
    return winograd_compute_rest(call, plan, operands, is_worthwhile);
}

const ConvMethod conv_by_winograd = {winograd_plan, run_winograd};

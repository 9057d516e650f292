// Chooses how Winograd's method covers a convolution, and whether it beats the direct product.
//
// Outputs that are `output_step` apart, under taps that are `tap_step` apart, read evenly spaced
// inputs: that is a plain filter, whatever the stride and dilation. So outputs are cut into tiles
// and taps into pieces of that kind, and the pieces add to the depth of the products.
#include <math.h>

#include "base/memory.h"
#include "ops/conv/conv_winograd.h"
#include "ops/product/blocks.h"
#include "threads/task.h"

// Costs are in cycles of a core that does eight multiply-adds in each.
#define TILE_OVERHEAD_DEPTH 6.0 // A tile's start and end cost as much as this many of its steps.
#define VECTOR_PASS_COST 2.2    // To take one vector through one pass of a transform.
#define PASS_OVERHEAD 20.0
#define LEAST_SAVING 0.88 // Below this share of the direct cost, the larger error is worth having.

enum {
    // With fewer channels than this, as in a first layer, a row of taps may serve as channels.
    FEW_CHANNELS = 16,
    // Up to this many tiles, the transformed input is kept whole instead of the weights.
    FEW_TILES = 64,
    BLOCK_FLOATS =
        1 << 16, // Of transformed weights. It orders the sums, so no configuration has a say.
    MAX_SHARED_FLOATS = 1 << 24,
};

// How many groups of `size` positions, `step` apart, cover `extent` positions.
static size_t group_count(size_t extent, size_t size, size_t step) {
    uint64_t span = (uint64_t)size * step;
    return (size_t)((extent / span * step) + MIN(extent % span, step));
}

static void set_form(Winograd *winograd, int index, const WinogradForm *form) {
    WinogradAxis *axis = &winograd->axes[index];
    winograd->forms[index] = *form;
    axis->tiles = group_count((size_t)axis->window.output, form->outputs, axis->output_step);
    axis->pieces = group_count((size_t)axis->window.kernel, form->taps, axis->tap_step);
}

static double product_cost(double rows, double depth, size_t filters) {
    return MAX(rows, 4) * (depth + TILE_OVERHEAD_DEPTH) * (double)divide_up(filters, 8);
}

static double winograd_cost(const Winograd *winograd, const ConvPlan *plan) {
    const WinogradForm *form = winograd->forms;
    const WinogradAxis *axes = winograd->axes;
    double points = (double)(form[0].points * form[1].points);
    double tiles = (double)plan->window.batch * (double)axes[0].tiles * (double)axes[1].tiles;
    double pieces = (double)axes[0].pieces * (double)axes[1].pieces;
    double depth = pieces * (double)winograd->channels;
    double shared = points * depth * (tiles > FEW_TILES ? (double)plan->filters : tiles);
    if (shared > MAX_SHARED_FLOATS || pieces > WINOGRAD_MAX_PIECES) {
        return INFINITY;
    }
    bool has_two_axes = form[0].points > 1 && form[1].points > 1;
    double passes = has_two_axes ? (double)(form[0].points + form[1].points) : 1;
    double vector_cost = points * (has_two_axes ? 2 : 1) * VECTOR_PASS_COST;
    double input =
        (vector_cost * (double)divide_up(winograd->channels, 4)) + (passes * PASS_OVERHEAD);
    double output = (vector_cost * (double)divide_up(plan->filters, 4)) + (passes * PASS_OVERHEAD);
    double weights = points * depth * (double)plan->filters / 4 * VECTOR_PASS_COST *
                     (has_two_axes && !f32_winograd_is_square(form) ? 1.8 : 1);
    return (points * product_cost(tiles, depth, plan->filters)) +
           (tiles * ((pieces * input) + output)) + weights;
}

// Leaves `best` alone unless some form of `candidate` costs less than `*least`.
static void try_forms(Winograd candidate, const ConvPlan *plan, Winograd *best, double *least) {
    for (int i = 0; i < 2; i++) {
        WinogradAxis *axis = &candidate.axes[i];
        int64_t divisor = window_common_step(&axis->window);
        axis->output_step = (size_t)(axis->window.dilation / divisor);
        axis->tap_step = (size_t)(axis->window.stride / divisor);
    }
    for (size_t i = 1; i < COUNT_OF(winograd_forms) * COUNT_OF(winograd_forms); i++) {
        const WinogradForm *down = &winograd_forms[i / COUNT_OF(winograd_forms)];
        const WinogradForm *across = &winograd_forms[i % COUNT_OF(winograd_forms)];
        if (down->points * across->points > WINOGRAD_MAX_POINTS ||
            down->taps > (size_t)candidate.axes[0].window.kernel ||
            across->taps > (size_t)candidate.axes[1].window.kernel) {
            continue;
        }
        set_form(&candidate, 0, down);
        set_form(&candidate, 1, across);
        double cost = winograd_cost(&candidate, plan);
        if (cost < *least) {
            *least = cost;
            *best = candidate;
        }
    }
}

// The same convolution of the padded image, with each row of taps taken as one tap's channels.
static Winograd with_joined_taps(Winograd winograd) {
    winograd.channels *= (size_t)winograd.axes[1].window.kernel;
    winograd.axes[1].window.kernel = 1;
    winograd.reads_padded_image = true;
    for (int i = 0; i < 2; i++) {
        WindowAxis *axis = &winograd.axes[i].window;
        axis->input += axis->pad_begin + axis->pad_end;
        axis->pad_begin = 0;
    }
    return winograd;
}

bool winograd_suits(const WeightLayout *layout, const Shape *weights) {
    return weights->rank <= 4 && layout->groups == 1 && !layout->rows_are_depth &&
           layout->taps > 1 && layout->rows >= WINOGRAD_FEWEST_CHANNELS &&
           layout->channels * (size_t)weights->dims[weights->rank - 1] >= WINOGRAD_FEWEST_CHANNELS;
}

bool winograd_pays(ConvPlan *plan) {
    const Window *window = &plan->window;
    plan->winograd.channels = 0;
    Winograd plain = {.channels = (size_t)window->channels};
    plain.axes[0].window = winograd_axis(&plan->window, 0);
    plain.axes[1].window = winograd_axis(&plan->window, 1);
    double least =
        LEAST_SAVING * product_cost((double)window->batch * (double)window_output_pixels(window),
                                    (double)(plan->layout.taps * plain.channels), plan->filters);
    if (plain.channels >= WINOGRAD_FEWEST_CHANNELS) {
        try_forms(plain, plan, &plan->winograd, &least);
    }
    Winograd joined = with_joined_taps(plain);
    if (plain.channels < FEW_CHANNELS && plain.axes[1].window.dilation == 1) {
        try_forms(joined, plan, &plan->winograd, &least);
    }
    return plan->winograd.channels > 0;
}

// An odd number of cache lines, so that the points of one value fall in different cache sets.
static size_t point_stride(size_t floats) {
    size_t line = MEMORY_ALIGNMENT / sizeof(float);
    return (divide_up(floats, line) | 1) * line;
}

// Only the block of channels orders any sum, and it does not depend on the number of threads.
static void plan_blocks(Winograd *winograd, size_t filters) {
    size_t depth = winograd->pieces * winograd->channels;
    winograd->shares_input = winograd->tiles <= FEW_TILES;
    if (winograd->shares_input) {
        winograd->tile_block = winograd->tiles;
        winograd->filter_block = (size_t)2 * F32_PANEL_WIDTH;
        size_t limit = BLOCK_FLOATS / winograd->points / winograd->filter_block;
        size_t blocks = divide_up(winograd->channels, MAX(limit / winograd->pieces, 32));
        winograd->channel_block = divide_up(winograd->channels, blocks);
        return;
    }
    winograd->filter_block = round_up(filters, F32_PANEL_WIDTH);
    ProductSize size = {.kind = PRODUCT_WINOGRAD,
                        .matrices = 1,
                        .rows = winograd->tiles,
                        .columns = winograd->filter_block,
                        .depth = winograd->points * depth,
                        .row_bytes = winograd->points * (depth + filters) * sizeof(float),
                        .needs_whole_rows = true};
    winograd->tile_block = choose_blocks(&size).rows;
    winograd->channel_block = winograd->channels;
}

Status winograd_plan(Call *call, ConvPlan *plan) {
    Winograd *winograd = &plan->winograd;
    const WinogradAxis *axes = winograd->axes;
    winograd->points = winograd->forms[0].points * winograd->forms[1].points;
    winograd->tiles = (size_t)plan->window.batch * axes[0].tiles * axes[1].tiles;
    winograd->pieces = axes[0].pieces * axes[1].pieces;
    for (size_t piece = 0; piece < winograd->pieces; piece++) {
        winograd->piece_offsets[piece] = (uint32_t)(piece * winograd->channels);
    }
    plan_blocks(winograd, plan->filters);
    size_t depth = winograd->pieces * winograd->channels;
    winograd->input_stride = point_stride(winograd->tile_block * depth);
    winograd->weight_stride =
        point_stride(winograd->filter_block * winograd->pieces * winograd->channel_block);
    winograd->product_stride = point_stride(winograd->tile_block * winograd->filter_block);
    size_t shared = winograd->shares_input ? winograd->input_stride : winograd->weight_stride;
    size_t own = winograd->shares_input ? winograd->weight_stride : winograd->input_stride;
    uint64_t widened = plan->weights_are_half ? (uint64_t)2 * F32_PANEL_WIDTH * plan->layout.taps *
                                                    plan->layout.channels
                                              : 0;
    uint64_t per_worker = ((uint64_t)(own + winograd->product_stride) * winograd->points) + widened;
    winograd->worker_floats = (size_t)per_worker;
    if (winograd->reads_padded_image) {
        TRY(conv_plan_padded_image(call, &plan->window, &winograd->padded));
    }
    if (plan->weights_are_late) {
        TRY(winograd_plan_late_survey(call, plan));
    }
    TRY(winograd_plan_guard(call, plan));
    TRY(reserve_scratch(call, (uint64_t)shared * winograd->points, sizeof(float),
                        &winograd->shared));
    return reserve_scratch(call, per_worker * (uint64_t)thread_count(), sizeof(float),
                           &winograd->workers);
}

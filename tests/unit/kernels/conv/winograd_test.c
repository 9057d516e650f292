// Winograd's three transforms, joined by a plain product, against the direct convolution of a tile.
#include "kernels/conv/winograd.h"

#include <math.h>
#include <stdlib.h>

#include "support/check.h"
#include "support/configs.h"

static Random generator = {3};

// The positions that exist of a two-axis block, densely stored.
typedef struct {
    WinogradSpan spans[2];
    float *values;
} Block;

static size_t random_size(size_t low, size_t high) {
    return (size_t)random_int(&generator, (int32_t)low, (int32_t)high);
}

// Half of the blocks are whole, and the others are cut at the end, or at both ends.
static Block random_block(size_t rows, size_t columns, size_t channels, bool may_start_late) {
    Block block = {.spans = {{0, rows, 0}, {0, columns, channels}}};
    for (int i = 0; i < 2 && random_size(0, 1); i++) {
        WinogradSpan *span = &block.spans[i];
        span->end = random_size(1, span->end);
        span->begin = may_start_late ? random_size(0, span->end - 1) : 0;
    }
    block.spans[0].step = (block.spans[1].end - block.spans[1].begin) * channels;
    size_t count = (block.spans[0].end - block.spans[0].begin) * block.spans[0].step;
    block.values = malloc(count * sizeof(float));
    CHECK(block.values);
    random_floats(&generator, block.values, count, -1, 1);
    return block;
}

static double value_at(const Block *block, size_t row, size_t column, size_t channel) {
    const WinogradSpan *spans = block->spans;
    if (row < spans[0].begin || row >= spans[0].end || column < spans[1].begin ||
        column >= spans[1].end) {
        return 0;
    }
    return block->values[((row - spans[0].begin) * spans[0].step) +
                         ((column - spans[1].begin) * spans[1].step) + channel];
}

static double direct_sum(const Block *patch, const Block *filter, size_t row, size_t column,
                         size_t channel) {
    double sum = 0;
    for (size_t i = 0; i < filter->spans[0].end; i++) {
        for (size_t j = 0; j < filter->spans[1].end; j++) {
            sum += value_at(patch, row + i, column + j, channel) * value_at(filter, i, j, channel);
        }
    }
    return sum;
}

static double activated(const Activation *activation, double value) {
    if (activation->kind == ACTIVATION_CLAMP) {
        return fmin(fmax(value, activation->alpha), activation->beta);
    }
    return activation->kind == ACTIVATION_ABS ? fabs(value) : value;
}

static void check_tile(const WinogradForm forms[2], size_t channels) {
    static const Activation activations[] = {
        {ACTIVATION_NONE, 0, 0}, {ACTIVATION_CLAMP, -1, 2}, {ACTIVATION_ABS, 0, 0}};
    size_t count = forms[0].points * forms[1].points * channels;
    Block patch = random_block(forms[0].points, forms[1].points, channels, true);
    Block filter = random_block(forms[0].taps, forms[1].taps, channels, false);
    Block output = random_block(forms[0].outputs, forms[1].outputs, channels, false);
    Block extras = random_block(1, 1, count + channels, false);
    float *points = malloc(count * sizeof(float));
    float *weights = malloc(count * sizeof(float));
    CHECK(points && weights);
    f32_winograd_input(forms, patch.values, patch.spans, channels, points, channels);
    f32_winograd_weights(forms, filter.values, filter.spans, channels, weights, channels);
    for (size_t i = 0; i < count; i++) {
        points[i] *= weights[i];
    }
    WinogradTile tile = {output.values,
                         {output.spans[0], output.spans[1]},
                         random_size(0, 1) ? extras.values + count : NULL,
                         random_size(0, 1) ? extras.values : NULL,
                         activations[random_size(0, 2)]};
    f32_winograd_output(forms, points, channels, channels, &tile);
    for (size_t i = 0; i < output.spans[0].end * output.spans[0].step; i++) {
        double sum = direct_sum(&patch, &filter, i / output.spans[0].step,
                                i % output.spans[0].step / channels, i % channels);
        sum += (tile.bias ? tile.bias[i % channels] : 0) + (tile.addend ? tile.addend[i] : 0);
        CHECK_NEAR(output.values[i], activated(&tile.activation, sum), 1e-4);
    }
    float *arrays[] = {patch.values, filter.values, output.values, extras.values, points, weights};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) {
        free(arrays[i]);
    }
}

static void test_tiles(void) {
    static const size_t channel_counts[] = {4, 5, 6, 7, 8, 16, 95, 96, 97, 99, 100, 194};
    size_t form_count = WINOGRAD_FORM_COUNT;
    for (size_t i = 1; i < form_count * form_count; i++) {
        WinogradForm forms[2] = {winograd_forms[i / form_count], winograd_forms[i % form_count]};
        for (size_t j = 0; j < sizeof channel_counts / sizeof *channel_counts; j++) {
            if (forms[0].points * forms[1].points <= WINOGRAD_MAX_POINTS) {
                check_tile(forms, channel_counts[j]);
            }
        }
    }
}

int main(void) {
    with_each_config(test_tiles);
    return 0;
}

// Depthwise convolution and pooling against plain loops, on operands of their exact sizes.
#include "kernels/conv/window_tiles.h"

#include <math.h>
#include <stdlib.h>

#include "support/check.h"
#include "support/configs.h"

enum { WEIGHTED_SUM, SUM, MAXIMUM, UNSIGNED_MAXIMUM, SIGNED_MAXIMUM, KINDS };

static Random generator = {2};

static void *random_array(size_t count, int kind) {
    void *values = malloc(count * (kind >= UNSIGNED_MAXIMUM ? 1 : sizeof(float)));
    CHECK(values);
    if (kind >= UNSIGNED_MAXIMUM) {
        random_bytes(&generator, values, count);
    } else {
        random_floats(&generator, values, count, -1.0F, 1.0F);
    }
    return values;
}

static double element(const void *values, size_t index, int kind) {
    if (kind == SIGNED_MAXIMUM) {
        return ((const int8_t *)values)[index];
    }
    return kind == UNSIGNED_MAXIMUM ? (double)((const uint8_t *)values)[index]
                                    : ((const float *)values)[index];
}

static double expected_value(const WindowRun *run, int kind, size_t pixel, size_t channel) {
    static const double identities[KINDS] = {0, 0, -INFINITY, 0, INT8_MIN};
    double result = identities[kind];
    for (size_t line = 0; line < run->line_count; line++) {
        for (size_t tap = 0; tap < run->taps; tap++) {
            size_t at = (pixel * run->input_step) + run->lines[line].input +
                        (tap * run->tap_input_step) + channel;
            double value = element(run->input, at, kind);
            size_t weight = run->lines[line].weight + (tap * (size_t)run->tap_weight_step);
            if (kind >= MAXIMUM) {
                result = value > result || isnan(value) ? value : result;
            } else {
                result +=
                    value * (kind == SUM ? 1.0 / run->divisor : run->weights[weight + channel]);
            }
        }
    }
    if (kind >= MAXIMUM) {
        return result;
    }
    result += run->bias ? run->bias[channel] : 0;
    result += run->addend ? run->addend[(pixel * run->output_step) + channel] : 0;
    return run->activation.kind ? fmin(fmax(result, -0.5), 1) : result;
}

static void check_run(int kind, size_t pixels, size_t channels, size_t line_count, size_t taps) {
    uint32_t options = random_bits(&generator);
    size_t stride = 1 + (options >> 8) % 2;
    size_t width = (((pixels - 1) * stride) + taps) * channels;
    size_t gap = options >> 9 & 1U;
    size_t output_count = ((pixels - 1) * (channels + gap)) + channels;
    // Backward through the weights, as a transposed window goes.
    size_t first_tap = options & 8U ? taps - 1 : 0;
    WindowLine lines[3];
    for (size_t line = 0; line < 3; line++) {
        lines[line] = (WindowLine){line * width, ((line * taps) + first_tap) * channels};
    }
    size_t rows = line_count ? line_count : 1;
    void *input = random_array(rows * width, kind);
    float *weights = random_array(rows * taps * channels, SUM);
    float *bias = random_array(channels, SUM);
    float *addend = random_array(output_count, SUM);
    if (kind == MAXIMUM) {
        ((float *)input)[random_bits(&generator) % (rows * width)] = NAN;
    }
    WindowRun run = {
        .pixels = pixels,
        .channels = channels,
        .input = input,
        .input_step = stride * channels,
        .output = random_array(output_count, kind),
        .output_step = channels + gap,
        .lines = lines,
        .line_count = line_count,
        .taps = taps,
        .tap_input_step = channels,
        .weights = weights,
        .tap_weight_step = (ptrdiff_t)channels * (options & 8U ? -1 : 1),
        .divisor = 4,
        .bias = options & 1U ? bias : NULL,
        .addend = options & 2U ? addend : NULL,
        .activation = {options & 4U ? ACTIVATION_CLAMP : ACTIVATION_NONE, -0.5F, 1},
    };
    double in_gap = pixels > 1 ? element(run.output, channels, kind) : 0;
    void (*const kernels[])(const WindowRun *) = {f32_window_weighted_sum, f32_window_sum,
                                                  f32_window_max};
    if (kind <= MAXIMUM) {
        kernels[kind](&run);
    } else {
        byte_window_max(&run, kind == SIGNED_MAXIMUM);
    }
    for (size_t i = 0; i < pixels * channels; i++) {
        CHECK_NEAR(element(run.output, i + (i / channels * gap), kind),
                   expected_value(&run, kind, i / channels, i % channels), 1e-5);
    }
    CHECK(pixels == 1 || !gap || element(run.output, channels, kind) == in_gap);
    void *arrays[] = {input, weights, bias, addend, run.output};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) {
        free(arrays[i]);
    }
}

static void test_tiles(void) {
    for (int kind = 0; kind < KINDS; kind++) {
        for (size_t pixels = 1; pixels <= (kind == WEIGHTED_SUM ? 18 : 2); pixels++) {
            for (size_t channels = 1; channels <= 37; channels++) {
                for (size_t taps = 1; taps <= 8; taps++) {
                    check_run(kind, pixels, channels, 3, taps);
                    check_run(kind, pixels, channels, random_bits(&generator) % 3, taps);
                }
            }
        }
    }
}

int main(void) {
    with_each_config(test_tiles);
    return 0;
}

// Convolutions that suit Winograd's method, on awkward values, against plain loops. Each output is
// judged by its own terms, and half of the runs pause wherever they can.
#include <math.h>

#include "base/status.h"
#include "support/model.h"

enum { BATCH = 2, FILTERS = 24 };

// Along each axis, the input is padded before its start alone.
typedef struct {
    int channels;
    int input[2];
    int kernel[2];
    int pad[2];
    int stride;
    int dilation;
} Layer;

static const Layer layers[] = {
    {16, {21, 23}, {3, 3}, {1, 1}, 1, 1}, {22, {19, 20}, {3, 3}, {2, 2}, 1, 2},
    {3, {41, 38}, {7, 7}, {3, 3}, 2, 1},  {6, {18, 26}, {5, 5}, {0, 4}, 1, 1},
    {32, {1, 210}, {1, 7}, {0, 6}, 1, 1}, {32, {1, 300}, {1, 5}, {0, 12}, 1, 3},
};

typedef enum { GENTLE, ONE_VALUE, ONE_PIXEL, ONE_CHANNEL, QUIET_CORNER, MASK, INPUTS } Input;
typedef enum { TRAINED, NO_LAST_TAP, IGNORED_CHANNELS, WHOLE_NUMBERS, WEIGHTS } Weights;

static Random generator = {29};

static int output_size(const Layer *layer, int axis) {
    int span = (layer->kernel[axis] - 1) * layer->dilation;
    return ((layer->input[axis] + layer->pad[axis] - span - 1) / layer->stride) + 1;
}

static float input_value(const Layer *layer, Input kind, float outlier, int index) {
    int x = index % layer->input[1];
    int y = index / layer->input[1] % layer->input[0];
    int channel = index / layer->input[1] / layer->input[0] % layer->channels;
    bool is_middle = x == layer->input[1] / 2 && y == layer->input[0] / 2;
    bool is_corner = x > layer->input[1] * 2 / 3 && y >= layer->input[0] * 2 / 3;
    float value = random_float(&generator, -1, 1);
    switch (kind) {
    case ONE_VALUE:
        return is_middle && channel == 1 ? outlier : value;
    case ONE_PIXEL:
        return is_middle ? outlier : value;
    case ONE_CHANNEL:
        return channel == 1 ? value * outlier : value * (is_corner ? 0.0F : 1.0F);
    case QUIET_CORNER:
        return is_corner ? value / outlier : value;
    case MASK:
        return is_corner ? 0 : (float)random_int(&generator, 0, 3);
    default:
        return value;
    }
}

static float weight_value(const Layer *layer, Weights kind, int index) {
    int taps = layer->kernel[0] * layer->kernel[1];
    int channel = index / taps % layer->channels;
    int filter = index / taps / layer->channels;
    if ((kind == NO_LAST_TAP && index % taps == taps - 1) ||
        (kind == IGNORED_CHANNELS && channel == 1 && filter % 3 == 0)) {
        return 0;
    }
    return kind == WHOLE_NUMBERS ? (float)random_int(&generator, 1, 9)
                                 : random_float(&generator, -1, 1) / 64;
}

// Gives the sum, and that of the terms' magnitudes.
static double plain_sum(const Layer *layer, const float *image, const float *weights, int row,
                        int column, double *terms) {
    double sum = 0;
    for (int channel = 0; channel < layer->channels; channel++) {
        for (int tap = 0; tap < layer->kernel[0] * layer->kernel[1]; tap++, weights++) {
            int y = (row * layer->stride) + (tap / layer->kernel[1] * layer->dilation);
            int x = (column * layer->stride) + (tap % layer->kernel[1] * layer->dilation);
            if (y >= layer->pad[0] && x >= layer->pad[1]) {
                int line = (channel * layer->input[0]) + y - layer->pad[0];
                double term =
                    (double)*weights * image[(line * layer->input[1]) + x - layer->pad[1]];
                sum += term;
                *terms += fabs(term);
            }
        }
    }
    return sum;
}

static void check_outputs(const Layer *layer, const weft_value *inputs, const float *output,
                          double tolerance) {
    int rows = output_size(layer, 0);
    int columns = output_size(layer, 1);
    size_t image_size = (size_t)layer->channels * layer->input[0] * layer->input[1];
    size_t filter_size = (size_t)layer->channels * layer->kernel[0] * layer->kernel[1];
    for (int i = 0; i < BATCH * FILTERS * rows * columns; i++) {
        int plane = i / columns / rows;
        double residual = ((const float *)inputs[2].data)[i];
        double terms = fabs(residual);
        double sum =
            plain_sum(layer, (const float *)inputs[0].data + (plane / FILTERS * image_size),
                      (const float *)inputs[1].data + (plane % FILTERS * filter_size),
                      i / columns % rows, i % columns, &terms);
        CHECK_NEAR(output[i], sum + residual, isfinite(terms) ? terms * tolerance : 0);
    }
}

static void check_layer(const Layer *layer) {
    static const float outliers[] = {300, 1e4F, 1e9F, 1e30F, INFINITY};
    const char *image =
        formatted("float32[%d,%d,%d,%d]", BATCH, layer->channels, layer->input[0], layer->input[1]);
    const char *weights = formatted("float32[%d,%d,%d,%d]", FILTERS, layer->channels,
                                    layer->kernel[0], layer->kernel[1]);
    const char *result = formatted("float32[%d,%d,%d,%d]", BATCH, FILTERS, output_size(layer, 0),
                                   output_size(layer, 1));
    weft_context *context =
        open_model(formatted("input x %s; input w %s; input r %s; c = Conv(x, w) pads=[%d,%d,0,0] "
                             "strides=[%d,%d] dilations=[%d,%d]; y = Add(c, r); output y;",
                             image, weights, result, layer->pad[0], layer->pad[1], layer->stride,
                             layer->stride, layer->dilation, layer->dilation),
                   NULL);
    weft_value *inputs = values_of(TEXTS(image, weights, result));
    for (int round = 0; round < INPUTS * WEIGHTS; round++) {
        Input input_kind = (Input)(round % INPUTS);
        Weights weight_kind = (Weights)(round / INPUTS);
        float outlier = outliers[random_int(&generator, 0, COUNT_OF(outliers) - 1)];
        for (int i = 0; i < BATCH * layer->channels * layer->input[0] * layer->input[1]; i++) {
            ((float *)inputs[0].data)[i] = input_value(layer, input_kind, outlier, i);
        }
        for (int i = 0; i < FILTERS * layer->channels * layer->kernel[0] * layer->kernel[1]; i++) {
            ((float *)inputs[1].data)[i] = weight_value(layer, weight_kind, i);
        }
        for (int i = 0; i < BATCH * FILTERS * output_size(layer, 0) * output_size(layer, 1); i++) {
            ((float *)inputs[2].data)[i] = i % 7 ? 0 : (float)random_int(&generator, -2, 2);
        }
        int pauses = 0;
        CHECK_OK(random_int(&generator, 0, 1) ? run_with_pauses(context, inputs, &pauses)
                                              : weft_run(context, inputs));
        bool is_exact = input_kind == MASK && weight_kind == WHOLE_NUMBERS;
        weft_value output;
        CHECK_OK(weft_output(context, 0, &output));
        check_outputs(layer, inputs, output.data, is_exact ? 0 : 1e-4);
    }
    weft_context_release(context);
}

int main(void) {
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        check_layer(&layers[i]);
    }
    return 0;
}

#include "ops/shared/moments.h"

#include "kernels/cast.h"
#include "kernels/normalize.h"
#include "kernels/reduce.h"
#include "ops/shared/broadcast.h"

void merge_moments(Moments *total, Moments part) {
    if (total->count == 0) {
        *total = part;
        return;
    }
    double distance = part.mean - total->mean;
    double share = part.count / (total->count + part.count);
    total->squares += part.squares + distance * distance * total->count * share;
    total->mean += distance * share;
    total->count += part.count;
}

// Squares are summed around the mean, in a second pass while the block is in the cache. The mean of
// the squares less the square of the mean would cancel when values lie far from zero.
static Moments measure_block(DType type, const void *data, size_t count, bool finds_mean) {
    Moments moments = {.count = (double)count};
    if (type == WEFT_FLOAT64) {
        const double *values = data;
        for (size_t i = 0; i < count && finds_mean; i++) {
            moments.mean += values[i];
        }
        moments.mean /= moments.count;
        for (size_t i = 0; i < count; i++) {
            moments.squares += (values[i] - moments.mean) * (values[i] - moments.mean);
        }
        return moments;
    }
    float buffer[BLOCK_ELEMENTS];
    const float *values = cast_view(type, data, WEFT_FLOAT32, buffer, count);
    float mean = finds_mean ? f32_fold_row(FOLD_SUM, values, count, 0) / (float)count : 0;
    moments.mean = mean;
    moments.squares = f32_fold_row(FOLD_SQUARES, values, count, mean);
    return moments;
}

Moments measure_moments(DType type, const void *data, size_t count, bool finds_mean) {
    Moments total = {0};
    for (size_t done = 0; done < count; done += BLOCK_ELEMENTS) {
        const char *block = (const char *)data + done * dtype_size(type);
        merge_moments(&total,
                      measure_block(type, block, MIN(count - done, BLOCK_ELEMENTS), finds_mean));
    }
    return total;
}

static const void *load_parameter(const Parameter *parameter, size_t first, size_t count,
                                  DType computed, BlockBuffer *buffer) {
    const char *data = parameter->data;
    if (first > 0) {
        data += first * parameter->step * dtype_size(parameter->type);
    }
    if (parameter->type == computed) {
        return data;
    }
    return cast_view(parameter->type, data, computed, buffer, parameter->step ? count : 1);
}

void rescale(const Rescaling *rescaling, DType output_type, void *output, size_t count) {
    DType computed = normalization_type(rescaling->input.type);
    size_t mean_step = rescaling->mean.step;
    size_t scale_step = rescaling->scale.step;
    size_t bias_step = rescaling->bias.step;
    for (size_t done = 0; done < count; done += BLOCK_ELEMENTS) {
        size_t length = MIN(count - done, BLOCK_ELEMENTS);
        BlockBuffer buffers[4];
        const void *x = load_parameter(&rescaling->input, done, length, computed, &buffers[0]);
        const void *mean = load_parameter(&rescaling->mean, done, length, computed, &buffers[1]);
        const void *scale = load_parameter(&rescaling->scale, done, length, computed, &buffers[2]);
        const void *bias = load_parameter(&rescaling->bias, done, length, computed, &buffers[3]);
        void *target = (char *)output + done * dtype_size(output_type);
        void *results = computed == output_type ? target : &buffers[0];
        if (computed == WEFT_FLOAT32) {
            f32_normalize(x, results, length, (F32Parameter){mean, mean_step},
                          (float)rescaling->factor, (F32Parameter){scale, scale_step},
                          (F32Parameter){bias, bias_step});
        }
        for (size_t i = 0; i < length && computed == WEFT_FLOAT64; i++) {
            double centered = ((const double *)x)[i] - ((const double *)mean)[i * mean_step];
            ((double *)results)[i] =
                centered * rescaling->factor * ((const double *)scale)[i * scale_step] +
                ((const double *)bias)[i * bias_step];
        }
        cast_view(computed, results, output_type, target, length);
    }
}

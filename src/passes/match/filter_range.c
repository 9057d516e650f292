#include "passes/match/filter_range.h"

#include <math.h>

#include "kernels/int8/quantize_loops.h"

enum { CHUNK = 4096, LARGEST_MULTIPLE = 1 << 12 };

bool is_whole_filter(FilterRange range) {
    return range.largest > 0 && (range.unit >= 1 || range.largest <= range.unit * LARGEST_MULTIPLE);
}

// The value of the last bit that is set.
static float unit_of(float value) {
    int exponent = 0;
    uint32_t digits = (uint32_t)(frexpf(fabsf(value), &exponent) * 0x1p24F);
    return ldexpf((float)(digits & (0 - digits)), exponent - 24);
}

static void measure_run(FilterRange *range, const float *weights, size_t count) {
    for (size_t i = 0; i < count && (range->largest == 0 || is_whole_filter(*range)); i++) {
        if (weights[i] != 0 && isfinite(weights[i])) {
            float unit = unit_of(weights[i]);
            range->unit = range->largest == 0 ? unit : MIN(range->unit, unit);
            range->largest = MAX(range->largest, fabsf(weights[i]));
        }
    }
    FloatRange all = f32_range(weights, count);
    range->largest = MAX(range->largest, MAX(all.high, -all.low));
}

Status measure_filters(const Constant *weights, bool is_transposed, size_t filters,
                       FilterRange *ranges) {
    // Transposed weights are [groups, channels, filters, taps], and others [filters, taps].
    const Shape *shape = &weights->tensor.shape;
    size_t total = shape_count(shape);
    size_t run = shape_span(shape, 1 + is_transposed, shape->rank);
    size_t group_filters = (size_t)shape->dims[is_transposed];
    size_t group_size = MAX(total / filters * group_filters, 1);
    float chunk[CHUNK];
    for (size_t first = 0; first < total; first += CHUNK) {
        size_t end = MIN(first + CHUNK, total);
        TRY(constant_read_as(weights, first, end - first, WEFT_FLOAT32, chunk));
        for (size_t at = first, count = 0; at < end; at += count) {
            // Channels that do not divide into the groups are refused later.
            size_t filter = (at / group_size * group_filters + at / run % group_filters) % filters;
            count = MIN(run - at % run, end - at);
            measure_run(&ranges[filter], chunk + (at - first), count);
        }
    }
    return OK;
}

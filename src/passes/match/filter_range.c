#include "passes/match/filter_range.h"

#include <math.h>

#include "kernels/int8/quantize_loops.h"

enum { CHUNK = 4096, LARGEST_MULTIPLE = 1 << 12 };

bool is_whole_filter(FilterSurvey survey) {
    return survey.largest > 0 &&
           (survey.unit >= 1 || survey.largest <= survey.unit * LARGEST_MULTIPLE);
}

// The value of the last bit that is set.
static float unit_of(float value) {
    int exponent = 0;
    uint32_t digits = (uint32_t)(frexpf(fabsf(value), &exponent) * 0x1p24F);
    return ldexpf((float)(digits & (0 - digits)), exponent - 24);
}

static void survey_run(FilterSurvey *survey, const float *weights, size_t count) {
    for (size_t i = 0; i < count && (survey->largest == 0 || is_whole_filter(*survey)); i++) {
        if (weights[i] != 0 && isfinite(weights[i])) {
            float unit = unit_of(weights[i]);
            survey->unit = survey->largest == 0 ? unit : MIN(survey->unit, unit);
            survey->largest = MAX(survey->largest, fabsf(weights[i]));
        }
    }
    FloatRange range = f32_range(weights, count);
    survey->largest = MAX(survey->largest, MAX(range.high, -range.low));
}

Status survey_filters(const Constant *weights, bool is_transposed, size_t filters,
                      FilterSurvey *surveys) {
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
            survey_run(&surveys[filter], chunk + (at - first), count);
        }
    }
    return OK;
}

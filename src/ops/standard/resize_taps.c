#include "ops/standard/resize_taps.h"

#include <math.h>

bool resize_axis_changes(const ResizeAxis *axis) {
    return axis->input != axis->output || axis->scale != 1 || axis->crop_start != 0 ||
           axis->crop_end != 1;
}

// In float32, as in the frameworks that models are trained with: a position that falls exactly
// between two pixels must round to the same one.
static float source_coordinate(const ResizeAxis *axis, int32_t position) {
    float x = (float)position;
    float last = (float)(axis->input - 1);
    float centered = (x + 0.5F) / axis->scale - 0.5F;
    switch ((ResizeMapping)axis->method.mapping) {
    case MAP_HALF_PIXEL_SYMMETRIC:
        return (float)axis->input / 2 * (1 - (float)axis->output / axis->exact_output) + centered;
    case MAP_PYTORCH_HALF_PIXEL:
        return axis->output > 1 ? centered : 0;
    case MAP_ALIGN_CORNERS:
        return axis->output > 1 ? x * last / (axis->exact_output - 1) : 0;
    case MAP_ASYMMETRIC:
        return x / axis->scale;
    case MAP_TF_HALF_PIXEL:
        return (x + 0.5F) / axis->scale;
    case MAP_CROP:
        return axis->output > 1
                   ? axis->crop_start * last +
                         x * (axis->crop_end - axis->crop_start) * last / (float)(axis->output - 1)
                   : 0.5F * (axis->crop_start + axis->crop_end) * last;
    default:
        return centered;
    }
}

bool resize_is_outside(const ResizeAxis *axis, int32_t position) {
    float x = source_coordinate(axis, position);
    return axis->method.mapping == MAP_CROP && !(x >= 0 && x <= (float)(axis->input - 1));
}

static int32_t clamp_position(const ResizeAxis *axis, double x) {
    return (int32_t)fmin(fmax(x, 0), axis->input - 1);
}

static int32_t nearest_position(const ResizeAxis *axis, double x) {
    ResizeRounding rounding = axis->method.rounding;
    if (rounding == ROUND_HALF_DOWN || rounding == ROUND_HALF_UP) {
        return clamp_position(axis, rounding == ROUND_HALF_UP ? floor(x + 0.5) : ceil(x - 0.5));
    }
    bool rounds_up = rounding == ROUND_UP || (rounding == ROUND_BY_SCALE && axis->scale < 1);
    return clamp_position(axis, rounds_up ? ceil(x) : floor(x));
}

float cubic_weight(float distance, float a) {
    float x = fabsf(distance);
    if (x <= 1) {
        return ((a + 2) * x - (a + 3)) * x * x + 1;
    }
    return x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;
}

// Antialiasing widens the filter by as much as the axis shrinks.
static float filter_scale(const ResizeAxis *axis) {
    return axis->method.antialiases ? MIN(axis->scale, 1) : 1;
}

static uint64_t filter_taps(const ResizeAxis *axis) {
    float radius = axis->method.mode == RESIZE_CUBIC ? 2 : 1;
    return 2 * (uint64_t)ceilf(radius / filter_scale(axis));
}

size_t resize_tap_count(const ResizeAxis *axis) {
    return (size_t)filter_taps(axis);
}

static void fill_taps(const ResizeAxis *axis, double x, Tap *taps, size_t count) {
    const ResizeMethod *method = &axis->method;
    double first = floor(x) + 1 - (double)count / 2;
    float total = 0;
    for (size_t t = 0; t < count; t++) {
        double pixel = first + (double)t;
        float distance = (float)fabs(pixel - x) * filter_scale(axis);
        float weight = method->mode == RESIZE_CUBIC ? cubic_weight(distance, method->cubic_a)
                                                    : MAX(1 - distance, 0);
        int32_t clamped = clamp_position(axis, pixel);
        bool is_excluded = method->excludes_outside && clamped != pixel;
        taps[t] = (Tap){clamped, is_excluded ? 0 : weight};
        total += taps[t].weight;
    }
    bool normalizes = (method->antialiases || method->excludes_outside) && total != 0;
    for (size_t t = 0; t < count && normalizes; t++) {
        taps[t].weight /= total;
    }
}

static uint64_t table_size(const void *key) {
    const ResizeAxis *axis = key;
    bool is_nearest = axis->method.mode == RESIZE_NEAREST;
    return size_product((uint64_t)axis->output,
                        is_nearest ? sizeof(int32_t) : filter_taps(axis) * sizeof(Tap));
}

static Status table_fill(const void *key, void *table) {
    const ResizeAxis *axis = key;
    size_t count = resize_tap_count(axis);
    for (int32_t position = 0; position < axis->output; position++) {
        double x = source_coordinate(axis, position);
        if (axis->method.mode == RESIZE_NEAREST) {
            ((int32_t *)table)[position] = nearest_position(axis, x);
        } else {
            fill_taps(axis, x, (Tap *)table + (size_t)position * count, count);
        }
    }
    return OK;
}

Status resize_table(Call *call, const ResizeAxis *axis, const void **table) {
    static const TableKind kind = {table_size, table_fill};
    return call_table(call, &kind, axis, sizeof *axis, table);
}

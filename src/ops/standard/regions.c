// RoiAlign and MaxRoiPool cut regions of an image into bins. They compute in float32 with the
// channels last, and the bins are shared among the threads.
#include <math.h>

#include "kernels/blend.h"
#include "kernels/move.h"
#include "ops/shared/adapters.h"

enum { ROI_ALIGN, ROI_POOL };

// Along one side of a bin. It bounds the time that a stray coordinate can take.
enum { MOST_SAMPLES = 4096 };

// Arrays of two are the height and then the width.
typedef struct {
    int64_t bins[2];
    float scale;
    int samples; // 0 for about one to a pixel.
    bool takes_largest;
    bool shifts_half_pixel;
} Regions;

typedef struct {
    InputAdapter image;
    InputAdapter boxes;
    ResultAdapter result;
} RegionsPlan;

typedef struct {
    const Call *call;
    const float *image;
    const float *boxes;
    float *output;
} Pooling;

// A region along one axis.
typedef struct {
    float start;
    float bin;
    float samples;
    int32_t length; // Of the image.
} Extent;

static void regions_infer(Node *node) {
    const Shape *image = &input_fact(node, 0)->shape;
    infer_same_type(node);
    infer_shape(node, 0,
                SHAPE(UNKNOWN, image->rank == 4 ? image->dims[1] : UNKNOWN, UNKNOWN, UNKNOWN));
}

static Status regions_prepare(Setup *setup) {
    Regions *op = setup->op;
    Node *node = setup->node;
    op->scale = node_float(node, "spatial_scale", 1);
    if (node->op->variant == ROI_POOL) {
        Ints bins = node_ints(node, "pooled_shape");
        REQUIRE(bins.count == 2, "'pooled_shape' has %zu values, not 2", bins.count);
        op->bins[0] = bins.values[0];
        op->bins[1] = bins.values[1];
        return OK;
    }
    const char *mapping = "coordinate_transformation_mode";
    int64_t samples = node_int(node, "sampling_ratio", 0);
    REQUIRE(samples >= 0 && samples <= MOST_SAMPLES, "'sampling_ratio' %lld is not from 0 to %d",
            (long long)samples, MOST_SAMPLES);
    op->samples = (int)samples;
    op->bins[0] = node_int(node, "output_height", 1);
    op->bins[1] = node_int(node, "output_width", 1);
    op->takes_largest = node_choice(node, "mode", "avg|max") == 1;
    op->shifts_half_pixel = (node->opset >= 16 || node_has(node, mapping)) &&
                            node_choice(node, mapping, "half_pixel|output_half_pixel") == 0;
    return OK;
}

// MaxRoiPool has the image's number before each box's corners.
static size_t box_size(const Call *call) {
    return call_variant(call) == ROI_POOL ? 5 : 4;
}

static Status regions_reshape(Call *call) {
    const Regions *op = call->op;
    RegionsPlan *plan = call->plan;
    const Shape *image = &call->in[0]->shape;
    TRY(check_rank(call, 0, 4, 4));
    TRY(check_rank(call, 1, 2, 2));
    TRY(check_same_type(call, 0, 1, 1));
    int64_t count = call->in[1]->shape.dims[0];
    TRY(check_shape(call, 1, SHAPE(count, (int64_t)box_size(call))));
    if (call_variant(call) == ROI_ALIGN) {
        TRY(check_type(call, 2, T_INDEX));
        TRY(check_count(call, 2, (size_t)count));
    }
    REQUIRE(count == 0 || shape_span(image, 2, 4) > 0, "an image of shape %s has no pixels",
            shape_text(image).text);
    plan->result = (ResultAdapter){.shape = *SHAPE(count, image->dims[1], op->bins[0], op->bins[1]),
                                   .type = WEFT_FLOAT32,
                                   .moves_channels = true};
    TRY(plan_input(call, 0, WEFT_FLOAT32, true, &plan->image));
    TRY(plan_input(call, 1, WEFT_FLOAT32, false, &plan->boxes));
    return plan_result(call, &plan->result);
}

static double image_number(const Pooling *job, size_t region) {
    return call_variant(job->call) == ROI_POOL ? job->boxes[region * 5]
                                               : tensor_float(job->call->in[2], region);
}

static Extent find_extent(const Pooling *job, size_t region, int axis) {
    const Regions *op = job->call->op;
    const float *corners = job->boxes + (region + 1) * box_size(job->call) - 4;
    float shift = op->shifts_half_pixel ? 0.5F : 0;
    float start = corners[1 - axis] * op->scale - shift;
    float end = corners[3 - axis] * op->scale - shift;
    if (call_variant(job->call) == ROI_POOL) {
        start = roundf(start);
        end = roundf(end) + 1;
    }
    float size = !op->shifts_half_pixel && end - start < 1 ? 1 : end - start;
    float bin = size / (float)op->bins[axis];
    return (Extent){start, bin, op->samples > 0 ? (float)op->samples : ceilf(MAX(bin, 0)),
                    (int32_t)job->call->in[0]->shape.dims[2 + axis]};
}

static void fill_pixel(float *pixel, size_t channels, float value) {
    repeat_run((char *)pixel, (const char *)&value, channels, sizeof value);
}

// The two pixels around a sample. False if it is more than a pixel outside the image.
static bool sample_taps(const Extent *extent, size_t bin, int sample, Tap taps[2]) {
    float x = extent->start + (float)bin * extent->bin +
              ((float)sample + 0.5F) * extent->bin / extent->samples;
    if (!(x >= -1 && (double)x <= extent->length)) {
        return false;
    }
    int32_t last = extent->length - 1;
    int32_t low = (int32_t)MIN((double)MAX(x, 0), last);
    float fraction = low < last ? MAX(x, 0) - (float)low : 0;
    taps[0] = (Tap){low, 1 - fraction};
    taps[1] = (Tap){MIN(low + 1, last), fraction};
    return true;
}

// The standard's maximum is that of the weighted terms, rather than of the samples that they make.
static void align_bin(const Regions *op, const Extent extents[2], const size_t bin[2],
                      const float *image, size_t channels, float *result) {
    float count = extents[0].samples * extents[1].samples;
    float share = op->takes_largest ? 1 : 1 / count;
    int inside = 0;
    fill_pixel(result, channels, op->takes_largest ? -INFINITY : 0);
    for (int y = 0; y < (int)extents[0].samples; y++) {
        Tap rows[2];
        Tap columns[2];
        bool has_rows = sample_taps(&extents[0], bin[0], y, rows);
        for (int x = 0; has_rows && x < (int)extents[1].samples; x++) {
            bool has_columns = sample_taps(&extents[1], bin[1], x, columns);
            inside += has_columns;
            for (int t = 0; has_columns && t < 4; t++) {
                int32_t pixel = rows[t / 2].pixel * extents[1].length + columns[t % 2].pixel;
                f32_merge_weighted(result, image + (size_t)pixel * channels,
                                   rows[t / 2].weight * columns[t % 2].weight * share, channels,
                                   op->takes_largest);
            }
        }
    }
    // A sample outside the image is a zero, and so is a bin that has no samples.
    bool has_zero = op->takes_largest && (inside == 0 || (float)inside < count);
    for (size_t channel = 0; has_zero && channel < channels; channel++) {
        result[channel] = MAX(result[channel], 0);
    }
}

static void pool_bin(const Extent extents[2], const size_t bin[2], const float *image,
                     size_t channels, float *result) {
    size_t first[2];
    size_t end[2];
    for (int axis = 0; axis < 2; axis++) {
        const Extent *extent = &extents[axis];
        double low = (double)floorf((float)bin[axis] * extent->bin) + extent->start;
        double high = (double)ceilf((float)(bin[axis] + 1) * extent->bin) + extent->start;
        first[axis] = (size_t)fmin(fmax(low, 0), extent->length);
        end[axis] = (size_t)fmin(fmax(high, 0), extent->length);
    }
    fill_pixel(result, channels, first[0] < end[0] && first[1] < end[1] ? -INFINITY : 0);
    for (size_t y = first[0]; y < end[0]; y++) {
        for (size_t x = first[1]; x < end[1]; x++) {
            f32_merge_weighted(result, image + (y * (size_t)extents[1].length + x) * channels, 1,
                               channels, true);
        }
    }
}

static void pool_bins(void *context, size_t begin, size_t end, int worker) {
    (void)worker;
    const Pooling *job = context;
    const Regions *op = job->call->op;
    const Shape *shape = &job->call->in[0]->shape;
    size_t channels = (size_t)shape->dims[1];
    size_t width = (size_t)op->bins[1];
    size_t bins = (size_t)op->bins[0] * width;
    for (size_t region = begin / bins; region * bins < end; region++) {
        const float *image =
            job->image + (size_t)image_number(job, region) * shape_span(shape, 1, 4);
        Extent extents[2] = {find_extent(job, region, 0), find_extent(job, region, 1)};
        for (; begin < MIN(end, (region + 1) * bins); begin++) {
            size_t bin[2] = {begin % bins / width, begin % width};
            float *result = job->output + begin * channels;
            if (call_variant(job->call) == ROI_POOL) {
                pool_bin(extents, bin, image, channels, result);
            } else {
                align_bin(op, extents, bin, image, channels, result);
            }
        }
    }
}

// About how many pixels a bin of this region reads.
static uint64_t bin_taps(const Pooling *job, size_t region) {
    uint64_t taps = 1;
    for (int axis = 0; axis < 2; axis++) {
        Extent extent = find_extent(job, region, axis);
        taps *=
            (uint64_t)(call_variant(job->call) == ROI_POOL ? fmin(extent.samples + 1, extent.length)
                                                           : 2 * extent.samples + 1);
    }
    return taps;
}

static Status check_region(const Pooling *job, size_t region) {
    int64_t images = job->call->in[0]->shape.dims[0];
    double number = image_number(job, region);
    REQUIRE(number >= 0 && number < (double)images, "region %zu is in none of the %lld images",
            region, (long long)images);
    for (int axis = 0; axis < 2; axis++) {
        Extent extent = find_extent(job, region, axis);
        REQUIRE(isfinite(extent.start) && isfinite(extent.bin), "region %zu is not finite", region);
        REQUIRE(call_variant(job->call) == ROI_POOL || extent.samples <= MOST_SAMPLES,
                "the bins of region %zu are more than %d pixels across", region, MOST_SAMPLES);
    }
    return OK;
}

static Status regions_run(Call *call) {
    const RegionsPlan *plan = call->plan;
    const int64_t *dims = call->out[0]->shape.dims;
    Pooling job = {call, adapt_input(call, &plan->image), adapt_input(call, &plan->boxes),
                   begin_result(call, &plan->result).output};
    uint64_t most_taps = 0;
    for (size_t region = 0; region < (size_t)dims[0]; region++) {
        TRY(check_region(&job, region));
        most_taps = MAX(most_taps, bin_taps(&job, region));
    }
    paced_ranges(call_pace(call), (size_t)(dims[0] * dims[2] * dims[3]),
                 most_taps * (uint64_t)(dims[1] + 32), pool_bins, &job);
    finish_result(call, &plan->result);
    return OK;
}

#define REGIONS(operator_name, first_opset, input_count, which) \
    {.name = (operator_name),                                   \
     .since = (first_opset),                                    \
     .inputs = {(input_count), (input_count)},                  \
     .variant = (which),                                        \
     .types = T_FLOAT,                                          \
     .op_size = sizeof(Regions),                                \
     .plan_size = sizeof(RegionsPlan),                          \
     .infer = regions_infer,                                    \
     .prepare = regions_prepare,                                \
     .reshape = regions_reshape,                                \
     .run = regions_run}

const Operator regions_operators[] = {
    REGIONS("RoiAlign", 10, 3, ROI_ALIGN),
    REGIONS("MaxRoiPool", 1, 2, ROI_POOL),
    {0},
};

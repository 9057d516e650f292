// The box operators of two-stage detectors, as Caffe2 defined them.
#include <math.h>

#include "kernels/sort/rank.h"
#include "ops/core/elements.h"
#include "ops/weft/domain.h"

// ---- CollectRpnProposals ----

enum { PROPOSAL_WIDTH = 5 };

static Status collect_prepare(Setup *setup) {
    Node *node = setup->node;
    int64_t lowest = node_int(node, "rpn_min_level", 2);
    int64_t highest = node_int(node, "rpn_max_level", 6);
    int64_t limit = node_int(node, "rpn_post_nms_topN", 2000);
    REQUIRE(lowest <= highest && node->input_count % 2 == 0 &&
                (uint64_t)highest - (uint64_t)lowest + 1 == (uint64_t)node->input_count / 2,
            "levels %lld to %lld cannot have %d inputs", (long long)lowest, (long long)highest,
            node->input_count);
    REQUIRE(limit >= 1, "rpn_post_nms_topN must be at least 1, not %lld", (long long)limit);
    *(int64_t *)setup->op = limit;
    return OK;
}

// Glow's writer drops the attributes, and then the defaults would be a guess.
static Status bare_collect_prepare(Setup *setup) {
    TRY(node_require(setup->node, "rpn_post_nms_topN"));
    return collect_prepare(setup);
}

static Status collect_reshape(Call *call) {
    int levels = call->input_count / 2;
    int64_t total = 0;
    for (int level = 0; level < levels; level++) {
        TRY(check_vector(call, levels + level, TYPE_BIT(call->in[0]->type)));
        int64_t count = call->in[levels + level]->shape.dims[0];
        REQUIRE(is_present(call->in[level]), "input %d is missing", level);
        TRY(check_same_type(call, 0, level, level));
        TRY(check_shape(call, level, SHAPE(count, PROPOSAL_WIDTH)));
        total += count;
    }
    TRY(reserve_scratch(call, (uint64_t)total, 2 * sizeof(Ranked), call->plan));
    int64_t kept = MIN(total, *(const int64_t *)call->op);
    return set_output(call, 0, call->in[0]->type, SHAPE(kept, PROPOSAL_WIDTH));
}

static Status collect_run(Call *call) {
    Ranked *proposals = scratch_at(call, *(const size_t *)call->plan);
    size_t count = 0;
    for (int i = call->input_count / 2; i < call->input_count; i++) {
        for (size_t row = 0; row < (size_t)call->in[i]->shape.dims[0]; row++, count++) {
            proposals[count] = (Ranked){float_key(-tensor_float(call->in[i], row)), count};
        }
    }
    ranked_sort(proposals, proposals + count, count);
    for (size_t i = 0; i < (size_t)call->out[0]->shape.dims[0]; i++) {
        const Tensor *const *level = call->in;
        size_t row = proposals[i].index;
        for (; row >= (size_t)(*level)->shape.dims[0]; level++) {
            row -= (size_t)(*level)->shape.dims[0];
        }
        copy_elements(call->out[0], i * PROPOSAL_WIDTH, *level, row * PROPOSAL_WIDTH,
                      PROPOSAL_WIDTH);
    }
    return OK;
}

// ---- BBoxTransform. Arrays of two are for x and y. ----

enum { ANGLE = 4, MOST_COORDINATES = 5 };

typedef struct {
    size_t coordinates;
    float weights[4];
    float extra; // What a box is wider than the distance between its corners: 1 or 0.
    bool applies_scale;
    bool bounds_angle;
    float lowest_angle;
    float highest_angle;
    float clipping_angle;
} BoxTransform;

typedef struct {
    float size[2];
    float scale;
} Image;

static Status transform_prepare(Setup *setup) {
    Node *node = setup->node;
    BoxTransform *op = setup->op;
    Floats weights = node_floats(node, "weights");
    bool is_rotated = node_flag(node, "rotated", false);
    *op = (BoxTransform){.coordinates = is_rotated ? MOST_COORDINATES : 4,
                         .extra = node_flag(node, "legacy_plus_one", true) ? 1 : 0,
                         .applies_scale = node_flag(node, "apply_scale", true),
                         .bounds_angle = is_rotated && node_flag(node, "angle_bound_on", true),
                         .lowest_angle = (float)node_int(node, "angle_bound_lo", -90),
                         .highest_angle = (float)node_int(node, "angle_bound_hi", 90),
                         .clipping_angle = node_float(node, "clip_angle_thresh", 1)};
    REQUIRE(!node_has(node, "weights") || weights.count == 4, "it needs 4 weights, not %zu",
            weights.count);
    for (size_t i = 0; i < 4; i++) {
        op->weights[i] = weights.count ? weights.values[i] : 1;
        REQUIRE(op->weights[i] != 0, "weight %zu is 0", i);
    }
    float period = op->highest_angle - op->lowest_angle;
    REQUIRE(!op->bounds_angle || (period > 0 && floorf(period / 180) * 180 == period),
            "the angle's bounds %g and %g are not a multiple of 180 apart", op->lowest_angle,
            op->highest_angle);
    return OK;
}

// Glow's writer drops this attribute, among others.
static Status bare_transform_prepare(Setup *setup) {
    TRY(node_require(setup->node, "rotated"));
    return transform_prepare(setup);
}

static Status transform_reshape(Call *call) {
    const BoxTransform *op = call->op;
    int64_t coordinates = (int64_t)op->coordinates;
    for (int i = 0; i < 3; i++) {
        TRY(check_rank(call, i, 2, 2));
    }
    const int64_t *rois = call->in[0]->shape.dims;
    const int64_t *deltas = call->in[1]->shape.dims;
    int64_t images = call->in[2]->shape.dims[0];
    TRY(check_same_type(call, 0, 1, 2));
    TRY(check_shape(call, 2, SHAPE(images, 3)));
    REQUIRE(rois[1] == coordinates + 1 || (rois[1] == coordinates && images == 1),
            "rois of %lld values do not suit %lld coordinates and %lld images", (long long)rois[1],
            (long long)coordinates, (long long)images);
    REQUIRE(deltas[0] == rois[0] && deltas[1] % coordinates == 0,
            "deltas of %s do not suit %lld rois of %lld coordinates",
            shape_text(&call->in[1]->shape).text, (long long)rois[0], (long long)coordinates);
    TRY(set_output_like(call, 0, call->in[1]));
    return set_output(call, 1, call->in[0]->type, SHAPE(images));
}

static float clamp_to_image(const BoxTransform *op, float value, float size) {
    return MAX(MIN(value, size - op->extra), 0);
}

static float turn(const BoxTransform *op, float degrees, float radians) {
    float angle = degrees + radians * 57.29577951F;
    float period = op->bounds_angle ? op->highest_angle - op->lowest_angle : 0;
    if (angle < op->lowest_angle) {
        return angle + period;
    }
    return angle > op->highest_angle ? angle - period : angle;
}

// Turns the deltas in `box` into a box.
static void move_box(const BoxTransform *op, const Image *image, const float *roi, float *box) {
    const float largest_growth = 4.135166557F; // ln(1000 / 16)
    bool is_rotated = op->coordinates == MOST_COORDINATES;
    float rescale = op->applies_scale ? image->scale : 1;
    if (is_rotated) {
        box[ANGLE] = turn(op, roi[ANGLE], box[ANGLE]);
    }
    for (size_t i = 0; i < 2; i++) {
        float first = roi[i] / image->scale;
        float second = roi[i + 2] / image->scale;
        float size = is_rotated ? second : second - first + op->extra;
        float center = (is_rotated ? first : first + size / 2) + box[i] / op->weights[i] * size;
        size *= (float)exp(MIN(box[i + 2] / op->weights[i + 2], largest_growth));
        if (!is_rotated) {
            first = clamp_to_image(op, center - size / 2, image->size[i]);
            second = clamp_to_image(op, center + size / 2 - op->extra, image->size[i]);
        } else if (fabsf(box[ANGLE]) <= op->clipping_angle) {
            float low = clamp_to_image(op, center - (size - op->extra) / 2, image->size[i]);
            float high = clamp_to_image(op, center + (size - op->extra) / 2, image->size[i]);
            first = (low + high) / 2;
            second = high - low + op->extra;
        } else {
            first = center;
            second = size;
        }
        box[i] = first * rescale;
        box[i + 2] = second * rescale;
    }
}

static Status read_image(const Tensor *information, size_t index, Image *image) {
    float values[3];
    load_floats(information, 3 * index, 3, values);
    float scale = values[2];
    REQUIRE(scale > 0, "image %zu has scale %g", index, scale);
    *image = (Image){{truncf(values[1] / scale + 0.5F), truncf(values[0] / scale + 0.5F)}, scale};
    return OK;
}

static Status transform_run(Call *call) {
    const BoxTransform *op = call->op;
    size_t rows = (size_t)call->in[0]->shape.dims[0];
    size_t roi_width = (size_t)call->in[0]->shape.dims[1];
    size_t width = (size_t)call->in[1]->shape.dims[1];
    bool has_index = roi_width > op->coordinates;
    float roi[MOST_COORDINATES + 1] = {0};
    size_t row = 0;
    for (size_t index = 0; index < (size_t)call->in[2]->shape.dims[0]; index++) {
        Image image;
        size_t first_row = row;
        TRY(read_image(call->in[2], index, &image));
        for (; row < rows; row++) {
            load_floats(call->in[0], row * roi_width, roi_width, roi + !has_index);
            if (roi[0] != (float)index) {
                break;
            }
            for (size_t at = row * width; at < (row + 1) * width; at += op->coordinates) {
                float box[MOST_COORDINATES];
                load_floats(call->in[1], at, op->coordinates, box);
                move_box(op, &image, roi + 1, box);
                store_floats(call->out[0], at, op->coordinates, box);
            }
        }
        if (wants_output(call, 1)) {
            store_int(call->out[1], index, (int64_t)(row - first_row));
        }
    }
    REQUIRE(row == rows, "roi %zu names image %g, which is out of order or not one of %lld", row,
            tensor_float(call->in[0], row * roi_width), (long long)call->in[2]->shape.dims[0]);
    return OK;
}

#define COLLECT(prepare_hook)                                                         \
    .inputs = {2, VARIADIC}, .op_size = sizeof(int64_t), .plan_size = sizeof(size_t), \
    .types = T_REAL, .infer = infer_same_rank, .prepare = (prepare_hook),             \
    .reshape = collect_reshape, .run = collect_run

#define TRANSFORM(prepare_hook)                                                            \
    .inputs = {3, 3}, .outputs = {1, 2}, .op_size = sizeof(BoxTransform), .types = T_REAL, \
    .infer = infer_same_type, .prepare = (prepare_hook), .reshape = transform_reshape,     \
    .run = transform_run

const Operator weft_box_operators[] = {
    WEFT(CollectRpnProposals, COLLECT(collect_prepare)),
    CAFFE2(CollectRpnProposals, COLLECT(collect_prepare)),
    BARE(CollectRpnProposals, COLLECT(bare_collect_prepare)),
    WEFT(BBoxTransform, TRANSFORM(transform_prepare)),
    CAFFE2(BBoxTransform, TRANSFORM(transform_prepare)),
    BARE(BBoxTransform, TRANSFORM(bare_transform_prepare)),
    {0},
};

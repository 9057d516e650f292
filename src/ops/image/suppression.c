// NonMaxSuppression. Each class of each image is a task of its own.
//
// A task sorts its candidates, and then compares each with all the boxes kept so far.
#include <string.h>

#include "kernels/image/overlap.h"
#include "kernels/sort/rank.h"
#include "ops/core/operator.h"
#include "ops/core/task_slots.h"
#include "ops/core/work.h"

enum { COST_PER_BOX = 256 };

typedef struct {
    const float *boxes;
    const float *scores;
    size_t box_count;
    size_t class_count;
    size_t task_count;
    bool has_centers;
    size_t most_kept;
    float overlap_threshold;
    bool has_score_threshold;
    float score_threshold;

    // For each slot: two lists of candidates, their sort, and the boxes kept so far.
    Ranked *candidates;
    RankedSort *sorts;
    float *kept_groups;
    size_t kept_floats;

    // For each task: how many boxes it keeps, and then room for `most_kept` of their numbers.
    int32_t *results;
} Suppression;

static void read_box(const Suppression *job, const float *numbers, float box[BOX_FIELDS]) {
    for (int axis = 0; axis < 2; axis++) {
        float a = numbers[axis];
        float b = numbers[axis + 2];
        float corner = job->has_centers ? a - b / 2 : a;
        float opposite = job->has_centers ? a + b / 2 : b;
        box[BOX_TOP + axis] = MIN(corner, opposite);
        box[BOX_BOTTOM + axis] = MAX(corner, opposite);
    }
    box[BOX_AREA] = (box[BOX_BOTTOM] - box[BOX_TOP]) * (box[BOX_RIGHT] - box[BOX_LEFT]);
}

// Tells whether the candidates are in order. Until their sort starts, it only counts them.
static bool rank_candidates(const Suppression *job, Piece *piece, Ranked *candidates) {
    const float *scores = job->scores + piece->task * job->box_count;
    RankedSort *sort = &job->sorts[piece->slot];
    ItemRange due = piece_items(piece, 0, job->box_count, COST_PER_BOX);
    size_t count = due.begin > 0 ? sort->count : 0;
    for (size_t i = due.begin; i < due.end; i++) {
        if (scores[i] > job->score_threshold || !job->has_score_threshold) {
            candidates[count++] = (Ranked){~float_key(scores[i]), i};
        }
    }
    sort->count = count;
    if (due.end < job->box_count) {
        return false;
    }
    if (due.begin < due.end) {
        ranked_sort_start(sort, candidates, candidates + job->box_count, count);
    }
    return ranked_sort_resume(sort, (size_t)(piece->budget / RANK_VISIT_COST) + 1);
}

static bool suppress_class(void *context, Piece *piece) {
    const Suppression *job = context;
    size_t task = piece->task;
    size_t slot = piece->slot;
    Ranked *candidates = job->candidates + slot * 2 * job->box_count;
    float *groups = job->kept_groups + slot * job->kept_floats;
    int32_t *result = job->results + task * (job->most_kept + 1);
    const float *boxes = job->boxes + task / job->class_count * job->box_count * 4;
    if (!rank_candidates(job, piece, candidates)) {
        return false;
    }
    size_t count = job->sorts[slot].count;
    ItemRange due = piece_items(piece, job->box_count, count, job->most_kept + COST_PER_BOX);
    size_t kept = due.begin > 0 ? (size_t)result[0] : 0;
    for (size_t i = due.begin; i < due.end && kept < job->most_kept; i++) {
        float box[BOX_FIELDS];
        read_box(job, boxes + candidates[i].index * 4, box);
        if (f32_box_overlaps(box, groups, divide_up(kept, BOX_GROUP), job->overlap_threshold)) {
            continue;
        }
        float *group = groups + kept / BOX_GROUP * BOX_GROUP * BOX_FIELDS;
        if (kept % BOX_GROUP == 0) {
            memset(group, 0, sizeof(float[BOX_FIELDS][BOX_GROUP]));
        }
        for (size_t field = 0; field < BOX_FIELDS; field++) {
            group[field * BOX_GROUP + kept % BOX_GROUP] = box[field];
        }
        result[++kept] = (int32_t)candidates[i].index;
    }
    result[0] = (int32_t)kept;
    return due.end == count || kept == job->most_kept;
}

static Status read_inputs(const Call *call, Suppression *job) {
    const Shape *scores = &call->in[1]->shape;
    int64_t most_kept = 0;
    double overlap = 0;
    double score = 0;
    TRY(check_type(call, 1, T_F32));
    TRY(check_rank(call, 1, 3, 3));
    TRY(check_shape(call, 0, SHAPE(scores->dims[0], scores->dims[2], 4)));
    TRY(read_int(call, 2, &most_kept));
    TRY(read_float(call, 3, &overlap));
    TRY(read_float(call, 4, &score));
    REQUIRE(overlap >= 0 && overlap <= 1, "'iou_threshold' must be from 0 to 1");
    *job = (Suppression){.boxes = call->in[0]->data,
                         .scores = call->in[1]->data,
                         .box_count = (size_t)scores->dims[2],
                         .class_count = (size_t)scores->dims[1],
                         .has_centers = *(const bool *)call->op,
                         .most_kept = (size_t)MIN(MAX(most_kept, 0), scores->dims[2]),
                         .overlap_threshold = (float)overlap,
                         .has_score_threshold = is_present(call->in[4]),
                         .score_threshold = (float)score};
    job->task_count = job->most_kept == 0 ? 0 : shape_span(scores, 0, 2);
    job->kept_floats = round_up(job->most_kept, BOX_GROUP) * BOX_FIELDS;
    return OK;
}

static Status output_kept(Call *call, const Suppression *job) {
    int64_t total = 0;
    for (size_t task = 0; task < job->task_count; task++) {
        total += job->results[task * (job->most_kept + 1)];
    }
    TRY(create_output(call, 0, WEFT_INT64, SHAPE(total, 3)));
    int64_t *row = call->out[0]->data;
    for (size_t task = 0; task < job->task_count; task++) {
        const int32_t *result = job->results + task * (job->most_kept + 1);
        for (int32_t i = 1; i <= result[0]; i++) {
            *row++ = (int64_t)(task / job->class_count);
            *row++ = (int64_t)(task % job->class_count);
            *row++ = result[i];
        }
    }
    return OK;
}

static void suppression_infer(Node *node) {
    infer_type(node, 0, WEFT_INT64);
    infer_shape(node, 0, SHAPE(UNKNOWN, 3));
}

static Status suppression_prepare(Setup *setup) {
    *(bool *)setup->op = node_flag(setup->node, "center_point_box", false);
    return OK;
}

static Status start_job(Call *call, Suppression *job) {
    TRY(read_inputs(call, job));
    uint64_t slots = task_slot_count(job->task_count);
    uint64_t results = (uint64_t)job->task_count * (job->most_kept + 1);

    TRY_ALLOC(job->candidates = call_temporary(call, slots * 2 * job->box_count, sizeof(Ranked)));
    TRY_ALLOC(job->sorts = call_temporary(call, slots, sizeof(RankedSort)));
    TRY_ALLOC(job->kept_groups = call_temporary(call, slots * job->kept_floats, sizeof(float)));
    TRY_ALLOC(job->results = call_temporary(call, results, sizeof(int32_t)));
    return OK;
}

static Status suppression_run(Call *call) {
    Suppression job;
    TRY(start_job(call, &job));
    uint64_t cost = (uint64_t)job.box_count * (job.most_kept + COST_PER_BOX);
    TRY(work_long_tasks(call, job.task_count, cost, suppress_class, &job));
    return output_kept(call, &job);
}

const Operator suppression_operators[] = {
    {.id = ONNX_NonMaxSuppression,
     .since = 10,
     .inputs = {2, 5},
     .types = T_F32,
     .flags = OP_DATA_DEPENDENT,
     .op_size = sizeof(bool),

     .infer = suppression_infer,
     .prepare = suppression_prepare,
     .run = suppression_run},
    {0},
};

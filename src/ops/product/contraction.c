// internal:Contract is one step of an Einsum, as a batch of matrix products. An operand is copied
// only if its rows or its depth are not evenly spaced. A lone operand is summed by multiplying it
// with ones.
#include <string.h>

#include "base/memory.h"
#include "ops/movement/view.h"
#include "ops/product/adapters.h"
#include "ops/product/batched_product.h"
#include "ops/product/contraction.h"

// The axes of the ellipsis are labelled from its last, 0, backward; the letters follow.
enum { LABEL_COUNT = MAX_RANK + ('z' - 'A' + 1) };
enum { LEFT, RIGHT, RESULT, TERM_COUNT };
typedef enum { BATCH, ROWS, COLUMNS, DEPTH } Role;

// The roles of each term's matrix axes, outer and inner.
static const Role matrix_roles[TERM_COUNT][2] = {{ROWS, DEPTH}, {DEPTH, COLUMNS}, {ROWS, COLUMNS}};

typedef struct {
    const char *terms[TERM_COUNT];
} Contraction;

typedef struct {
    int ellipsis_rank;
    int64_t extents[LABEL_COUNT];
    uint8_t holders[LABEL_COUNT]; // A bit for each term that has the label.
    int32_t strides[TERM_COUNT][LABEL_COUNT];
    uint8_t order[3 * MAX_RANK]; // The result's labels, and then the summed ones.
    int count;
} Labels;

typedef struct {
    Gemm gemm;
    InputAdapter inputs[2];
    ResultAdapter result;
    View views[TERM_COUNT]; // With the axes in the order of batch, outer and inner.
    bool is_copied[TERM_COUNT];
    size_t copies[TERM_COUNT];
    bool only_moves;
} ContractionPlan;

static Status contraction_prepare(Setup *setup) {
    *(Contraction *)setup->op = (Contraction){{node_string(setup->node, CONTRACT_LEFT, ""),
                                               node_string(setup->node, CONTRACT_RIGHT, ""),
                                               node_string(setup->node, CONTRACT_RESULT, "")}};
    return OK;
}

static int letter_count(const char *term) {
    return (int)strlen(term) - (strchr(term, '.') != NULL);
}

// The label of an axis, when the term's ellipsis stands for `ellipsis_rank` axes.
static int label_at(const char *term, int axis, int ellipsis_rank) {
    const char *ellipsis = strchr(term, '.');
    if (ellipsis && axis >= ellipsis - term) {
        int past = (int)(ellipsis - term) + ellipsis_rank;
        if (axis < past) {
            return past - 1 - axis;
        }
        axis -= ellipsis_rank - 1;
    }
    return MAX_RANK + term[axis] - 'A';
}

static Status label_input(const Call *call, int index, Labels *labels) {
    const char *term = ((const Contraction *)call->op)->terms[index];
    View view = view_of(call->in[index]);
    int ellipsis_rank = view.rank - letter_count(term);
    REQUIRE(ellipsis_rank == 0 || (ellipsis_rank > 0 && strchr(term, '.')),
            "the term '%s' does not fit the shape %s", term,
            shape_text(&call->in[index]->shape).text);
    labels->ellipsis_rank = MAX(labels->ellipsis_rank, ellipsis_rank);
    int64_t own_extents[LABEL_COUNT] = {0};
    for (int axis = 0; axis < view.rank; axis++) {
        int label = label_at(term, axis, ellipsis_rank);
        int64_t extent = view.axes[axis].count;
        int64_t known = labels->holders[label] ? labels->extents[label] : extent;
        // A diagonal's axes do not broadcast against each other.
        bool is_diagonal = labels->holders[label] & (1U << index);
        int64_t other = is_diagonal ? own_extents[label] : known;
        own_extents[label] = extent;
        REQUIRE(extent == other || (!is_diagonal && (extent == 1 || other == 1)),
                "axis %d of the term '%s' has %lld elements, but %lld elsewhere", axis, term,
                (long long)extent, (long long)other);
        labels->extents[label] = known == 1 ? extent : known;
        labels->holders[label] |= (uint8_t)(1U << index);
        labels->strides[index][label] += extent > 1 ? view.axes[axis].stride : 0;
    }
    return OK;
}

static Status label_result(const Call *call, Labels *labels, Shape *shape) {
    const Contraction *op = call->op;
    const char *term = op->terms[RESULT];
    int rank = letter_count(term) + (strchr(term, '.') ? labels->ellipsis_rank : 0);
    TRY(check_rank_limit(rank));
    shape->rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        int label = label_at(term, axis, labels->ellipsis_rank);
        shape->dims[axis] = labels->extents[label];
        labels->holders[label] |= 1U << RESULT;
        labels->order[labels->count++] = (uint8_t)label;
    }
    TRY(shape_check(shape, call->in[0]->type));
    for (int axis = 0; axis < rank; axis++) {
        labels->strides[RESULT][labels->order[axis]] = (int32_t)shape_span(shape, axis + 1, rank);
    }
    for (int index = 0; index < call->input_count; index++) {
        int input_rank = call->in[index]->shape.rank;
        for (int axis = 0; axis < input_rank; axis++) {
            int label =
                label_at(op->terms[index], axis, input_rank - letter_count(op->terms[index]));
            if (!memchr(labels->order, label, (size_t)labels->count)) {
                labels->order[labels->count++] = (uint8_t)label;
            }
        }
    }
    return OK;
}

static Role role_of(const Labels *labels, int label) {
    unsigned holders = labels->holders[label];
    if (!(holders & (1U << RESULT))) {
        return DEPTH;
    }
    if (!(holders & (1U << RIGHT))) {
        return ROWS;
    }
    return holders & (1U << LEFT) ? BATCH : COLUMNS;
}

// The axes of one role, taken as a single one.
typedef struct {
    uint64_t count;
    size_t stride;
    bool is_even;
} MergedAxes;

static MergedAxes add_axes(const Labels *labels, int term, Role role, View *view) {
    MergedAxes merged = {.count = 1, .stride = 1, .is_even = true};
    for (int i = 0; i < labels->count; i++) {
        int label = labels->order[i];
        int64_t extent = labels->extents[label];
        int32_t stride = labels->strides[term][label];
        if (role_of(labels, label) == role && extent != 1) {
            view_add_axis(view, extent, stride);
            merged.is_even &= merged.count == 1 || (int64_t)merged.stride == extent * stride;
            merged.count = size_product(merged.count, (uint64_t)extent);
            merged.stride = (size_t)stride;
        }
    }
    return merged;
}

// Gives the product one term's extents and strides: its own, or those of a dense copy.
static Status plan_term(Call *call, const Labels *labels, int term) {
    ContractionPlan *plan = call->plan;
    Gemm *gemm = &plan->gemm;
    View *view = &plan->views[term];
    *view = (View){.element_size = dtype_size(gemm->type)};
    uint64_t count = add_axes(labels, term, BATCH, view).count;
    gemm->batch_rank = view->rank;
    MergedAxes outer = add_axes(labels, term, matrix_roles[term][0], view);
    MergedAxes inner = add_axes(labels, term, matrix_roles[term][1], view);
    count = size_product(count, size_product(outer.count, inner.count));
    REQUIRE(count <= MAX_ELEMENTS && inner.count <= MAX_ELEMENTS,
            "an operand is too large once it is broadcast");
    bool is_copied = !outer.is_even || !inner.is_even || (term == RESULT && inner.stride != 1);
    plan->is_copied[term] = is_copied && !plan->only_moves && count;
    if (plan->is_copied[term]) {
        TRY(reserve_scratch(call, count, view->element_size, &plan->copies[term]));
        outer.stride = (size_t)inner.count;
        inner.stride = 1;
    }
    size_t dense_stride = (size_t)(outer.count * inner.count);
    for (int i = gemm->batch_rank - 1; i >= 0; i--) {
        GemmBatchAxis *axis = &gemm->batch[i];
        size_t *strides[] = {&axis->a, &axis->b, &axis->c};
        axis->count = (size_t)view->axes[i].count;
        *strides[term] = plan->is_copied[term] ? dense_stride : (size_t)view->axes[i].stride;
        dense_stride *= axis->count;
    }
    if (term == LEFT) {
        gemm->rows = (size_t)outer.count;
        gemm->depth = (size_t)inner.count;
        gemm->a_row_stride = outer.stride;
        gemm->a_depth_stride = inner.stride;
    } else if (term == RIGHT) {
        gemm->columns = (size_t)inner.count;
        gemm->b_depth_stride = outer.stride;
        gemm->b_column_stride = inner.stride;
    } else {
        gemm->c_stride = outer.stride;
    }
    return OK;
}

static Status contraction_reshape(Call *call) {
    ContractionPlan *plan = call->plan;
    Labels labels = {0};
    TRY(check_same_type(call, 0, 1, 1));
    plan->gemm = (Gemm){.type = gemm_type_for(call->in[0]->type)};
    plan->result = (ResultAdapter){.type = plan->gemm.type};
    for (int i = 0; i < call->input_count; i++) {
        TRY(label_input(call, i, &labels));
        TRY(plan_input(call, i, plan->gemm.type, false, &plan->inputs[i]));
    }
    TRY(label_result(call, &labels, &plan->result.shape));
    TRY(plan_result(call, &plan->result));
    plan->only_moves = call->input_count == 1 && labels.count == plan->result.shape.rank;
    for (int term = 0; term < TERM_COUNT; term++) {
        TRY(plan_term(call, &labels, term));
    }
    call->flops = 0;
    return plan->only_moves ? OK : gemm_plan(call, &plan->gemm);
}

static const void *one_of(DType type) {
    static const float single = 1;
    static const double real = 1;
    static const int64_t integer = 1;
    if (type == WEFT_FLOAT32) {
        return &single;
    }
    return type == WEFT_FLOAT64 ? (const void *)&real : &integer;
}

static Status contraction_run(Call *call) {
    const ContractionPlan *plan = call->plan;
    const void *operands[2] = {NULL, one_of(plan->gemm.type)};
    for (int i = 0; i < call->input_count; i++) {
        TRY(adapt_input(call, &plan->inputs[i], &operands[i]));
        if (plan->is_copied[i]) {
            TRY(view_read(call, scratch_at(call, plan->copies[i]), operands[i], &plan->views[i]));
            operands[i] = scratch_at(call, plan->copies[i]);
        }
    }
    void *output = result_memory(call, &plan->result);
    if (plan->only_moves) {
        TRY(view_read(call, output, operands[LEFT], &plan->views[LEFT]));
    } else {
        void *product = plan->is_copied[RESULT] ? scratch_at(call, plan->copies[RESULT]) : output;
        TRY(gemm_run(
            call, &plan->gemm,
            &(GemmOperands){.a = operands[0], .b = operands[1], .c = product, .scale = 1}));
        if (plan->is_copied[RESULT]) {
            TRY(view_write(call, output, &plan->views[RESULT], product));
        }
    }
    return finish_result(call, &plan->result);
}

static void contraction_infer(Node *node) {
    const char *result = node_string(node, CONTRACT_RESULT, "");
    infer_same_type(node);
    int ellipsis_rank = 0;
    for (int i = 0; i < node->input_count && strchr(result, '.'); i++) {
        int rank = input_fact(node, i)->shape.rank;
        if (rank == UNKNOWN) {
            return;
        }
        int letters = letter_count(node_string(node, i ? CONTRACT_RIGHT : CONTRACT_LEFT, ""));
        ellipsis_rank = MAX(ellipsis_rank, rank - letters);
    }
    infer_rank(node, 0, letter_count(result) + ellipsis_rank);
}

const Operator contraction_operators[] = {
    {.id = INTERNAL_Contract,
     .inputs = {1, 2},
     .types = T_NUMBER,
     .op_size = sizeof(Contraction),
     .plan_size = sizeof(ContractionPlan),
     .infer = contraction_infer,
     .prepare = contraction_prepare,
     .reshape = contraction_reshape,
     .run = contraction_run},
    {0},
};

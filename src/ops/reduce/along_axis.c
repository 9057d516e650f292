// Operators that rework each line along one axis and keep the shape: Softmax, LogSoftmax, Hardmax,
// CumSum and CumProd.
//
// The tensor is [outer, length, inner], and a "slab" is one [length, inner] of it. A type that is
// not computed as it is gets converted a slab at a time, in scratch.
#include <math.h>

#include "kernels/elementwise/cast_loops.h"
#include "kernels/reduce/softmax.h"
#include "ops/analysis/symbolic.h"
#include "ops/core/elements.h"
#include "ops/core/operator.h"
#include "ops/core/task_slots.h"
#include "ops/core/work.h"
#include "ops/elementwise/arithmetic.h"

enum { SOFTMAX, LOG_SOFTMAX, HARDMAX, CUMULATIVE_SUM, CUMULATIVE_PRODUCT };

// How many columns of a slab one task takes, where slabs can be shared out.
enum { STRIP_COLUMNS = 256 };

typedef struct {
    int variant;
    int64_t axis;
    bool flattens; // Before opset 13, the axes from `axis` on counted as one.
    bool is_exclusive;
    bool is_reversed;
} AlongAxis;

typedef struct {
    size_t outer;
    size_t length;
    size_t inner;
    size_t strip_columns;
    size_t strips;
    DType computed;
    size_t scratch;
} Plan;

static Status along_axis_prepare(Setup *setup) {
    AlongAxis *op = setup->op;
    Node *node = setup->node;
    op->variant = node->op->variant;
    op->flattens = op->variant <= HARDMAX && node->opset < 13;
    op->axis = node_int(node, "axis", op->flattens ? 1 : -1);
    op->is_exclusive = node_flag(node, "exclusive", false);
    op->is_reversed = node_flag(node, "reverse", false);
    return OK;
}

static Status along_axis_reshape(Call *call) {
    const AlongAxis *op = call->op;
    const Tensor *input = call->in[0];
    const Shape *shape = &input->shape;
    int64_t given_axis = op->axis;
    if (op->variant >= CUMULATIVE_SUM) {
        TRY(check_type(call, 1, T_INDEX));
        TRY(read_int(call, 1, &given_axis));
    }
    int axis = 0;
    TRY(resolve_axis(given_axis, shape->rank, &axis));
    int end = op->flattens ? shape->rank : axis + 1;

    Plan *plan = call->plan;
    plan->outer = shape_span(shape, 0, axis);
    plan->length = shape_span(shape, axis, end);
    plan->inner = shape_span(shape, end, shape->rank);
    bool has_kernel = op->variant <= LOG_SOFTMAX && input->type != WEFT_FLOAT64;
    plan->computed = has_kernel ? WEFT_FLOAT32 : wide_type(input->type);
    plan->strip_columns = STRIP_COLUMNS;
    if (plan->computed != input->type) {
        plan->strip_columns = MAX(plan->inner, 1);
        TRY(reserve_scratch(call, task_slot_count(plan->outer) * plan->length * plan->inner,
                            dtype_size(plan->computed), &plan->scratch));
    }
    plan->strips = divide_up(plan->inner, plan->strip_columns);
    return set_output_like(call, 0, input);
}

// Each of these works on one line, whose elements lie `stride` apart and end before `end`.

static void softmax_line(int variant, const double *input, double *output, size_t stride,
                         size_t end) {
    size_t best = 0;
    for (size_t at = 0; at < end; at += stride) {
        best = input[at] > input[best] ? at : best;
    }
    double largest = input[best];
    double sum = 0;
    for (size_t at = 0; at < end && variant != HARDMAX; at += stride) {
        sum += exp(input[at] - largest);
    }
    double log_sum = log(sum);
    for (size_t at = 0; at < end; at += stride) {
        if (variant == HARDMAX) {
            output[at] = at == best;
        } else {
            double shifted = input[at] - largest;
            output[at] = variant == SOFTMAX ? exp(shifted) / sum : shifted - log_sum;
        }
    }
}

// A float32 total is rounded at each step, as in other runtimes: models that integrate a phase are
// sensitive to that.
static void accumulate_line(const AlongAxis *op, DType type, const WideElement *input,
                            WideElement *output, size_t stride, size_t end) {
    bool multiplies = op->variant == CUMULATIVE_PRODUCT;
    bool is_float = dtype_in(type, T_FLOAT);
    WideElement total =
        is_float ? (WideElement){.real = multiplies} : (WideElement){.natural = multiplies};
    for (size_t step = 0; step < end; step += stride) {
        size_t at = op->is_reversed ? end - stride - step : step;
        WideElement before = total;
        WideElement x = input[at];
        if (is_float) {
            total.real = multiplies ? total.real * x.real : total.real + x.real;
            total.real = type == WEFT_FLOAT32 ? (float)total.real : total.real;
        } else {
            total.natural = multiplies ? total.natural * x.natural : total.natural + x.natural;
        }
        output[at] = op->is_exclusive ? before : total;
    }
}

static void compute_strip(const Call *call, const void *input, void *output, size_t columns) {
    const AlongAxis *op = call->op;
    const Plan *plan = call->plan;
    if (plan->computed == WEFT_FLOAT32 && plan->inner == 1) {
        (op->variant == SOFTMAX ? f32_softmax : f32_log_softmax)(input, output, plan->length);
        return;
    }
    if (plan->computed == WEFT_FLOAT32) {
        f32_softmax_columns(input, output, plan->inner, plan->length, columns,
                            op->variant == LOG_SOFTMAX);
        return;
    }
    size_t end = plan->length * plan->inner;
    for (size_t i = 0; i < columns; i++) {
        if (op->variant <= HARDMAX) {
            softmax_line(op->variant, (const double *)input + i, (double *)output + i, plan->inner,
                         end);
        } else {
            accumulate_line(op, call->in[0]->type, (const WideElement *)input + i,
                            (WideElement *)output + i, plan->inner, end);
        }
    }
}

static void along_axis_task(void *job, size_t begin, size_t end, int worker) {
    const Call *call = job;
    const Plan *plan = call->plan;
    DType type = call->in[0]->type;
    size_t slab_count = plan->length * plan->inner;
    for (size_t index = begin; index < end; index++) {
        size_t slab = index / plan->strips;
        size_t column = index % plan->strips * plan->strip_columns;
        size_t first = slab * slab_count + column;
        char *output = element_at(call->out[0], first);
        char *computed = output;
        if (plan->computed != type) {
            size_t slot = task_slot(plan->outer, slab, worker);
            computed =
                scratch_at(call, plan->scratch + slot * slab_count * dtype_size(plan->computed));
        }
        const void *input = element_at(call->in[0], first);
        compute_strip(call, cast_view(type, input, plan->computed, computed, slab_count), computed,
                      MIN(plan->inner - column, plan->strip_columns));
        cast_view(plan->computed, computed, type, output, slab_count);
    }
}

static Status along_axis_run(Call *call) {
    const Plan *plan = call->plan;
    uint64_t cost = (uint64_t)20 * plan->length * MIN(plan->inner, plan->strip_columns);
    return work_ranges(call, plan->outer * plan->strips, cost, along_axis_task, call);
}

#define ALONG_AXIS(operator_id, since_, variant_, inputs_, types_) \
    {.id = (operator_id),                                          \
     .since = (since_),                                            \
     .variant = (variant_),                                        \
     .inputs = {inputs_, inputs_},                                 \
     .types = (types_),                                            \
     .flags = OP_IN_PLACE,                                         \
     .shape_inputs = INPUT(1),                                     \
     .op_size = sizeof(AlongAxis),                                 \
     .plan_size = sizeof(Plan),                                    \
     SAME_SHAPE,                                                   \
     .prepare = along_axis_prepare,                                \
     .reshape = along_axis_reshape,                                \
     .run = along_axis_run}

const Operator along_axis_operators[] = {
    ALONG_AXIS(ONNX_CumProd, 26, CUMULATIVE_PRODUCT, 2, T_NUMBER),
    ALONG_AXIS(ONNX_CumSum, 11, CUMULATIVE_SUM, 2, T_NUMBER),
    ALONG_AXIS(ONNX_Hardmax, 1, HARDMAX, 1, T_FLOAT),
    ALONG_AXIS(ONNX_LogSoftmax, 1, LOG_SOFTMAX, 1, T_FLOAT),
    ALONG_AXIS(ONNX_Softmax, 1, SOFTMAX, 1, T_FLOAT),
    {0},
};

// QLinearAdd, which has a kernel because residual networks run it hot. Passes may fuse a clamp into
// it.
#include "ops/core/work.h"
#include "ops/movement/view.h"
#include "ops/product/adapters.h"
#include "ops/quantized/codings.h"

enum { ADD_A = 0, ADD_B = 3, ADD_OUTPUT_SCALE = 6, ADD_OUTPUT_ZERO = 7 };

typedef struct {
    size_t stretched[2]; // Offsets in the scratch, for an operand that is broadcast.
} AddPlan;

typedef struct {
    ByteSum sum;
    const uint8_t *operands[2];
    uint8_t *output;
} AddJob;

static void add_infer(Node *node) {
    int a_rank = input_fact(node, ADD_A)->shape.rank;
    int b_rank = input_fact(node, ADD_B)->shape.rank;
    infer_same_type(node);
    if (a_rank != UNKNOWN && b_rank != UNKNOWN) {
        infer_rank(node, 0, MAX(a_rank, b_rank));
    }
}

static Status add_prepare(Setup *setup) {
    Activation *clamp = setup->op;
    *clamp = fused_activation(setup->node);
    REQUIRE(node_input(setup->node, ADD_B) && node_input(setup->node, ADD_B + 1) &&
                node_input(setup->node, ADD_OUTPUT_SCALE),
            "only the zero points may be omitted");
    return OK;
}

static Status add_reshape(Call *call) {
    AddPlan *plan = call->plan;
    const Tensor *const *in = call->in;
    DType type = in[ADD_A]->type;
    Shape shape;
    TRY(check_same_type(call, ADD_A, ADD_B, ADD_B));
    TRY(check_whole_coding(in[ADD_A + 1], in[ADD_A + 2], type, "A"));
    TRY(check_whole_coding(in[ADD_B + 1], in[ADD_B + 2], type, "B"));
    TRY(check_whole_coding(in[ADD_OUTPUT_SCALE], in[ADD_OUTPUT_ZERO], type, "the output"));
    TRY(shape_broadcast(&in[ADD_A]->shape, &in[ADD_B]->shape, &shape));
    TRY(set_output(call, 0, type, &shape));
    for (int i = 0; i < 2; i++) {
        if (tensor_count(in[i ? ADD_B : ADD_A]) != shape_count(&shape)) {
            TRY(reserve_scratch(call, shape_count(&shape), 1, &plan->stretched[i]));
        }
    }
    return OK;
}

static void add_range(void *context, size_t begin, size_t end, int worker) {
    (void)worker;
    const AddJob *job = context;
    bytes_add(&job->sum, job->operands[0] + begin, job->operands[1] + begin, job->output + begin,
              end - begin);
}

static Status add_run(Call *call) {
    const AddPlan *plan = call->plan;
    const Tensor *const *in = call->in;
    const Tensor *output = call->out[0];
    ByteCoding coding = coding_at(in[ADD_OUTPUT_SCALE], in[ADD_OUTPUT_ZERO], output->type, 0);
    AddJob job = {.sum = {coding_at(in[ADD_A + 1], in[ADD_A + 2], output->type, 0),
                          coding_at(in[ADD_B + 1], in[ADD_B + 2], output->type, 0),
                          byte_output(coding, call->op)},
                  .output = output->data};
    for (int i = 0; i < 2; i++) {
        const Tensor *operand = in[i ? ADD_B : ADD_A];
        job.operands[i] = operand->data;
        if (tensor_count(operand) != tensor_count(output)) {
            View view = view_of(operand);
            view_broadcast(&view, &output->shape);
            TRY(view_read(call, scratch_at(call, plan->stretched[i]), operand->data, &view));
            job.operands[i] = scratch_at(call, plan->stretched[i]);
        }
    }
    return work_ranges(call, tensor_count(output), 6, add_range, &job);
}

const Operator qlinear_add_operators[] = {
    {.id = MS_QLinearAdd,
     .inputs = {2, 8},
     .layout = LAYOUT_ELEMENTWISE,
     .flags = OP_IN_PLACE,
     .op_size = sizeof(Activation),
     .plan_size = sizeof(AddPlan),
     .infer = add_infer,
     .prepare = add_prepare,
     .reshape = add_reshape,
     .run = add_run},
    {0},
};

// Dropout, which at inference changes nothing: its output is a view, and its mask is all ones.
#include "base/convert.h"
#include "ops/core/operator.h"
#include "ops/movement/view.h"

static void dropout_infer(Node *node) {
    infer_same_shape(node);
    if (node->opset >= 10) {
        infer_type(node, 1, WEFT_BOOL);
    }
}

static Status dropout_reshape(Call *call) {
    const Tensor *input = call->in[0];
    double ratio = 0.5;
    int64_t is_training = 0;
    TRY(check_type(call, 2, T_BOOL));
    TRY(read_float(call, 1, &ratio));
    TRY(read_int(call, 2, &is_training));
    if (is_training && ratio != 0) {
        return unsupported("Dropout in training mode is not supported: Weft runs inference only");
    }
    TRY(set_output_view(call, 0, &input->shape, 0));
    return set_output(call, 1, call_opset(call) >= 10 ? WEFT_BOOL : input->type, &input->shape);
}

static Status dropout_run(Call *call) {
    const Tensor *mask = call->out[1];

    uint64_t kept = 0;
    convert(WEFT_BOOL, &(uint8_t){1}, mask->type, &kept, 1);
    return fill_tensor(call, mask, &kept);
}

const Operator dropout_operators[] = {
    {.id = ONNX_Dropout,
     .since = 7,
     .inputs = {1, 3},
     .outputs = {1, 2},
     .flags = OP_MAY_VIEW,
     .types = T_FLOAT | T_SMALL_FLOAT,
     .shape_inputs = INPUT(1) | INPUT(2),
     .infer = dropout_infer,
     .reshape = dropout_reshape,
     .run = dropout_run},
    {0},
};

// NegativeLogLikelihoodLoss, and SoftmaxCrossEntropyLoss, which is that after a LogSoftmax.
#include "ops/core/builder.h"
#include "ops/core/elements.h"

typedef enum { REDUCE_MEAN, REDUCE_SUM, REDUCE_NONE } LossReduction;

typedef struct {
    LossReduction reduction;
    bool has_ignored;
    int64_t ignored;
} Loss;

static Status loss_prepare(Setup *setup) {
    Node *node = setup->node;
    *(Loss *)setup->op = (Loss){.reduction = node_choice(node, "reduction", "mean|sum|none"),
                                .has_ignored = node_has(node, "ignore_index"),
                                .ignored = node_int(node, "ignore_index", 0)};
    return OK;
}

static Status loss_reshape(Call *call) {
    const Loss *op = call->op;
    const Shape *scores = &call->in[0]->shape;
    TRY(check_rank(call, 0, 2, MAX_RANK));
    Shape targets = {.rank = scores->rank - 1};
    for (int i = 0; i < targets.rank; i++) {
        targets.dims[i] = scores->dims[i + (i > 0)];
    }
    TRY(check_type(call, 1, T_INDEX));
    TRY(check_shape(call, 1, &targets));
    TRY(check_same_type(call, 0, 2, 2));
    TRY(check_shape(call, 2, SHAPE(scores->dims[1])));
    return set_output(call, 0, call->in[0]->type,
                      op->reduction == REDUCE_NONE ? &targets : SCALAR_SHAPE);
}

static Status loss_run(Call *call) {
    const Loss *op = call->op;
    const Tensor *scores = call->in[0];
    size_t classes = (size_t)scores->shape.dims[1];
    size_t inner = shape_span(&scores->shape, 2, scores->shape.rank);
    size_t count = tensor_count(call->in[1]);
    double total = 0;
    double total_weight = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t target = tensor_int(call->in[1], i);
        double loss = 0;
        if (!op->has_ignored || target != op->ignored) {
            REQUIRE((uint64_t)target < classes, "target %lld is not one of %zu classes",
                    (long long)target, classes);
            double weight = is_present(call->in[2]) ? tensor_float(call->in[2], (size_t)target) : 1;
            size_t position = (i / inner * classes + (size_t)target) * inner + i % inner;
            loss = -weight * tensor_float(scores, position);
            total += loss;
            total_weight += weight;
        }
        if (op->reduction == REDUCE_NONE) {
            store_double(call->out[0], i, loss);
        }
    }
    if (op->reduction != REDUCE_NONE) {
        store_double(call->out[0], 0, op->reduction == REDUCE_MEAN ? total / total_weight : total);
    }
    return OK;
}

static Status softmax_loss_expand(Builder *builder, Node *node) {
    with_int(builder, "axis", 1);
    Value *logarithms = EMIT(builder, ONNX_LogSoftmax, node_input(node, 0));
    with_attributes_of(builder, node);
    Value *loss = EMIT(builder, ONNX_NegativeLogLikelihoodLoss, logarithms, node_input(node, 1),
                       node_input(node, 2));
    replace_output(builder, node, 0, loss);
    replace_output(builder, node, 1, logarithms);
    return builder->status;
}

const Operator loss_operators[] = {
    {.id = ONNX_NegativeLogLikelihoodLoss,
     .since = 12,
     .inputs = {2, 3},
     .op_size = sizeof(Loss),
     .types = T_FLOAT,
     .infer = infer_same_type,
     .prepare = loss_prepare,
     .reshape = loss_reshape,
     .run = loss_run},
    {.id = ONNX_SoftmaxCrossEntropyLoss,
     .since = 12,
     .inputs = {2, 3},
     .outputs = {1, 2},
     .expand = softmax_loss_expand},
    {0},
};

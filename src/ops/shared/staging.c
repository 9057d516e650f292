#include "ops/shared/staging.h"

#include "base/convert.h"
#include "ops/builder.h"
#include "ops/shared/arithmetic.h"
#include "ops/shared/view.h"

// Memory that has axis 1 of `shape` last, seen with the axes in the order of `shape`.
static View channels_last_view(DType type, const Shape *shape) {
    View view = view_dense(type, shape);
    int32_t stride = view.axes[1].count;
    view.axes[1].stride = 1;
    for (int i = shape->rank - 1; i >= 2; i--) {
        view.axes[i].stride = stride;
        stride *= view.axes[i].count;
    }
    return view;
}

static bool has_channels_to_move(const Shape *shape) {
    return shape->dims[1] > 1 && shape_span(shape, 2, shape->rank) > 1;
}

Status plan_input(Call *call, int index, DType type, bool moves_channels, StagedInput *staged) {
    const Tensor *input = call->in[index];
    *staged = (StagedInput){.index = index, .type = type};
    if (!is_present(input)) {
        return OK;
    }
    if (input->type != type) {
        TRY(reserve_scratch(call, tensor_count(input), dtype_size(type), &staged->converted));
    }
    staged->moves_channels = moves_channels && has_channels_to_move(&input->shape);
    if (staged->moves_channels) {
        TRY(reserve_scratch(call, tensor_count(input), dtype_size(type), &staged->moved));
    }
    return OK;
}

const void *stage_input(const Call *call, const StagedInput *staged) {
    const Tensor *input = call->in[staged->index];
    if (!is_present(input)) {
        return NULL;
    }
    void *data = input->data;
    if (input->type != staged->type) {
        data = scratch_at(call, staged->converted);
        convert(input->type, input->data, staged->type, data, tensor_count(input));
    }
    if (staged->moves_channels) {
        View view = channels_last_view(staged->type, &input->shape);
        view_write(scratch_at(call, staged->moved), &view, data);
        return scratch_at(call, staged->moved);
    }
    return data;
}

static const Tensor *residual_of(const Call *call, const StagedResult *staged) {
    const Tensor *residual = call->in[staged->residual_index];
    return staged->residual_index && is_present(residual) ? residual : NULL;
}

Status plan_result(Call *call, StagedResult *staged) {
    const Tensor *residual = residual_of(call, staged);
    DType type = staged->output_type ? staged->output_type : call->in[0]->type;
    Shape shape = staged->shape;
    TRY(shape_check(&shape, type));
    if (residual) {
        TRY(check_type(call, staged->residual_index, TYPE_BIT(type)));
        TRY(shape_broadcast(&staged->shape, &residual->shape, &shape));
        TRY(plan_input(call, staged->residual_index, staged->type, false, &staged->residual));
    }
    if (residual && staged->residual_scale != 1) {
        TRY(reserve_scratch(call, tensor_count(residual), dtype_size(staged->type),
                            &staged->scaled));
    }
    TRY(set_output(call, 0, type, &shape));
    size_t count = shape_count(&staged->shape);
    staged->moves_channels = staged->moves_channels && has_channels_to_move(&staged->shape);
    staged->is_indirect = staged->moves_channels || shape_count(&shape) != count;
    staged->is_fused = !residual || (!staged->is_indirect && tensor_count(residual) == count &&
                                     staged->residual_scale == 1 && staged->type == WEFT_FLOAT32);
    if (staged->is_indirect) {
        TRY(reserve_scratch(call, count, dtype_size(staged->type), &staged->indirect));
    }
    if (staged->type != type) {
        TRY(reserve_scratch(call, shape_count(&shape), dtype_size(staged->type),
                            &staged->unconverted));
    }
    return OK;
}

static void *unconverted_output(const Call *call, const StagedResult *staged) {
    const Tensor *output = call->out[0];
    return staged->type == output->type ? output->data : scratch_at(call, staged->unconverted);
}

Epilogue begin_result(const Call *call, const StagedResult *staged) {
    Epilogue epilogue = {.output = staged->is_indirect ? scratch_at(call, staged->indirect)
                                                       : unconverted_output(call, staged)};
    if (staged->is_fused) {
        epilogue.addend = residual_of(call, staged) ? stage_input(call, &staged->residual) : NULL;
        epilogue.activation = staged->activation;
    }
    return epilogue;
}

static void add_residual(const Call *call, const StagedResult *staged, void *data) {
    Tensor sum = {WEFT_TENSOR, staged->type, call->out[0]->shape, data, NULL};
    Tensor residual = sum;
    residual.shape = residual_of(call, staged)->shape;
    residual.data = (void *)stage_input(call, &staged->residual);
    // Neither step can fail: only a division does.
    if (staged->residual_scale != 1) {
        double element = 0;
        convert(WEFT_FLOAT64, &staged->residual_scale, staged->type, &element, 1);
        Tensor scale = {WEFT_TENSOR, staged->type, *SCALAR_SHAPE, &element, NULL};
        Tensor unscaled = residual;
        residual.data = scratch_at(call, staged->scaled);
        (void)apply_binary(BINARY_MULTIPLY, &unscaled, &scale, &residual);
    }
    (void)apply_binary(BINARY_ADD, &sum, &residual, &sum);
    if (staged->activation.kind != ACTIVATION_NONE) {
        apply_activation(&staged->activation, &sum, &sum);
    }
}

void finish_result(const Call *call, const StagedResult *staged) {
    const Tensor *output = call->out[0];
    size_t count = tensor_count(output);
    void *data = unconverted_output(call, staged);
    if (staged->is_indirect) {
        View view = staged->moves_channels ? channels_last_view(staged->type, &staged->shape)
                                           : view_dense(staged->type, &staged->shape);
        view_broadcast(&view, &output->shape);
        view_read(data, scratch_at(call, staged->indirect), &view);
    }
    if (!staged->is_fused && count) {
        add_residual(call, staged, data);
    }
    if (staged->type != output->type) {
        convert(staged->type, data, output->type, output->data, count);
    }
}

Activation fused_activation(Node *node) {
    return (Activation){
        .kind = (ActivationKind)node_int(node, "fused_kind", ACTIVATION_NONE),
        .alpha = node_float(node, "fused_alpha", 0),
        .beta = node_float(node, "fused_beta", 0),
    };
}

void with_fused_activation(Builder *builder, const Activation *activation) {
    with_int(builder, "fused_kind", activation->kind);
    with_float(builder, "fused_alpha", activation->alpha);
    with_float(builder, "fused_beta", activation->beta);
}

void infer_residual(Node *node, int index) {
    Value *output = node_output(node, 0);
    if (!output || !node_input(node, index)) {
        return;
    }
    Shape result = output->fact.shape;
    const Shape *residual = &input_fact(node, index)->shape;
    Shape *sum = &output->fact.shape;
    bool is_known = result.rank != UNKNOWN && residual->rank != UNKNOWN;
    sum->rank = is_known ? MAX(result.rank, residual->rank) : UNKNOWN;
    for (int back = 1; back <= sum->rank; back++) {
        int64_t a = back <= result.rank ? result.dims[result.rank - back] : 1;
        int64_t b = back <= residual->rank ? residual->dims[residual->rank - back] : 1;
        sum->dims[sum->rank - back] = a == 1 || (a == UNKNOWN && b != 1) ? b : a;
    }
}

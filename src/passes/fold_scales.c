// Folds BatchNormalization, and arithmetic with a constant for each channel, into the convolution
// before it. The weights stay where they are: the factors are applied when they are packed.
#include <math.h>

#include "base/memory.h"
#include "ops/standard/elementwise.h"
#include "passes/product.h"

// y = x * scale + shift.
typedef struct {
    double scale;
    double shift;
} Line;

static bool is_float_list(const Value *value, size_t count) {
    return value && value->constant && dtype_in(value->constant->tensor.type, T_FLOAT) &&
           value->constant->tensor.shape.rank == 1 &&
           tensor_count(&value->constant->tensor) == count;
}

static bool is_batch_norm(Node *node, size_t channels) {
    bool matches = node_is(node, "BatchNormalization") &&
                   !node_flag(node, "training_mode", false) && !node_has(node, "channels_last") &&
                   node_float(node, "epsilon", 0) >= 0;
    for (int i = 1; matches && i <= 4; i++) {
        matches = is_float_list(node_input(node, i), channels) && !node_output(node, i);
    }
    return matches && !node->misread;
}

static bool is_per_channel(const Value *value, const Shape *result) {
    const Tensor *tensor = value->constant ? &value->constant->tensor : NULL;
    if (!tensor || tensor->type != WEFT_FLOAT32 || tensor->shape.rank > result->rank) {
        return false;
    }
    int channel_axis = tensor->shape.rank - (result->rank - 1);
    return tensor_count(tensor) == 1 ||
           (channel_axis >= 0 && tensor->shape.dims[channel_axis] == result->dims[1] &&
            tensor_count(tensor) == (size_t)result->dims[1]);
}

static bool is_channel_arithmetic(const Node *node, int index, const Shape *result) {
    BinaryKind kind;
    return node_binary(node, &kind) &&
           (kind == BINARY_ADD || kind == BINARY_SUBTRACT || kind == BINARY_MULTIPLY ||
            (kind == BINARY_DIVIDE && index == 0)) &&
           is_per_channel(node_input(node, 1 - index), result);
}

static double channel_value(const Value *value, size_t channel, double fallback) {
    if (!value) {
        return fallback;
    }
    const Tensor *tensor = &value->constant->tensor;
    return tensor_float(tensor, tensor_count(tensor) > 1 ? channel : 0);
}

// What `node` does to one channel of its input `index`.
static Line line_of(Node *node, int index, size_t channel) {
    BinaryKind kind;
    double value = channel_value(node_input(node, 1 - index), channel, 0);
    if (!node_binary(node, &kind)) {
        double variance = channel_value(node_input(node, 4), channel, 0);
        double scale = value / sqrt(variance + node_float(node, "epsilon", 1e-5F));
        double mean = channel_value(node_input(node, 3), channel, 0);
        return (Line){scale, channel_value(node_input(node, 2), channel, 0) - (mean * scale)};
    }
    if (kind == BINARY_MULTIPLY || kind == BINARY_DIVIDE) {
        return (Line){kind == BINARY_MULTIPLY ? value : 1 / value, 0};
    }
    if (kind == BINARY_SUBTRACT) {
        return index == 0 ? (Line){1, -value} : (Line){-1, value};
    }
    return (Line){1, value};
}

static bool can_fold(Node *node, int index, Product *product) {
    if (!read_sole_product(node, index, product) || !product->is_convolution ||
        product->is_quantized || product->residual || product->activation.kind != ACTIVATION_NONE ||
        !product->operands[1]->constant || node_has(product->node, "channels_last")) {
        return false;
    }
    const Shape *result = &node_input(node, index)->fact.shape;
    int64_t channels = result->rank >= 3 ? result->dims[1] : UNKNOWN;
    // Weights with no elements may claim any number of filters.
    if (channels <= 0 || tensor_count(&product->operands[1]->constant->tensor) == 0 ||
        (size_t)channels > tensor_count(&product->operands[1]->constant->tensor)) {
        return false;
    }
    const Value *bias = product->bias;
    if (bias && !(is_float_list(bias, (size_t)channels) && bias->fact.type == WEFT_FLOAT32)) {
        return false;
    }
    return (index == 0 && is_batch_norm(node, (size_t)channels)) ||
           is_channel_arithmetic(node, index, result);
}

static Status load_constants(const Node *node, int first) {
    for (int i = first; i < node->input_count; i++) {
        if (node_constant(node, i)) {
            TRY(constant_load(node_constant(node, i)));
        }
    }
    return OK;
}

// `scales` has room for the shifts too.
static Status fold(Node *node, int index, Product *product, size_t channels, float *scales) {
    float *shifts = scales + channels;
    TRY(load_constants(node, 0));
    TRY(load_constants(product->node, 2));
    bool is_scaled = false;
    for (size_t i = 0; i < channels; i++) {
        Line line = line_of(node, index, i);
        scales[i] = (float)(channel_value(product->scales, i, 1) * line.scale);
        shifts[i] = (float)((channel_value(product->bias, i, 0) * line.scale) + line.shift);
        is_scaled |= scales[i] != 1;
        // An infinite factor would turn a sum of both signs into NaN.
        if (!isfinite(scales[i]) || !isfinite(shifts[i])) {
            return OK;
        }
    }
    // Scaled float16 weights would take twice the memory.
    if (is_scaled && product->operands[1]->constant->tensor.type != WEFT_FLOAT32) {
        return OK;
    }
    Builder builder = builder_before(node);
    const Shape *shape = SHAPE((int64_t)channels);
    product->scales = is_scaled ? emit_tensor(&builder, WEFT_FLOAT32, shape, scales) : NULL;
    product->bias = emit_tensor(&builder, WEFT_FLOAT32, shape, shifts);
    return replace_with_product(&builder, product, node);
}

Status fold_scales(Graph *graph) {
    if (!graph_may_have(graph, "Conv") && !graph_may_have(graph, "ConvTranspose")) {
        return OK;
    }
    FOR_EACH_NODE (node, graph) {
        Product product;
        int index = can_fold(node, 0, &product) ? 0 : 1;
        if (index == 1 && !can_fold(node, 1, &product)) {
            continue;
        }
        size_t channels = (size_t)node_input(node, index)->fact.shape.dims[1];
        float *scales = mem_alloc(channels, 2 * sizeof(float));
        TRY_ALLOC(scales);
        Status status = fold(node, index, &product, channels, scales);
        mem_free(scales);
        TRY(status);
    }
    return OK;
}

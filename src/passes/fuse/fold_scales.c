// Folds BatchNormalization, and arithmetic with a constant for each channel, into the convolution
// before it. The weights stay where they are: the factors are applied when they are packed.
#include <float.h>
#include <math.h>

#include "base/memory.h"
#include "ops/conv/conv_inputs.h"
#include "ops/elementwise/elementwise.h"
#include "passes/match/filter_range.h"
#include "passes/match/fused_product.h"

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
    bool matches = node_is(node, ONNX_BatchNormalization) &&
                   !node_flag(node, "training_mode", false) &&
                   !node_has(node, CHANNELS_LAST_ATTRIBUTE) && node_float(node, "epsilon", 0) >= 0;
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
        !product->operands[1]->constant || node_has(product->node, CHANNELS_LAST_ATTRIBUTE)) {
        return false;
    }
    const Shape *result = &node_input(node, index)->fact.shape;
    int64_t channels = result->rank >= 3 ? result->dims[1] : UNKNOWN;
    const Tensor *weights = &product->operands[1]->constant->tensor;
    // Weights with no elements may claim any number of filters.
    if (channels <= 0 || (size_t)channels > tensor_count(weights) || weights->shape.rank < 3 ||
        !dtype_in(weights->type, T_FLOAT)) {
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

// A convolution, while the nodes after it are folded in one by one.
typedef struct {
    Product product;
    int index; // Of the input through which the next node reads it.
    size_t channels;
    float *scales; // It has room for the shifts too.
    FilterRange *filters;
    bool is_measured;
} Folding;

static bool find_convolution(Node *node, Folding *folding) {
    folding->index = !can_fold(node, 0, &folding->product);
    return folding->index == 0 || can_fold(node, 1, &folding->product);
}

// Whether the filter times `scale` stays well inside float32. Training leaves some filters dead,
// with weights so tiny that there is nothing to lose.
static bool stays_in_range(FilterRange filter, double scale) {
    return filter.largest * fabs(scale) <= FLT_MAX &&
           (scale == 0 || filter.largest < 0x1p-32 ||
            MIN(filter.largest, 1) * fabs(scale) >= 0x1p-110);
}

// A scale inside the sum, or two shifts joined, round differently from the nodes. That is harmless
// only where the sum is rounded anyway.
static Status check_regrouping(Folding *folding, size_t channel, double scale, bool *is_harmless) {
    if (!folding->is_measured) {
        const Product *product = &folding->product;
        TRY(measure_filters(product->operands[1]->constant,
                            is_transposed_convolution(product->node), folding->channels,
                            folding->filters));
        folding->is_measured = true;
    }
    FilterRange filter = folding->filters[channel];
    *is_harmless = !is_whole_filter(filter) && stays_in_range(filter, scale);
    return OK;
}

static Status fold(Node *node, Folding *folding, bool *is_folded) {
    Product *product = &folding->product;
    float *scales = folding->scales;
    float *shifts = scales + folding->channels;
    TRY(load_constants(node, 0));
    TRY(load_constants(product->node, CONV_BIAS));
    bool is_scaled = false;
    *is_folded = true;
    for (size_t i = 0; i < folding->channels && *is_folded; i++) {
        Line line = line_of(node, folding->index, i);
        double scale = channel_value(product->scales, i, 1) * line.scale;
        double bias = channel_value(product->bias, i, 0);
        scales[i] = (float)scale;
        shifts[i] = (float)((bias * line.scale) + line.shift);
        is_scaled |= scales[i] != 1;
        // An infinite factor would turn a sum of both signs into NaN, and scaled float16 weights
        // would take twice the memory.
        *is_folded = isfinite(scales[i]) && isfinite(shifts[i]) &&
                     (!is_scaled || product->operands[1]->constant->tensor.type == WEFT_FLOAT32);
        if (*is_folded && (fabs(line.scale) != 1 || (bias != 0 && line.shift != 0))) {
            TRY(check_regrouping(folding, i, scale, is_folded));
        }
    }
    if (!*is_folded) {
        return OK;
    }
    Builder builder = builder_before(node);
    const Shape *shape = SHAPE((int64_t)folding->channels);
    product->scales = is_scaled ? emit_tensor(&builder, WEFT_FLOAT32, shape, scales) : NULL;
    product->bias = emit_tensor(&builder, WEFT_FLOAT32, shape, shifts);
    return replace_with_product(&builder, product, node);
}

// The whole run of nodes is taken at once, so that the weights are read only once for it.
static Status fold_from(Node *node, Folding *folding) {
    TRY_ALLOC(folding->scales);
    TRY_ALLOC(folding->filters);
    for (bool goes_on = true; goes_on;) {
        Node *next = value_sole_user(node_output(node, 0));
        TRY(fold(node, folding, &goes_on));
        goes_on = goes_on && next && find_convolution(next, folding);
        node = next;
    }
    return OK;
}

Status fold_scales(Graph *graph) {
    FOR_EACH_NODE_OF (convolution, graph, ONNX_Conv, ONNX_ConvTranspose) {
        Node *node = value_sole_user(node_output(convolution, 0));
        Folding folding = {0};
        if (!node || !find_convolution(node, &folding)) {
            continue;
        }
        folding.channels = (size_t)node_input(node, folding.index)->fact.shape.dims[1];
        folding.scales = mem_alloc(folding.channels, 2 * sizeof(float));
        folding.filters = mem_zeroed(folding.channels, sizeof(FilterRange));
        Status status = fold_from(node, &folding);
        mem_free(folding.scales);
        mem_free(folding.filters);
        TRY(status);
    }
    return OK;
}

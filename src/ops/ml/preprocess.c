// The operators that scale, fill in, pick and join numeric features.
#include <math.h>
#include <string.h>

#include "base/convert.h"
#include "kernels/elementwise/cast_loops.h"
#include "kernels/reduce/reduce_loops.h"
#include "ops/analysis/symbolic.h"
#include "ops/core/elements.h"
#include "ops/core/operator.h"
#include "ops/core/work.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/text/attribute_list.h"
#include "ops/text/dictionary.h"

static size_t last_dimension(const Tensor *tensor) {
    return tensor->shape.rank ? (size_t)tensor->shape.dims[tensor->shape.rank - 1] : 1;
}

// A list has one value for all features, or one for each.
static Status check_per_feature(const Tensor *input, const char *name, size_t count) {
    REQUIRE(count == 1 || count == last_dimension(input), "it has %zu %s for an input of %s", count,
            name, shape_text(&input->shape).text);
    return OK;
}

static void infer_float_like(Node *node) {
    infer_same_shape(node);
    infer_type(node, 0, WEFT_FLOAT32);
}

// ---- Scaler, Binarizer and Imputer ----

enum { SCALER, BINARIZER };

typedef struct {
    Floats offsets;
    Floats scales;
    float threshold;
} Scaler;

static Status scaler_prepare(Setup *setup) {
    static const float neutral[] = {0, 1};
    Scaler *op = setup->op;
    op->threshold = node_float(setup->node, "threshold", 0);
    op->offsets = node_floats(setup->node, "offset");
    op->scales = node_floats(setup->node, "scale");
    op->offsets = op->offsets.count ? op->offsets : (Floats){&neutral[0], 1};
    op->scales = op->scales.count ? op->scales : (Floats){&neutral[1], 1};
    return OK;
}

static Status scaler_reshape(Call *call) {
    const Scaler *op = call->op;
    const Tensor *input = call->in[0];
    TRY(check_per_feature(input, "offsets", op->offsets.count));
    TRY(check_per_feature(input, "scales", op->scales.count));
    return set_output(call, 0, call_variant(call) == SCALER ? WEFT_FLOAT32 : input->type,
                      &input->shape);
}

static Status scaler_run(Call *call) {
    const Scaler *op = call->op;
    bool is_scaler = call_variant(call) == SCALER;
    // Trees split on these values, so each step rounds as it does in the model's own type.
    bool is_double = call->in[0]->type == WEFT_FLOAT64;
    size_t total = tensor_count(call->in[0]);
    for (size_t first = 0; first < total; first += CONVERT_CHUNK) {
        double values[CONVERT_CHUNK];
        size_t count = MIN(total - first, CONVERT_CHUNK);
        load_doubles(call->in[0], first, count, values);
        for (size_t i = 0; i < count; i++) {
            double centered = values[i] - op->offsets.values[(first + i) % op->offsets.count];
            centered = is_double ? centered : (float)centered;
            values[i] = is_scaler ? centered * op->scales.values[(first + i) % op->scales.count]
                                  : values[i] > op->threshold;
        }
        store_doubles(call->out[0], first, count, values);
    }
    return OK;
}

typedef struct {
    Tensor imputed;
    Key replaced;
} Imputer;

static Status imputer_prepare(Setup *setup) {
    Imputer *op = setup->op;
    Tensor replaced;
    TRY(required_list(setup->node, "imputed_value", "_floats|_int64s", T_NUMBER, &op->imputed));
    TRY(attribute_list(setup->node, "replaced_value",
                       op->imputed.type == WEFT_INT64 ? "_int64" : "_float", &replaced));
    if (is_present(&replaced)) {
        REQUIRE(dtype_in(replaced.type, comparable_types(op->imputed.type)),
                "the replaced value cannot be %s", dtype_name(replaced.type));
        op->replaced = element_key(&replaced, 0);
    }
    return OK;
}

static Status imputer_reshape(Call *call) {
    const Imputer *op = call->op;
    TRY(check_type(call, 0, op->imputed.type == WEFT_INT64 ? T_INTEGER : T_FLOAT));
    TRY(check_per_feature(call->in[0], "imputed values", tensor_count(&op->imputed)));
    return set_output_like(call, 0, call->in[0]);
}

static Status imputer_run(Call *call) {
    const Imputer *op = call->op;
    const Tensor *input = call->in[0];
    size_t count = tensor_count(input);
    TRY(work_copy(call, call->out[0]->data, input->data, tensor_bytes(input)));
    for (size_t i = 0; i < count; i++) {
        if (element_key(input, i).bits == op->replaced.bits) {
            convert(op->imputed.type, element_at(&op->imputed, i % tensor_count(&op->imputed)),
                    input->type, element_at(call->out[0], i), 1);
        }
    }
    return OK;
}

// ---- Normalizer ----

typedef enum { NORM_MAX, NORM_L1, NORM_L2 } Norm;

static Status normalizer_prepare(Setup *setup) {
    *(Norm *)setup->op = node_choice(setup->node, "norm", "MAX|L1|L2");
    return OK;
}

static Status normalizer_reshape(Call *call) {
    const Shape *shape = &call->in[0]->shape;
    TRY(check_rank(call, 0, 1, 2));
    TRY(reserve_scratch(call, shape_span(shape, 0, shape->rank - 1), sizeof(float), call->plan));
    return set_output(call, 0, WEFT_FLOAT32, shape);
}

static float norm_of(Norm norm, const float *row, size_t width) {
    if (norm == NORM_MAX) {
        return f32_fold_row(FOLD_MAX, row, width, 0);
    }
    if (norm == NORM_L2) {
        return sqrtf(f32_fold_row(FOLD_SQUARES, row, width, 0));
    }
    float sum = 0;
    for (size_t i = 0; i < width; i++) {
        sum += fabsf(row[i]);
    }
    return sum;
}

static Status measure_norms(const Call *call, void *values, size_t begin, size_t end) {
    size_t width = last_dimension(call->out[0]);
    float *norms = scratch_at(call, *(const size_t *)call->plan);
    for (size_t row = begin; row < end; row++) {
        float norm = norm_of(*(const Norm *)call->op, (const float *)values + row * width, width);
        norms[row] = norm == 0 ? 1 : norm;
    }
    return OK;
}

static Status normalizer_run(Call *call) {
    const Tensor *input = call->in[0];
    const Tensor *output = call->out[0];
    size_t width = last_dimension(output);
    size_t count = tensor_count(output);
    Tensor dividends = *output;
    Tensor divisors = *output;
    if (input->type == WEFT_FLOAT32) {
        dividends.data = input->data;
    } else {
        TRY(work_cast(call, input->type, input->data, WEFT_FLOAT32, output->data, count));
    }
    TRY(work_in_order(call, count / width, ((uint64_t)width + 8) * 16, measure_norms,
                      dividends.data));
    divisors.data = scratch_at(call, *(const size_t *)call->plan);
    divisors.shape.dims[output->shape.rank - 1] = 1;
    return apply_binary(call, BINARY_DIVIDE, &dividends, &divisors, output);
}

// ---- ArrayFeatureExtractor ----

static Status extractor_reshape(Call *call) {
    TRY(check_rank(call, 0, 1, MAX_RANK));
    TRY(check_type(call, 1, T_INDEX));
    // One row without a batch dimension gains one.
    Shape shape = call->in[0]->shape.rank == 1 ? *SHAPE(1, 0) : call->in[0]->shape;
    shape.dims[shape.rank - 1] = (int64_t)tensor_count(call->in[1]);
    return set_output(call, 0, call->in[0]->type, &shape);
}

static Status extractor_run(Call *call) {
    size_t width = last_dimension(call->in[0]);
    size_t picks = tensor_count(call->in[1]);
    size_t total = tensor_count(call->out[0]);
    for (size_t i = 0; i < total; i++) {
        int64_t index = tensor_int(call->in[1], i % picks);
        REQUIRE((uint64_t)index < width, "index %lld is not one of %zu features", (long long)index,
                width);
        copy_elements(call->out[0], i, call->in[0], i / picks * width + (size_t)index, 1);
    }
    return OK;
}

// ---- FeatureVectorizer ----

static Status vectorizer_prepare(Setup *setup) {
    Ints widths = node_ints(setup->node, "inputdimensions");
    REQUIRE(widths.count == (size_t)setup->node->input_count,
            "it has %zu inputdimensions for %d inputs", widths.count, setup->node->input_count);
    *(Ints *)setup->op = widths;
    return OK;
}

static size_t row_count(const Tensor *tensor) {
    return tensor->shape.rank > 1 ? (size_t)tensor->shape.dims[0] : 1;
}

static Status vectorizer_reshape(Call *call) {
    const Ints *widths = call->op;
    size_t rows = row_count(call->in[0]);
    int64_t total = 0;
    for (int i = 0; i < call->input_count; i++) {
        TRY(check_type(call, i, T_NUMBER));
        REQUIRE(is_present(call->in[i]) && row_count(call->in[i]) == rows,
                "input %d must have %zu rows", i, rows);
        REQUIRE((uint64_t)widths->values[i] <= MAX_ELEMENTS, "inputdimensions holds %lld",
                (long long)widths->values[i]);
        total += widths->values[i];
    }
    return set_output(call, 0, WEFT_FLOAT32, SHAPE((int64_t)rows, total));
}

// An input's rows are cut to their width, or filled up with zeros.
static Status vectorizer_run(Call *call) {
    const Ints *widths = call->op;
    float *target = call->out[0]->data;
    TRY(work_fill(call, target, 0, tensor_bytes(call->out[0])));
    size_t rows = row_count(call->in[0]);
    for (size_t row = 0; row < rows; row++) {
        for (int i = 0; i < call->input_count; i++) {
            size_t stride = tensor_count(call->in[i]) / rows;
            load_floats(call->in[i], row * stride, MIN(stride, (size_t)widths->values[i]), target);
            target += widths->values[i];
        }
    }
    return OK;
}

const Operator ml_preprocess_operators[] = {
    {.id = ML_ArrayFeatureExtractor,
     .inputs = {2, 2},
     .infer = infer_same_type,
     .reshape = extractor_reshape,
     .run = extractor_run},
    {.id = ML_Binarizer,
     .inputs = {1, 1},
     .variant = BINARIZER,
     .op_size = sizeof(Scaler),
     .types = T_NUMBER,
     SAME_SHAPE,
     .prepare = scaler_prepare,
     .reshape = scaler_reshape,
     .run = scaler_run},
    {.id = ML_FeatureVectorizer,
     .inputs = {1, VARIADIC},
     .op_size = sizeof(Ints),
     .prepare = vectorizer_prepare,
     .reshape = vectorizer_reshape,
     .run = vectorizer_run},
    {.id = ML_Imputer,
     .inputs = {1, 1},
     .op_size = sizeof(Imputer),
     SAME_SHAPE,
     .prepare = imputer_prepare,
     .reshape = imputer_reshape,
     .run = imputer_run},
    {.id = ML_Normalizer,
     .inputs = {1, 1},
     .flags = OP_IN_PLACE,
     .op_size = sizeof(Norm),
     .plan_size = sizeof(size_t),
     .types = T_NUMBER,
     .infer = infer_float_like,
     .prepare = normalizer_prepare,
     .reshape = normalizer_reshape,
     .run = normalizer_run},
    {.id = ML_Scaler,
     .inputs = {1, 1},
     .variant = SCALER,
     .op_size = sizeof(Scaler),
     .types = T_NUMBER,
     .infer = infer_float_like,
     .prepare = scaler_prepare,
     .reshape = scaler_reshape,
     .run = scaler_run},
    {0},
};

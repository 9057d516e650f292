// internal:QuantizedMatMul, the 8-bit matrix product that every other form is rewritten to.
#include "ops/core/work.h"
#include "ops/product/product_shape.h"
#include "ops/quantized/int8_product.h"

typedef struct {
    Int8Op int8;
    bool is_transposed; // The weights are one matrix, with a row for each column.
} MatMul;

typedef struct {
    Int8Plan int8;
    size_t products;
    size_t rows; // Of one matrix of the result.
} MatMulPlan;

static Shape weights_shape(const Shape *stored, bool is_transposed) {
    return is_transposed ? *SHAPE(stored->dims[1], stored->dims[0]) : *stored;
}

static void matmul_infer(Node *node) {
    const Shape *a = &input_fact(node, INT8_INPUT)->shape;
    const Shape *stored = &input_fact(node, INT8_WEIGHTS)->shape;
    int8_infer_type(node);
    if (a->rank >= 1 && stored->rank >= 1) {
        Shape b = weights_shape(stored, stored->rank == 2 && node_flag(node, "transB", false));
        Shape shape = product_shape(a, &b);
        infer_shape(node, 0, &shape);
        infer_residual(node, INT8_RESIDUAL);
    }
}

static Status find_layout(const MatMul *op, const Shape *stored, Int8Layout *layout) {
    REQUIRE(op->is_transposed ? stored->rank == 2 : stored->rank >= 1,
            "weights of shape %s are not a matrix", shape_text(stored).text);
    Shape b = weights_shape(stored, op->is_transposed);
    int batch_rank = MAX(b.rank - 2, 0);
    *layout = (Int8Layout){.matrices = shape_span(&b, 0, batch_rank),
                           .depth = (size_t)b.dims[batch_rank],
                           .columns = shape_span(&b, batch_rank + 1, b.rank),
                           .taps = op->is_transposed};
    return OK;
}

static Status matmul_prepare(Setup *setup) {
    MatMul *op = setup->op;
    op->is_transposed = node_flag(setup->node, "transB", false);
    int8_prepare(setup->node, &op->int8);
    const Constant *weights = node_constant(setup->node, INT8_WEIGHTS);
    if (!weights) {
        return OK;
    }
    Int8Layout layout;
    TRY(find_layout(op, &weights->tensor.shape, &layout));
    return int8_pack_weights(setup, &layout, &op->int8.weights);
}

// Sets `*varies` if each row has a value of its own.
static Status check_per_row(const Shape *a, const Tensor *tensor, const char *role, bool *varies) {
    if (!is_present(tensor) || tensor_count(tensor) == 1) {
        return OK;
    }
    const Shape *shape = &tensor->shape;
    size_t count = tensor_count(tensor);
    int64_t rows = a->rank > 1 ? a->dims[a->rank - 2] : 1;
    bool is_column = shape->rank == 1 || shape->dims[shape->rank - 1] == 1;
    REQUIRE(is_column && shape->dims[MAX(shape->rank - 2, 0)] == rows &&
                (count == (size_t)rows || count == shape_span(a, 0, a->rank - 1)),
            "the %s of the input has shape %s, but it needs one element, or one for each row of %s",
            role, shape_text(shape).text, shape_text(a).text);
    *varies = true;
    return OK;
}

static Status matmul_reshape(Call *call) {
    const MatMul *op = call->op;
    MatMulPlan *plan = call->plan;
    Int8Plan *int8 = &plan->int8;
    const Shape *a = &call->in[INT8_INPUT]->shape;
    TRY(find_layout(op, &call->in[INT8_WEIGHTS]->shape, &int8->layout));
    Shape b = weights_shape(&call->in[INT8_WEIGHTS]->shape, op->is_transposed);
    TRY(check_product_shapes(a, &b));
    bool varies_by_row = false;
    TRY(check_per_row(a, call->in[INT8_INPUT_SCALE], "scale", &varies_by_row));
    TRY(check_per_row(a, call->in[INT8_INPUT_ZERO], "zero point", &varies_by_row));
    int8->result = (ResultAdapter){.shape = product_shape(a, &b)};
    TRY(shape_check(&int8->result.shape, WEFT_UINT8));

    // One product takes as many rows as share their weights and their coding.
    size_t all_rows = shape_span(&int8->result.shape, 0, int8->result.shape.rank - (b.rank > 1));
    plan->rows = a->rank > 1 ? (size_t)a->dims[a->rank - 2] : 1;
    int8->rows = int8->layout.matrices == 1 ? all_rows : plan->rows;
    int8->rows = varies_by_row ? 1 : int8->rows;
    plan->products = all_rows ? all_rows / int8->rows : 0;
    return int8_plan(call, &op->int8, int8);
}

// The matrix of an operand that goes into matrix `index` of the result.
static size_t source_matrix(const Shape *operand, const Shape *other, size_t index) {
    size_t matrix = 0;
    size_t stride = 1;
    for (int distance = 1; distance <= operand->rank - 2; distance++) {
        size_t own = (size_t)batch_dimension(operand, distance);
        size_t count = MAX(own, (size_t)batch_dimension(other, distance));
        matrix += index % count % own * stride;
        index /= count;
        stride *= own;
    }
    return matrix;
}

static Status multiply_rows(const Call *call, void *job, size_t product) {
    const Int8Run *run = job;
    const MatMulPlan *plan = call->plan;
    const Int8Layout *layout = &plan->int8.layout;
    const Shape *a = &call->in[INT8_INPUT]->shape;
    const Shape *b = &call->in[INT8_WEIGHTS]->shape;
    size_t c_row = product * plan->int8.rows;
    size_t a_row = (source_matrix(a, b, c_row / plan->rows) * plan->rows) + (c_row % plan->rows);
    Int8Rows rows = int8_dense_rows(run->input + (a_row * layout->depth),
                                    int8_input_coding(run, a_row), plan->int8.rows, layout->depth);
    return int8_multiply(run, &rows, source_matrix(b, a, c_row / plan->rows),
                         c_row * layout->columns);
}

static Status matmul_run(Call *call) {
    const MatMul *op = call->op;
    const MatMulPlan *plan = call->plan;
    Int8Run run;
    TRY(int8_begin(call, &op->int8, &plan->int8, plan->int8.layout.columns, &run));
    TRY(work_turns(call, plan->products, multiply_rows, &run));
    return finish_result(call, &plan->int8.result);
}

const Operator quantized_matmul_operators[] = {
    {.id = INTERNAL_QuantizedMatMul,
     .inputs = {1, INT8_INPUT_COUNT},
     .op_size = sizeof(MatMul),
     .plan_size = sizeof(MatMulPlan),
     .infer = matmul_infer,
     .prepare = matmul_prepare,
     .reshape = matmul_reshape,
     .run = matmul_run},
    {0},
};

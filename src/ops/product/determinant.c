// Det, by Gaussian elimination with partial pivoting, in float64.
#include <math.h>

#include "ops/core/elements.h"
#include "ops/core/operator.h"

// Clears a column below the diagonal, and leaves there the determinant of all columns up to it.
static void eliminate(double *matrix, size_t order, size_t step) {
    double *row = matrix + step * order;
    double *pivot = row;
    for (double *other = row; other < matrix + order * order; other += order) {
        pivot = fabs(other[step]) > fabs(pivot[step]) || isnan(other[step]) ? other : pivot;
    }
    for (size_t column = step; column < order; column++) {
        double swapped = row[column];
        row[column] = pivot[column];
        pivot[column] = swapped;
    }
    for (double *other = row + order; other < matrix + order * order; other += order) {
        double factor = row[step] == 0 ? 0 : other[step] / row[step];
        for (size_t column = step + 1; column < order; column++) {
            other[column] -= factor * row[column];
        }
    }
    double before = step > 0 ? matrix[(step - 1) * (order + 1)] : 1;
    row[step] *= pivot == row ? before : -before;
}

static Status determinant_reshape(Call *call) {
    Shape shape = call->in[0]->shape;
    size_t offset = 0;
    TRY(check_rank(call, 0, 2, MAX_RANK));
    REQUIRE(shape.dims[shape.rank - 1] == shape.dims[shape.rank - 2],
            "the matrices of %s are not square", shape_text(&shape).text);
    TRY(reserve_scratch(call, shape_span(&shape, shape.rank - 2, shape.rank), sizeof(double),
                        &offset));
    shape.rank -= 2;
    return set_output(call, 0, call->in[0]->type, &shape);
}

static Status determinant_run(Call *call) {
    const Tensor *input = call->in[0];
    size_t order = (size_t)input->shape.dims[input->shape.rank - 1];
    size_t count = tensor_count(call->out[0]);
    size_t size = order * order;
    double *matrix = call->scratch;
    Pace *pace = call_pace(call);
    for (size_t i = 0; i < count && pace_is_going(pace); i++) {
        if (paced_turn(pace, size)) {
            load_doubles(input, i * size, size, matrix);
        }
        for (size_t step = 0; step < order; step++) {
            if (paced_turn(pace, (uint64_t)(order - step) * (order - step) * 4)) {
                eliminate(matrix, order, step);
            }
        }
        if (paced_turn(pace, 0)) {
            store_double(call->out[0], i, size > 0 ? matrix[size - 1] : 1);
        }
    }
    return OK;
}

const Operator determinant_operators[] = {
    {.id = ONNX_Det,
     .since = 11,
     .inputs = {1, 1},
     .types = T_FLOAT,
     .infer = infer_same_type,
     .reshape = determinant_reshape,
     .run = determinant_run},
    {0},
};

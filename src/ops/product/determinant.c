// Det, by Gaussian elimination with partial pivoting, in float64.
#include <math.h>

#include "ops/core/elements.h"
#include "ops/core/operator.h"
#include "ops/core/work.h"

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

static Status eliminate_columns(const Call *call, void *job, size_t begin, size_t end) {
    for (size_t step = begin; step < end; step++) {
        eliminate(call->scratch, *(const size_t *)job, step);
    }
    return OK;
}

static Status find_determinant(const Call *call, void *job, size_t index) {
    size_t order = *(const size_t *)job;
    size_t size = order * order;
    double *matrix = call->scratch;
    if (work_is_new(call)) {
        load_doubles(call->in[0], index * size, size, matrix);
    }
    TRY(work_in_order(call, order, (uint64_t)size * 2, eliminate_columns, job));
    store_double(call->out[0], index, size > 0 ? matrix[size - 1] : 1);
    return OK;
}

static Status determinant_run(Call *call) {
    const Shape *shape = &call->in[0]->shape;
    size_t order = (size_t)shape->dims[shape->rank - 1];
    return work_turns(call, tensor_count(call->out[0]), find_determinant, &order);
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

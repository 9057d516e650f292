#include "ops/indexing/indices.h"

#include "kernels/movement/move.h"
#include "ops/movement/view.h"
#include "threads/pool.h"

Status reserve_positions(Call *call, size_t count) {
    size_t offset = 0;
    TRY(check_type(call, 1, T_INDEX));
    call->runs_if_empty = tensor_count(call->in[1]) > 0;
    return reserve_scratch(call, count, sizeof(int32_t), &offset);
}

static Status refuse_index(int64_t index, const Shape *data, int axis) {
    return invalid("index %lld is out of range for axis %d of %s", (long long)index, axis,
                   shape_text(data).text);
}

// It is inlined even in a build for size, as it runs once for every index.
static inline __attribute__((always_inline)) Status read_index(const Tensor *indices, size_t at,
                                                               const Shape *data, int axis,
                                                               int32_t *position) {
    int64_t index = indices->type == WEFT_INT64 ? ((const int64_t *)indices->data)[at]
                                                : ((const int32_t *)indices->data)[at];
    int64_t dim = data->dims[axis];
    if (index < -dim || index >= dim) {
        return refuse_index(index, data, axis);
    }
    *position = (int32_t)(index < 0 ? index + dim : index);
    return OK;
}

Status gathered_shape(const Shape *data, const Shape *indices, int axis, Shape *shape) {
    TRY(check_rank_limit(data->rank - 1 + indices->rank));
    *shape = *data;
    shape->rank = axis;
    for (int i = 0; i < indices->rank; i++) {
        shape->dims[shape->rank++] = indices->dims[i];
    }
    for (int i = axis + 1; i < data->rank; i++) {
        shape->dims[shape->rank++] = data->dims[i];
    }
    return OK;
}

Status axis_positions(const Tensor *indices, const Shape *data, int axis, int32_t *positions) {
    size_t count = tensor_count(indices);
    for (size_t i = 0; i < count; i++) {
        TRY(read_index(indices, i, data, axis, &positions[i]));
    }
    return OK;
}

Status check_element_indices(const Shape *indices, const Shape *data, int axis) {
    bool fits = indices->rank == data->rank;
    for (int other = 0; other < data->rank && fits; other++) {
        fits = other == axis || indices->dims[other] <= data->dims[other];
    }
    REQUIRE(fits, "indices of shape %s do not fit data of shape %s", shape_text(indices).text,
            shape_text(data).text);
    return OK;
}

Status element_positions(const Tensor *indices, const Shape *data, int axis, int32_t *positions) {
    TRY(axis_positions(indices, data, axis, positions));
    View strides = view_dense(WEFT_UINT8, data);
    int32_t index_stride = strides.axes[axis].stride;
    strides.axes[axis].stride = 0;
    int last = data->rank - 1;
    int32_t column_stride = strides.axes[last].stride;
    int32_t columns = (int32_t)indices->shape.dims[last];
    size_t rows = columns == 0 ? 0 : shape_span(&indices->shape, 0, last);
    for (size_t row = 0; row < rows; row++, positions += columns) {
        int32_t start = 0;
        size_t rest = row;
        for (int outer = last - 1; rest > 0; outer--) {
            size_t dim = (size_t)indices->shape.dims[outer];
            start += (int32_t)(rest % dim) * strides.axes[outer].stride;
            rest /= dim;
        }
        for (int32_t column = 0; column < columns; column++) {
            positions[column] = start + positions[column] * index_stride + column * column_stride;
        }
    }
    return OK;
}

Status sliced_shape(const Shape *indices, const Shape *data, int64_t batch_axes, Shape *shape) {
    REQUIRE(batch_axes >= 0 && batch_axes < indices->rank && batch_axes < data->rank,
            "indices of shape %s and data of shape %s need more axes than the %lld of the batch",
            shape_text(indices).text, shape_text(data).text, (long long)batch_axes);
    int64_t depth = indices->dims[indices->rank - 1];
    bool fits = depth >= 0 && depth <= data->rank - batch_axes;
    for (int axis = 0; axis < batch_axes; axis++) {
        fits &= indices->dims[axis] == data->dims[axis];
    }
    REQUIRE(fits, "indices of shape %s do not fit data of shape %s", shape_text(indices).text,
            shape_text(data).text);
    TRY(check_rank_limit(indices->rank - 1 + data->rank - batch_axes - depth));
    *shape = *indices;
    shape->rank--;
    for (int64_t axis = batch_axes + depth; axis < data->rank; axis++) {
        shape->dims[shape->rank++] = data->dims[axis];
    }
    return OK;
}

Status tuple_positions(const Tensor *indices, const Shape *data, int batch_axes,
                       int32_t *positions) {
    int last = indices->shape.rank - 1;
    int end = batch_axes + (int)indices->shape.dims[last];
    size_t batches = shape_span(data, 0, batch_axes);
    size_t tuples = shape_span(&indices->shape, batch_axes, last);
    size_t next = 0;
    for (size_t batch = 0; batch < batches; batch++) {
        for (size_t tuple = 0; tuple < tuples; tuple++) {
            int32_t position = (int32_t)batch;
            for (int axis = batch_axes; axis < end; axis++) {
                int32_t index = 0;
                TRY(read_index(indices, next++, data, axis, &index));
                position = position * (int32_t)data->dims[axis] + index;
            }
            *positions++ = position;
        }
    }
    return OK;
}

static void gather_range(void *job, size_t begin, size_t end, int worker) {
    (void)worker;
    const Gathering *task = job;
    size_t block = begin / task->count;
    for (size_t first = begin % task->count; begin < end; first = 0, block++) {
        size_t count = MIN(task->count - first, end - begin);
        gather_runs(task->to + begin * task->run_size, task->from + block * task->block_size,
                    task->positions + first, count, task->run_size);
        begin += count;
    }
}

void gather(Gathering *gathering) {
    size_t runs = gathering->blocks * gathering->count;
    if (runs > 0 && gathering->run_size > 0) {
        parallel_ranges(runs, gathering->run_size, gather_range, gathering);
    }
}

void gather_axis(const Tensor *output, const Tensor *data, int axis, const int32_t *positions,
                 size_t count) {
    size_t run_size = shape_span(&data->shape, axis + 1, data->shape.rank) * dtype_size(data->type);
    gather(&(Gathering){.to = output->data,
                        .from = data->data,
                        .positions = positions,
                        .count = count,
                        .run_size = run_size,
                        .blocks = shape_span(&data->shape, 0, axis),
                        .block_size = (size_t)data->shape.dims[axis] * run_size});
}

Status output_gathered(Call *call, const Tensor *data, int axis, const int32_t *positions,
                       size_t count) {
    Shape shape = data->shape;
    shape.dims[axis] = (int64_t)count;
    TRY(create_output(call, 0, data->type, &shape));
    gather_axis(call->out[0], data, axis, positions, count);
    return OK;
}

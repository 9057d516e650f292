#include "ops/elementwise/broadcast.h"

#include "kernels/elementwise/cast_loops.h"
#include "ops/core/work.h"

// Axes are innermost first, and there are at least two.
typedef struct {
    const Tensor *const *inputs;
    int input_count;
    const Tensor *output;
    int rank;
    size_t dims[MAX_RANK];
    uint32_t varying[MAX_RANK]; // A bit for each input that is not broadcast along the axis.
    size_t block_rows;
    size_t row_blocks;
    size_t column_blocks;
    BlockTask *task;
    void *job;
} Walk;

static void merge_axes(Walk *walk) {
    const Shape *shape = &walk->output->shape;
    for (int back = 1; back <= shape->rank; back++) {
        size_t dim = (size_t)shape->dims[shape->rank - back];
        if (dim == 1) {
            continue;
        }
        uint32_t varying = 0;
        for (int i = 0; i < walk->input_count; i++) {
            const Shape *own = &walk->inputs[i]->shape;
            varying |= (uint32_t)(back <= own->rank && own->dims[own->rank - back] != 1) << i;
        }
        if (walk->rank > 0 && walk->varying[walk->rank - 1] == varying) {
            walk->dims[walk->rank - 1] *= dim;
        } else {
            walk->dims[walk->rank] = dim;
            walk->varying[walk->rank++] = varying;
        }
    }
    for (; walk->rank < 2; walk->rank++) {
        walk->dims[walk->rank] = 1;
        walk->varying[walk->rank] = walk->rank == 0 ? UINT32_MAX : walk->varying[0];
    }
}

// The address of an element in a tensor that varies along the axes that have `bit`; 0 means all.
static char *address_in(const Walk *walk, const Tensor *tensor, uint32_t bit,
                        const size_t *position) {
    size_t offset = 0;
    for (int axis = walk->rank - 1; axis >= 0; axis--) {
        if ((walk->varying[axis] & bit) == bit) {
            offset = offset * walk->dims[axis] + position[axis];
        }
    }
    return (char *)tensor->data + offset * dtype_size(tensor->type);
}

static void visit_blocks(void *job, size_t begin, size_t end, int worker) {
    (void)worker;
    const Walk *walk = job;
    for (size_t index = begin; index < end; index++) {
        size_t position[MAX_RANK];
        size_t rest = index / walk->column_blocks;
        position[0] = index % walk->column_blocks * BLOCK_ELEMENTS;
        position[1] = rest % walk->row_blocks * walk->block_rows;
        rest /= walk->row_blocks;
        for (int axis = 2; axis < walk->rank; axis++) {
            position[axis] = rest % walk->dims[axis];
            rest /= walk->dims[axis];
        }
        Block block;
        block.output = address_in(walk, walk->output, 0, position);
        block.rows = MIN(walk->dims[1] - position[1], walk->block_rows);
        block.columns = MIN(walk->dims[0] - position[0], BLOCK_ELEMENTS);
        for (int i = 0; i < walk->input_count; i++) {
            uint32_t bit = 1U << i;
            block.operands[i].data = address_in(walk, walk->inputs[i], bit, position);
            block.operands[i].by_row = walk->varying[1] & bit;
            block.operands[i].by_column = walk->varying[0] & bit;
        }
        walk->task(walk->job, &block);
    }
}

// Most tensors in a graph are small, and most operands are whole or a single value. Those need no
// walk.
static bool fill_lone_block(const Tensor *const *inputs, int input_count, Block *block) {
    for (int i = 0; i < input_count; i++) {
        size_t count = tensor_count(inputs[i]);
        if (count != block->columns && count != 1) {
            return false;
        }
        block->operands[i] = (BlockOperand){inputs[i]->data, count > 1, count > 1};
    }
    return true;
}

Status for_each_block(const Call *call, const Tensor *const *inputs, int input_count,
                      const Tensor *output, int cost, BlockTask *task, void *job) {
    size_t count = tensor_count(output);
    if (count == 0) {
        return OK;
    }
    // Neither structure is cleared, which would take as long as all the work on a small tensor.
    Block block;
    block.output = output->data;
    block.rows = 1;
    block.columns = count;
    if (count <= BLOCK_ELEMENTS && fill_lone_block(inputs, input_count, &block)) {
        if (work_is_new(call)) {
            task(job, &block);
        }
        return OK;
    }
    Walk walk;
    walk.inputs = inputs;
    walk.input_count = input_count;
    walk.output = output;
    walk.rank = 0;
    walk.task = task;
    walk.job = job;
    merge_axes(&walk);
    walk.block_rows = MAX(BLOCK_ELEMENTS / walk.dims[0], 1);
    walk.row_blocks = divide_up(walk.dims[1], walk.block_rows);
    walk.column_blocks = divide_up(walk.dims[0], BLOCK_ELEMENTS);
    size_t blocks = count / (walk.dims[0] * walk.dims[1]) * walk.row_blocks * walk.column_blocks;
    return work_ranges(call, blocks, (uint64_t)cost * (count / blocks), visit_blocks, &walk);
}

BlockOperand cast_operand(const Block *block, int index, DType from, DType to,
                          BlockBuffer *buffer) {
    BlockOperand operand = block->operands[index];
    if (from != to) {
        cast_elements(from, operand.data, to, buffer,
                      block_operand_count(operand, block->rows, block->columns));
        operand.data = buffer;
    }
    return operand;
}

Status broadcast_inputs(const Call *call, Shape *shape) {
    *shape = call->in[0]->shape;
    for (int i = 1; i < call->input_count; i++) {
        if (is_present(call->in[i])) {
            TRY(shape_broadcast(shape, &call->in[i]->shape, shape));
        }
    }
    return OK;
}

bool broadcasts_to(const Shape *part, const Shape *whole) {
    if (part->rank > whole->rank) {
        return false;
    }
    for (int axis = 0; axis < part->rank; axis++) {
        int64_t dim = part->dims[axis];
        if (dim != 1 && dim != whole->dims[whole->rank - part->rank + axis]) {
            return false;
        }
    }
    return true;
}

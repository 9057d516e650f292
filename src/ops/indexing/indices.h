// Index tensors, checked and turned into positions, for the operators that gather and scatter.
//
// An index may count from the end. A position counts runs of the data from its start, so that one
// kernel serves every way of indexing. The data is input 0, the indices are input 1, and the
// positions go to the start of the scratch.
#pragma once

#include "ops/core/call.h"

// For `reshape`: checks the type of input 1, the indices, and reserves `count` positions at the
// start of the scratch. If there is an index to check, `run` is called even for an empty output.
Status reserve_positions(Call *call, size_t count);

// Each index into `data` along `axis`, as for Gather, and the shape of all that they pick.
Status gathered_shape(const Shape *data, const Shape *indices, int axis, Shape *shape);
Status axis_positions(const Call *call, int axis);

// The element of `data` that each index picks along `axis`, as for GatherElements. The shapes must
// have passed check_element_indices.
Status check_element_indices(const Shape *indices, const Shape *data, int axis);
Status element_positions(const Call *call, int axis);

// The slice of `data` that each tuple along the last axis of `indices` picks, as for GatherND.
// sliced_shape checks the shapes, and gives that of all the slices together.
Status sliced_shape(const Shape *indices, const Shape *data, int64_t batch_axes, Shape *shape);
Status tuple_positions(const Call *call, int batch_axes);

// Takes the `count` runs at `positions` from each of `blocks` blocks of the data, and packs them
// together.
typedef struct {
    char *to;
    const char *from;
    const int32_t *positions;
    size_t count;
    size_t run_size;
    size_t blocks;
    size_t block_size;
} Gathering;

Status gather(const Call *call, Gathering *gathering);
// Fills output 0 with the slices of `data` along `axis` that lie at `positions`.
Status gather_axis(const Call *call, const Tensor *data, int axis, const int32_t *positions,
                   size_t count);
// The same for an OP_DATA_DEPENDENT `run`, which makes them its output 0.
Status output_gathered(Call *call, const Tensor *data, int axis, const int32_t *positions,
                       size_t count);

// Weights as the right operand of a matrix product: streamed from a constant into panels, once.
//
// A pack belongs to its constant and is read-only, so any thread may use it. Float16 weights stay
// 16-bit in theirs, and a task widens the panels that it is about to use.
#pragma once

#include "kernels/gemm/f32_gemm.h"
#include "ops/core/operator.h"

// The source is a dense [groups, rows, channels, taps] array. Each group is one matrix, in which a
// source row, reordered to [taps, channels], is a column; or a row, if `rows_are_depth`.
typedef struct {
    size_t groups;
    size_t rows;
    size_t channels;
    size_t taps;
    size_t rows_are_depth;
    // Optional float32 factors: one for each row of every group or, if `rows_are_depth`, for each
    // channel of every group.
    const Constant *scales;
} WeightLayout;

// Each group's panels follow those of the group before.
typedef struct {
    const void *data; // NULL if nothing was packed.
    DType type;       // Float32 or float16.
} PackedWeights;

// The elements in one group's panels.
uint64_t packed_group_count(const WeightLayout *layout);

// For `prepare`: packs input `index`, a constant of any float type but float64.
Status pack_weights(Setup *setup, int index, const WeightLayout *layout, PackedWeights *packed);

// For weights that arrive with a run. The first gives the floats that the second needs, which
// leaves the panels at their start.
uint64_t late_pack_count(const WeightLayout *layout);
Status pack_late_weights(const Call *call, const Tensor *weights, const WeightLayout *layout,
                         float *memory);

// `count` packed elements from `first` on, as float32: where they lie, or widened into `buffer`.
const float *widened_weights(const PackedWeights *packed, size_t first, size_t count,
                             float *buffer);

// Whether `weights` may meet an operand of this type: its own, or float16 constants, which may be
// transposed, with float32.
Status check_weights_type(const Call *call, int index, DType operand);
// For `infer`: the type of output 0, from input 0 or from the weights in input 1.
void infer_product_type(Node *node);

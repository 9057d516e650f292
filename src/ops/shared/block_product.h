// A float input times one matrix of block-quantized weights, which stay packed, on all threads.
//
// Integer codes go to the n-bit kernels. Any other coding is decoded a few columns at a time, for
// the float32 kernels. Results are the same for any number of threads.
#pragma once

#include "kernels/nbits_gemm.h"
#include "ops/shared/adapters.h"
#include "ops/shared/quantization.h"

typedef struct {
    size_t depth;
    size_t columns;
    NBitsLayout layout; // All zero if the weights are decoded.
} BlockWeights;

typedef struct {
    BlockWeights weights;
    RelaxedDot byte_dot; // As in NBitsGemm. The operator may set it once the rest is planned.
    InputAdapter input;
    InputAdapter bias;
    ResultAdapter result;
    size_t rows;
    size_t block_rows;
    size_t task_columns;
    size_t worker_size;
    size_t workers; // Offsets in the scratch.
    size_t rounded;
} BlockPlan;

// Reads the attributes K and N.
Status read_matrix_size(Node *node, BlockWeights *weights);
// Lays out weights whose scale changes at most every `period` depths, a multiple of 16.
void choose_nbits_layout(BlockWeights *weights, size_t bits, size_t period, bool has_zeros);
uint64_t nbits_pack_size(const BlockWeights *weights);

// For `infer`: input 0 with `columns`, which may be any number, along its last axis.
void infer_block_product(Node *node, int64_t columns);
// Checks input 0 and the bias, which is input `bias_index` unless that is 0, and sets the output.
Status plan_block_product(Call *call, const BlockWeights *weights, int bias_index, BlockPlan *plan);

// Writes one column's weights. It runs in the pool, under the rules for a Task.
typedef void ColumnDecoder(const Call *call, size_t column, float *weights);

// It uses `pack` if the weights have a layout, and else `decode`.
void run_block_product(const Call *call, const BlockPlan *plan, const uint8_t *pack,
                       ColumnDecoder *decode);

// ---- The columns of a pack as the rows of an embedding table, picked by input 0 ----

// The output has the type of input `scales_index`.
void infer_column_gather(Node *node, int64_t depth, int scales_index);
Status plan_column_gather(Call *call, const BlockWeights *weights, int scales_index);
// An index out of range gives zeros.
void run_column_gather(const Call *call, const BlockWeights *weights, const uint8_t *pack);

// The columns of a block product's pack as the rows of an embedding table, picked by input 0.
//
// Such an operator has the product's other inputs, its attributes and its `prepare`, so the two
// share one pack. The output has the type of the scales.
#pragma once

#include "ops/nbits/block_product.h"

// The operator's variant: what an index out of range does.
enum { BAD_INDEX_IS_REFUSED, BAD_INDEX_GIVES_ZEROS };

void infer_column_gather(Node *node, int64_t depth);
Status column_gather_reshape(Call *call);
Status column_gather_run(Call *call);

#define COLUMN_GATHER(operator_id, bad_index, infer_hook, prepare_hook) \
    {.id = (operator_id),                                               \
     .inputs = {3, 4},                                                  \
     .variant = (bad_index),                                            \
     .types = T_INDEX,                                                  \
     .op_size = sizeof(BlockProduct),                                   \
     .infer = (infer_hook),                                             \
     .prepare = (prepare_hook),                                         \
     .reshape = column_gather_reshape,                                  \
     .run = column_gather_run}

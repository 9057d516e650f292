// internal:SlicedBags stands for the loops that PyTorch's exporters write for an EmbeddingBag.
// Unlike ai.weft:EmbeddingBag it keeps those loops' answers for odd inputs: an index may count from
// the end, and a bag's bounds are clamped as by Slice.
#pragma once

#include "ops/weft/bags.h"

typedef enum {
    // Bag b runs from starts[b] to ends[b]. An empty bag is what a reduction of nothing is.
    STYLE_TORCHSCRIPT,
    // Bag b runs from starts[b] to starts[b + 1], and is zero if those are equal. For the mean and
    // the maximum, one bag is special: the maximum takes it to run up to the limit, and the mean
    // divides by that length.
    STYLE_DYNAMO,
    // The same bounds, which must lie among the indices. Every empty bag is zero.
    STYLE_DYNAMO_PADDED,
} BagStyle;

enum {
    SLICED_TABLE,
    SLICED_COUNT,
    SLICED_STARTS,
    // The rest are optional.
    SLICED_ENDS,
    SLICED_INDICES,
    SLICED_WEIGHTS,
    SLICED_SPECIAL_BAG,
    SLICED_LIMIT,
    SLICED_INPUT_COUNT,
};

// Attributes.
#define SLICED_STYLE "style"         // A BagStyle.
#define SLICED_POOLING "mode"        // A Pooling.
#define SLICED_PADDING "padding_idx" // The index that does not count, or -1.

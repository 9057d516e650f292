// What the operators of the ai.weft domain share: their names, and the segment walker.
//
// Glow writes an operator under its bare name in the default domain, as did Caffe2's own exporter.
// PyTorch's old exporter put Caffe2's operators in a domain of their own. The macros below take a
// name and the rest of a descriptor, and give a descriptor for each spelling.
#pragma once

#include "ops/core/operator.h"

#define WEFT(name, ...) {.id = AI_WEFT_##name, __VA_ARGS__}
#define BARE(name, ...) {.id = BARE_##name, __VA_ARGS__}
#define CAFFE2(name, ...) {.id = CAFFE2_##name, __VA_ARGS__}

#define WEFT_AND_BARE(...) WEFT(__VA_ARGS__), BARE(__VA_ARGS__)
#define CAFFE2_AND_BARE(...) CAFFE2(__VA_ARGS__), BARE(__VA_ARGS__)
#define EVERY_SPELLING(...) WEFT(__VA_ARGS__), CAFFE2_AND_BARE(__VA_ARGS__)

enum { T_REAL = T_F32 | T_F16 };

// Input `index` must be there, with one dimension and one of these types.
Status check_vector(const Call *call, int index, TypeSet types);
// `shape` with another first dimension.
Shape with_rows(const Shape *shape, size_t rows);
// An element of an int32 or int64 tensor, which must be at least 0 and below `limit`.
Status read_index(const Tensor *tensor, size_t position, size_t limit, size_t *index);

// Positions `begin` up to but excluding `end`.
typedef struct {
    uint32_t begin;
    uint32_t end;
} Segment;

Status reserve_segments(Call *call, size_t count, size_t *offset);

// These check that the segments lie among `total` positions. With `is_exact`, they must cover all.
Status segments_by_lengths(const Tensor *lengths, size_t total, bool is_exact, Segment *segments);
// `count` is the number of offsets or one less. Without an offset for it, the last end is `total`.
Status segments_by_offsets(const Tensor *offsets, size_t total, size_t count, Segment *segments);

static inline __attribute__((always_inline)) int64_t index_at(const Tensor *tensor,
                                                              size_t position) {
    return tensor->type == WEFT_INT64 ? ((const int64_t *)tensor->data)[position]
                                      : ((const int32_t *)tensor->data)[position];
}

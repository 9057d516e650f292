// Recognizes the results of DequantizeLinear, for the passes that work on the codes instead.
//
// A match has passed every check that the operator would make, so dropping the node hides no error.
#pragma once

#include "passes/core/pass.h"

typedef struct {
    Value *codes;
    Value *scale;
    Value *zero; // NULL if it is omitted.
    int axis;    // Along which the scale varies, or UNKNOWN if there is only one.
    int64_t block_size;
} Dequantized;

// Whether `value`, which may be NULL, is certain to hold one element in at most one axis.
bool is_single(const Value *value);

// 8-bit codes with one float32 scale.
bool match_dequantized_bytes(const Value *value, Dequantized *match);
// Constant integer codes of any width, with constant float32 scales of any kind.
bool match_dequantized_constant(const Value *value, Dequantized *match);

// The same for a matrix, which may be transposed before or after it is dequantized. The match is of
// the codes as they are stored; `*is_transposed` is toggled if `value` is the other way round.
bool match_dequantized_matrix(Value *value, Dequantized *match, bool *is_transposed);

// Whether `node`, which may be NULL, is a QuantizeLinear from float32 to bytes with one scale. If
// so, `*zero` is its zero point, which it has unless the bytes are uint8.
bool quantizes_to_bytes(Node *node, Value **scale, Value **zero);

// The same elements in another shape.
Value *emit_reshaped(Builder *builder, const Constant *constant, const Shape *shape);

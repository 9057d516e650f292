// internal:Chain, which runs several float32 elementwise steps on one block after another, so that
// the values between them never leave the first-level cache.
#pragma once

#include "kernels/elementwise/activation.h"
#include "ops/core/builder.h"
#include "ops/elementwise/broadcast.h"

enum { MAX_CHAIN_INPUTS = MAX_BLOCK_OPERANDS, MAX_CHAIN_STEPS = 12 };

// Operand i is the node's input i, and operand MAX_CHAIN_INPUTS + i is the result of step i. Every
// input and every result but the last must be used.
typedef struct {
    bool is_binary;
    BinaryKind kind;
    Activation activation;
    int operands[2]; // An activation has its one operand twice.
} ChainStep;

// The last step gives the output.
Value *emit_chain(Builder *builder, Value *const *inputs, int input_count, const ChainStep *steps,
                  int step_count);

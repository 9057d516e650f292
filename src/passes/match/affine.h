// Recognizes arithmetic with a constant number, however an exporter has spelled it. These only read
// the graph.
#pragma once

#include "passes/core/pass.h"

// scale * input + shift
typedef struct {
    Value *input;
    double scale;
    double shift;
} Affine;

// Whether `value` is a constant number that would change neither the type nor the shape of `other`
// if they were combined; and that number.
bool is_number_for(const Value *value, const Value *other, double *number);

// Whether the node is Neg, or Add, Sub, Mul or Div with such a number. `node` may be NULL.
bool match_affine(const Node *node, Affine *affine);

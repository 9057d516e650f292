// Matches a value against a pattern that may reach into the bodies of Loop and If nodes.
//
//     Add(a,1)        Output 0 of such a node, with exactly these inputs. Add.1(...) is output 1.
//     If(c)[x][y]     The outputs of a node's bodies follow it: a Loop's one, or an If's two.
//     a               Any value that does not depend on a loop. A letter means one value.
//     0, 1, -1        A constant of one element, cast or not. It may also be an `axes` attribute.
//     #2, @2          Input 2 of the outer loop's body, and of the inner loop's.
//     _               An omitted input.
//
// A Loop that carries two values may have them in either order, as the dynamo exporter's order
// changes from one process to the next.
//
// `Reduce` is any of ReduceSum, ReduceMean and ReduceMax. A Slice has three inputs in a pattern,
// and must take every element along axis 0. Every integer attribute must be 0, but for a Cast's and
// for `keepdims`. Debug builds assert that every name in a pattern is an operator's.
#pragma once

#include "ops/core/builder.h"

enum { PATTERN_LETTERS = 'z' - 'a' + 1 };

typedef struct {
    // Values from inside bodies are rebuilt here. A failed match may leave unused nodes behind.
    Builder *builder;
    bool keeps_dims; // What `keepdims` must be.

    const Node *reduction; // The last that was matched.
    const Value *originals[PATTERN_LETTERS];
    Value *values[PATTERN_LETTERS];
} LoopMatch;

// Letters that an earlier call has bound stay bound.
bool match_loop_pattern(LoopMatch *match, const char *pattern, Value *value);

// What a letter stands for in the builder's graph, or NULL.
static inline Value *matched(const LoopMatch *match, char letter) {
    return match->values[letter - 'a'];
}

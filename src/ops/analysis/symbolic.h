// The shape analysis: what can be known at load about dimensions that facts leave open, and about
// the small integer tensors that exporters compute shapes with.
//
// A question is followed back through the graph for a bounded number of steps, by the rules that
// each operator's descriptor gives. It can be asked in two ways:
//
//   symbolic_*  Like facts, the answers hold for every run that has no error.
//   nonempty_*  They hold only if, besides, the tensors concerned are not empty. In return they see
//               through Reshape, and find multiples. They are for patterns that regroup axes, and
//               must never become facts.
#pragma once

#include "ops/analysis/shape_rules.h"
#include "ops/core/operator.h"

// A number, or a number times a symbol, or neither.
typedef struct {
    int64_t number;
    // If not NULL, the symbol is dimension `axis` of it or, if that is negative, its one element.
    // From symbolic_*, it is always a dimension, and `number` is 1.
    const Value *source;
    int16_t axis;
    bool is_known; // It is just the number.
} Symbolic;

// Element `index` of an int32, int64 or bool value, which may be NULL.
Symbolic symbolic_element(const Value *value, int64_t index);
Symbolic nonempty_element(const Value *value, int64_t index);
// Dimension `axis` of a value whose rank is known, as far back as it can be followed.
Symbolic symbolic_dimension(const Value *value, int axis);
Symbolic nonempty_dimension(const Value *value, int axis);

// Whether two are certain to be equal.
bool symbolic_equal(Symbolic a, Symbolic b);
// The size that it is known to be, or UNKNOWN.
int64_t known_size(Symbolic size);

// The shape that a 1-D value spells, with UNKNOWN for each element that is not a known dimension.
// False if its length is not known.
bool symbolic_shape(const Value *value, Shape *shape);

// ---- For operators ----

// One question on its way through the graph.
typedef struct Search Search;

// What an operator can tell of its output 0. Each is optional, and may answer `unresolved()`.
// OP_VIEW already says where the elements come from.
typedef struct SymbolicRules {
    // The dimension of an input that dimension `axis` is a copy of.
    Symbolic (*origin)(Node *node, int axis);
    // Dimension `axis`, provided that no tensor is empty.
    Symbolic (*nonempty_size)(Search *search, Node *node, int axis);
    Symbolic (*element)(Search *search, Node *node, int64_t index);
} SymbolicRules;

// For operators whose output has the shape of input 0, or the one that all inputs broadcast to.
extern const SymbolicRules same_shape_rules;
extern const SymbolicRules broadcast_rules;
// The fields of a descriptor that go with them.
#define SAME_SHAPE .infer = infer_same_shape, .symbolic = &same_shape_rules
#define BROADCAST_SHAPE .infer = infer_broadcast, .symbolic = &broadcast_rules

// Dimension `axis` of input 0, if that has the output's rank.
Symbolic same_axis_origin(Node *node, int axis);

// A rule asks about its node's inputs with these.
Symbolic follow_element(Search *search, const Value *value, int64_t index);
Symbolic follow_dimension(Search *search, const Value *value, int axis);
// A rule that loops over any number of inputs must stop when this gives false.
bool take_step(Search *search);

static inline Symbolic unresolved(void) {
    return (Symbolic){0};
}

static inline Symbolic known_number(int64_t number) {
    return (Symbolic){.is_known = true, .number = number};
}

// `constant` may be NULL.
Symbolic constant_element(const Constant *constant, int64_t index);
// Whether it is a number that fits an int32, so that arithmetic on two cannot overflow.
bool is_small_number(Symbolic element);
// Whether it is just one dimension of some value.
bool is_dimension(Symbolic element);
// The product of a size and a symbol, if the search is one that finds multiples.
Symbolic symbolic_multiple(const Search *search, Symbolic a, Symbolic b);
// The product of `sizes`, which it overwrites, divided by that of `divisors`.
Symbolic symbolic_quotient(Symbolic *sizes, int count, const Symbolic *divisors, int divisor_count);

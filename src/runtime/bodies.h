// What the operators that run bodies share.
//
// Such an operator does not call its body. Its `run` fills the body's arguments and asks for it to
// be entered; the interpreter runs the body and then calls `run` again, with `returned` set. A
// `run` that enters nothing ends the instruction.
#pragma once

#include "runtime/frame.h"

static inline Step *step_of(Call *call) {
    return (Step *)call;
}

// Finds a body, and checks how many inputs and outputs it has.
Status find_body(Node *node, const char *name, int inputs, int outputs, const Graph **body);

// Moves a result of the last turn to an argument of the next.
void carry_result(Frame *body, int result, int argument);

// The shape that `port` declares for each turn's value, for an output that stacks none of them.
Status declared_item(const weft_port *port, Tensor *item);
// Checks that a turn's value can be stacked with those before it, which were like `model`.
Status check_stackable(const Tensor *item, DType type, const Shape *model);
Status shape_with_axis(const Shape *shape, int axis, int64_t size, Shape *result);

// The `plan` of every operator that iterates.
typedef struct {
    int64_t turn;
    int64_t turns;
    int64_t batch;
} Progress;

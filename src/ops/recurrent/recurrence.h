// The time loop of RNN, GRU and LSTM, with their attributes, states and outputs.
//
// An operator brings the two products: it projects every input beforehand, and multiplies the state
// by its recurrent weights whenever it is called back. Float64 is computed as it is, and the other
// floats in float32. A Recurrence belongs in an operator's `op`, and its plan in the `plan`.
#pragma once

#include "ops/product/adapters.h"

// Each has the value of its number of gates.
typedef enum { CELL_RNN = 1, CELL_GRU = 3, CELL_LSTM = 4 } CellKind;

// The optional inputs, from `first_input` on.
enum { CELL_BIAS, CELL_LENGTHS, CELL_HIDDEN, CELL_MEMORY, CELL_PEEPHOLES, CELL_INPUT_COUNT };

typedef struct {
    CellKind kind;
    int first_input;
    size_t directions;
    bool is_reversed; // Of a lone direction.
    bool is_batch_first;
    bool couples_gates;  // An LSTM forgets as much as it takes in.
    bool resets_state;   // A GRU applies its reset gate before the product, and so needs two.
    int64_t hidden_size; // As declared, or 0.
    float clip;
    Activation activations[2][3];
} Recurrence;

typedef struct {
    DType type; // That is computed.
    size_t steps;
    size_t batch;
    size_t features;
    size_t hidden;
    size_t width; // Of all the gates of one direction.
    InputAdapter bias;
    InputAdapter peepholes;
    size_t states; // In scratch: the hidden states, then the memories or the reset states.
    size_t gates;
} RecurrencePlan;

Status recurrence_prepare(Node *node, CellKind kind, int first_input, Recurrence *op);
void recurrence_infer(Node *node);

// Checks input 0 and the optional inputs, and sets the outputs.
Status recurrence_plan(Call *call, const Recurrence *op, int64_t hidden, RecurrencePlan *plan);

typedef struct {
    // The projections of input 0, with a row for each of its rows. Strides count elements.
    const void *projections;
    size_t row_stride;
    size_t direction_stride;
    // Multiplies [batch, hidden] states by a direction's weights, into [batch, width] gates. With
    // `resets_state` the first call of a step fills two gates, and the second the third.
    Status (*multiply)(void *context, size_t direction, bool is_second, const void *states,
                       void *gates);
    void *context;
} Products;

Status recurrence_run(const Call *call, const Recurrence *op, const RecurrencePlan *plan,
                      const Products *products);

#include <math.h>

#include "ops/norm/moments.h"
#include "ops/recurrent/recurrence.h"

// The functions that a cell may name, with their default parameters and how many they take.
static const struct {
    const char *name;
    Activation activation;
    int parameters;
} functions[] = {
    {"sigmoid", {ACTIVATION_SIGMOID, 0, 0}, 0},
    {"tanh", {ACTIVATION_TANH, 0, 0}, 0},
    {"relu", {ACTIVATION_CLAMP, 0, INFINITY}, 0},
    {"affine", {ACTIVATION_AFFINE, 1, 0}, 2},
    {"leakyrelu", {ACTIVATION_LEAKY_RELU, 0.01F, 0}, 1},
    {"thresholdedrelu", {ACTIVATION_THRESHOLD, 1, 0}, 1},
    {"scaledtanh", {ACTIVATION_SCALED_TANH, 1, 1}, 2},
    {"hardsigmoid", {ACTIVATION_HARD_SIGMOID, 0.2F, 0.5F}, 2},
    {"elu", {ACTIVATION_ELU, 1, 1}, 1},
    {"softsign", {ACTIVATION_SOFTSIGN, 0, 0}, 0},
    {"softplus", {ACTIVATION_SOFTPLUS, 0, 0}, 0},
};

// Exporters differ in how they capitalize the names.
static bool spells(String given, const char *lowercase) {
    size_t i = 0;
    while (i < given.size && lowercase[i] && (given.data[i] | ('a' - 'A')) == lowercase[i]) {
        i++;
    }
    return i == given.size && !lowercase[i];
}

static void take_parameter(Floats *list, float *parameter) {
    if (list->count > 0) {
        *parameter = *list->values++;
        list->count--;
    }
}

static Status read_function(String name, Floats *alphas, Floats *betas, Activation *activation) {
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (spells(name, functions[i].name)) {
            *activation = functions[i].activation;
            if (functions[i].parameters >= 1) {
                take_parameter(alphas, &activation->alpha);
            }
            if (functions[i].parameters == 2) {
                take_parameter(betas, &activation->beta);
            }
            return OK;
        }
    }
    return invalid("'%s' is not an activation that a recurrent cell may have", name.data);
}

static Status read_activations(Node *node, Recurrence *op) {
    Strings names = node_strings(node, "activations");
    Floats alphas = node_floats(node, "activation_alpha");
    Floats betas = node_floats(node, "activation_beta");
    size_t each = MAX((size_t)op->kind - 1, 1);
    size_t wanted = each * op->directions;
    // The standard's own default for RNN names two, whatever the direction.
    REQUIRE(names.count == 0 || names.count == wanted || (op->kind == CELL_RNN && names.count == 2),
            "it needs %zu activations, not %zu", wanted, names.count);
    for (size_t i = 0; i < wanted; i++) {
        Activation *activation = &op->activations[i / each][i % each];
        bool is_gate = op->kind != CELL_RNN && i % each == 0;
        activation->kind = is_gate ? ACTIVATION_SIGMOID : ACTIVATION_TANH;
        if (names.count > 0) {
            TRY(read_function(names.values[i], &alphas, &betas, activation));
        }
    }
    return OK;
}

enum { FORWARD, REVERSE, BIDIRECTIONAL };

static int read_direction(Node *node) {
    return node_choice(node, "direction", "forward|reverse|bidirectional");
}

Status recurrence_prepare(Node *node, CellKind kind, int first_input, Recurrence *op) {
    int direction = read_direction(node);
    *op = (Recurrence){
        .kind = kind,
        .first_input = first_input,
        .directions = direction == BIDIRECTIONAL ? 2 : 1,
        .is_reversed = direction == REVERSE,
        .is_batch_first = node_flag(node, "layout", false),
        .couples_gates = node_flag(node, "input_forget", false),
        .resets_state = kind == CELL_GRU && !node_flag(node, "linear_before_reset", false),
        .hidden_size = node_int(node, "hidden_size", 0),
        .clip = node_float(node, "clip", INFINITY),
    };
    REQUIRE(op->clip > 0, "clip must be positive, not %g", op->clip);
    return read_activations(node, op);
}

// Those of output 0, and of the initial and final states.
static void output_shapes(const Shape *input, bool is_batch_first, int64_t directions,
                          int64_t hidden, Shape *sequence, Shape *state) {
    int64_t steps = input->dims[is_batch_first];
    int64_t batch = input->dims[!is_batch_first];
    *sequence = is_batch_first ? *SHAPE(batch, steps, directions, hidden)
                               : *SHAPE(steps, directions, batch, hidden);
    *state = is_batch_first ? *SHAPE(batch, directions, hidden) : *SHAPE(directions, batch, hidden);
}

void recurrence_infer(Node *node) {
    const Shape *input = &input_fact(node, 0)->shape;
    int64_t hidden = node_int(node, "hidden_size", 0);
    Shape sequence;
    Shape state;
    output_shapes(input->rank == 3 ? input : SHAPE(UNKNOWN, UNKNOWN),
                  node_flag(node, "layout", false), read_direction(node) == BIDIRECTIONAL ? 2 : 1,
                  hidden > 0 && hidden <= MAX_ELEMENTS ? hidden : UNKNOWN, &sequence, &state);
    infer_same_type(node);
    for (int i = 0; i < node->output_count; i++) {
        infer_shape(node, i, i == 0 ? &sequence : &state);
    }
}

static Status check_optional_inputs(const Call *call, const Recurrence *op,
                                    const RecurrencePlan *plan, const Shape *state) {
    int64_t directions = (int64_t)op->directions;
    const Shape *shapes[] = {
        [CELL_BIAS] = SHAPE(directions, 2 * (int64_t)plan->width),
        [CELL_LENGTHS] = SHAPE((int64_t)plan->batch),
        [CELL_HIDDEN] = state,
        [CELL_MEMORY] = state,
        [CELL_PEEPHOLES] = SHAPE(directions, 3 * (int64_t)plan->hidden),
    };
    for (int index = op->first_input; index < call->input_count; index++) {
        int role = index - op->first_input;
        TRY(role == CELL_LENGTHS ? check_type(call, index, T_INDEX)
                                 : check_same_type(call, 0, index, index));
        TRY(check_shape(call, index, shapes[role]));
    }
    return OK;
}

Status recurrence_plan(Call *call, const Recurrence *op, int64_t hidden, RecurrencePlan *plan) {
    const Tensor *input = call->in[0];
    TRY(check_rank(call, 0, 3, 3));
    REQUIRE(op->hidden_size == 0 || op->hidden_size == hidden,
            "hidden_size is %lld, but the recurrent weights are for %lld",
            (long long)op->hidden_size, (long long)hidden);
    Shape sequence;
    Shape state;
    output_shapes(&input->shape, op->is_batch_first, (int64_t)op->directions, hidden, &sequence,
                  &state);
    *plan = (RecurrencePlan){.type = normalization_type(input->type),
                             .steps = (size_t)input->shape.dims[op->is_batch_first],
                             .batch = (size_t)input->shape.dims[!op->is_batch_first],
                             .features = (size_t)input->shape.dims[2],
                             .hidden = (size_t)hidden,
                             .width = (size_t)hidden * op->kind};
    TRY(check_optional_inputs(call, op, plan, &state));
    TRY(plan_input(call, op->first_input + CELL_BIAS, plan->type, false, &plan->bias));
    if (op->kind == CELL_LSTM) {
        TRY(plan_input(call, op->first_input + CELL_PEEPHOLES, plan->type, false,
                       &plan->peepholes));
    }
    size_t size = dtype_size(plan->type);
    TRY(reserve_scratch(call, (uint64_t)2 * plan->batch * plan->hidden, size, &plan->states));
    TRY(reserve_scratch(call, (uint64_t)plan->batch * plan->width, size, &plan->gates));
    TRY(set_output(call, 0, input->type, &sequence));
    TRY(set_output(call, 1, input->type, &state));
    return set_output(call, 2, input->type, &state);
}

// Makes the phase of a negative real STFT bin pi, where PyTorch's export of atan2 gives -pi.
//
// The first bin of a real frame is real. The export chooses the half turn by `imaginary > 0`, which
// an exact zero fails, and a vocoder that was trained on pi then goes wrong. Such exports work in
// ONNX Runtime because its rounding error at that bin is upward, for float32 frames whose length is
// not a power of two. For those frames, the test becomes `imaginary >= 0`.
#include <math.h>

#include "ops/analysis/symbolic.h"
#include "passes/core/pass.h"
#include "passes/match/loop_pattern.h"

// More than any exporter needs to take the parts of a spectrum.
enum { LONGEST_PATH = 8 };

#define ANGLE "Atan(Div(y,x))"
#define ATAN2 "Where(Less(x,0),Where(Greater(y,0),Add(" ANGLE ",p),Sub(" ANGLE ",q))," ANGLE ")"

// As closely as float16 holds it.
static bool is_pi(const Value *value) {
    double number = 0;
    return known_scalar(value, &number) && fabs(number - 3.1416) < 0.001;
}

// The STFT that `part` is picked from, or NULL.
static Node *transform_of(const Value *part) {
    for (int step = 0; step < LONGEST_PATH; step++) {
        if (!part->producer || !(part->producer->op->flags & OP_PICKS)) {
            break;
        }
        part = node_input(part->producer, 0);
    }
    return producer_of(part, ONNX_STFT);
}

static int64_t frame_length(const Node *stft) {
    if (node_input(stft, 3)) {
        return known_size(symbolic_element(node_input(stft, 3), 0));
    }
    if (node_input(stft, 2)) {
        return known_length(node_input(stft, 2));
    }
    const Shape *signal = &input_fact(stft, 0)->shape;
    return signal->rank >= 2 ? signal->dims[1] : UNKNOWN;
}

static bool is_rounded_upward(const Node *stft) {
    int64_t length = frame_length(stft);
    return node_output(stft, 0)->fact.type == WEFT_FLOAT32 && length > 0 &&
           (length & (length - 1)) != 0;
}

static Status correct_phase(Node *where) {
    Node *half_turn = producer_of(node_input(where, 1), ONNX_Where);
    if (!half_turn) {
        return OK;
    }
    Builder builder = builder_before(half_turn);
    LoopMatch match = {.builder = &builder};
    if (!match_loop_pattern(&match, ATAN2, node_output(where, 0)) || !is_pi(matched(&match, 'p')) ||
        !is_pi(matched(&match, 'q'))) {
        return OK;
    }
    Value *imaginary = matched(&match, 'y');
    const Node *stft = transform_of(imaginary);
    if (stft && stft == transform_of(matched(&match, 'x')) && is_rounded_upward(stft)) {
        Value *zero = node_input(node_input(half_turn, 0)->producer, 1);
        Value *is_above = EMIT(&builder, ONNX_GreaterOrEqual, imaginary, zero);
        TRY(builder.status);
        node_set_operand(half_turn, 0, is_above);
    }
    return OK;
}

Status correct_stft_phases(Graph *graph) {
    FOR_EACH_NODE_OF (node, graph, ONNX_Where) {
        TRY(correct_phase(node));
    }
    return OK;
}

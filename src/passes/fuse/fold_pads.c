// Makes a Pad with zeros part of the Conv that follows. A pool takes none: its own padding is left
// out of the maximum or the count, but these zeros are data.
#include <string.h>

#include "ops/conv/window.h"
#include "passes/core/pass.h"

static bool pads_with_zeros(Node *pad) {
    double value = node_float(pad, "value", 0);
    const Value *given = node_input(pad, 2);
    if (given && (given->fact.type != input_fact(pad, 0)->type || !known_scalar(given, &value))) {
        return false;
    }
    return value == 0 && strcmp(node_string(pad, "mode", "constant"), "constant") == 0;
}

// Adds the Pad's margins to `pads`, which lists the beginnings and then the ends of spatial axes.
static bool add_margins(Node *pad, int rank, int64_t *pads) {
    IntList margins;
    IntList axes;
    uint32_t set = 0;
    if (!known_ints(pad, 1, "pads", &margins) || !known_ints(pad, 3, "axes", &axes) ||
        resolve_axes(&axes, rank, &set) != OK) {
        return false;
    }
    int count = axes.is_given ? axes.count : rank;
    for (int i = 0; i < margins.count && margins.count == 2 * count; i++) {
        int64_t axis = axes.is_given ? (axes.values[i % count] + rank) % rank : i % count;
        int64_t margin = margins.values[i];
        if (margin < 0 || margin > INT16_MAX || (margin > 0 && axis < 2)) {
            return false;
        }
        if (margin > 0) {
            pads[(i < count ? 0 : rank - 2) + axis - 2] += margin;
        }
    }
    return margins.count == 2 * count;
}

static bool joined_pads(Node *conv, Node *pad, int rank, int64_t *pads) {
    WindowAttributes window;
    if (rank < 3 || window_read(conv, false, &window) != OK || conv->misread ||
        window.channels_last || window.auto_pad == PAD_SAME_UPPER ||
        window.auto_pad == PAD_SAME_LOWER) {
        return false;
    }
    if (window.pads.count && window.auto_pad == PAD_EXPLICIT) {
        if (window.pads.count != (size_t)2 * (size_t)(rank - 2)) {
            return false;
        }
        memcpy(pads, window.pads.values, window.pads.count * sizeof *pads);
    }
    return pads_with_zeros(pad) && add_margins(pad, rank, pads) && !pad->misread;
}

Status fold_pads(Graph *graph) {
    FOR_EACH_NODE_OF (node, graph, ONNX_Conv) {
        Node *pad = producer_of(node_input(node, 0), ONNX_Pad);
        int rank = pad ? input_fact(node, 1)->shape.rank : UNKNOWN;
        int64_t pads[2 * MAX_SPATIAL_RANK] = {0};
        if (!pad || !joined_pads(node, pad, rank, pads)) {
            continue;
        }
        Builder builder = builder_before(node);
        with_string(&builder, "auto_pad", "NOTSET");
        with_ints(&builder, "pads", pads, (size_t)2 * (size_t)(rank - 2));
        with_attributes_of(&builder, node);
        replace_output(&builder, node, 0,
                       EMIT(&builder, ONNX_Conv, node_input(pad, 0), node_input(node, 1),
                            node_input(node, 2)));
        TRY(builder.status);
    }
    return OK;
}

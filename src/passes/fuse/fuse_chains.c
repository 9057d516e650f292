// Joins neighbouring float32 elementwise nodes into one internal:Chain, so that a tensor is read
// and written once instead of once for each.
//
// A group grows backwards from its last node. It takes in a producer once it has all of that
// producer's users, so it keeps one output, and the reverse of that order is an order to run in.
#include "ops/elementwise/chain.h"
#include "ops/elementwise/elementwise.h"
#include "passes/match/affine.h"

typedef struct {
    Node *node;
    ChainStep step;
    Value *operands[2];
} Member;

typedef struct {
    Member members[MAX_CHAIN_STEPS];
    int count;
} Group;

static bool read_member(Node *node, Member *member) {
    Value *output = node ? node_output(node, 0) : NULL;
    if (!output || output->fact.type != WEFT_FLOAT32 || input_fact(node, 0)->type != WEFT_FLOAT32) {
        return false;
    }
    *member = (Member){.node = node, .operands = {node_input(node, 0), node_input(node, 0)}};
    if (node_activation(node, &member->step.activation)) {
        return true;
    }
    // A number that is built into its step takes up no input. A reciprocal would not be exact.
    Affine affine;
    if (match_affine(node, &affine) && !node_is(node, ONNX_Div)) {
        float shift = node_is(node, ONNX_Mul) ? -0.0F : (float)affine.shift;
        member->step.activation = (Activation){ACTIVATION_AFFINE, (float)affine.scale, shift};
        member->operands[0] = member->operands[1] = affine.input;
        return true;
    }
    member->step = (ChainStep){.is_binary = true};
    member->operands[1] = node_input(node, 1);
    // PRelu's slope must not enlarge its input, which a chain would not check.
    return node_binary(node, &member->step.kind) && member->step.kind < BINARY_PRELU &&
           input_fact(node, 1)->type == WEFT_FLOAT32;
}

static int find_member(const Group *group, const Node *node) {
    int index = group->count - 1;
    while (index >= 0 && group->members[index].node != node) {
        index--;
    }
    return index;
}

// Numbers the group's operands, and lists its inputs. Gives their count, or -1 if it is too high.
static int link_members(Group *group, Value **inputs) {
    int count = 0;
    for (int slot = 2 * group->count - 1; slot >= 0; slot--) {
        Member *member = &group->members[slot / 2];
        Value *value = member->operands[1 - slot % 2];
        int source = find_member(group, value->producer);
        int index = 0;
        while (index < count && inputs[index] != value) {
            index++;
        }
        if (source >= 0) {
            index = MAX_CHAIN_INPUTS + group->count - 1 - source;
        } else if (index == MAX_CHAIN_INPUTS) {
            return -1;
        } else if (index == count) {
            inputs[count++] = value;
        }
        member->step.operands[1 - slot % 2] = index;
    }
    return count;
}

// A value that is broadcast is better computed once than again for each block.
static bool may_be_smaller(const Shape *part, const Shape *whole) {
    if (part->rank == UNKNOWN || whole->rank == UNKNOWN) {
        return false;
    }
    int skipped = whole->rank - part->rank;
    for (int axis = 0; axis < whole->rank; axis++) {
        if ((axis < skipped || part->dims[axis - skipped] == 1) && whole->dims[axis] != 1) {
            return true;
        }
    }
    return false;
}

static bool take_producer(Group *group, const Value *value) {
    if (group->count == MAX_CHAIN_STEPS || find_member(group, value->producer) >= 0 ||
        !read_member(value->producer, &group->members[group->count]) ||
        may_be_smaller(&value->fact.shape, &node_output(group->members[0].node, 0)->fact.shape)) {
        return false;
    }
    FOR_EACH_USE (use, value) {
        if (find_member(group, use->node) < 0) {
            return false;
        }
    }
    Value *inputs[MAX_CHAIN_INPUTS];
    group->count++;
    bool fits = link_members(group, inputs) >= 0;
    group->count -= !fits;
    return fits;
}

// Replaces the group, and gives the node that then stands in its last one's place.
static Status replace_group(Group *group, Node **chain) {
    Value *inputs[MAX_CHAIN_INPUTS];
    int input_count = link_members(group, inputs);
    ChainStep steps[MAX_CHAIN_STEPS];
    for (int i = 0; i < group->count; i++) {
        steps[i] = group->members[group->count - 1 - i].step;
    }
    Builder builder = builder_before(group->members[0].node);
    Value *result = emit_chain(&builder, inputs, input_count, steps, group->count);
    replace_output(&builder, group->members[0].node, 0, result);
    TRY(builder.status);
    for (int i = 0; i < group->count; i++) {
        graph_remove_node(group->members[i].node);
    }
    *chain = result->producer;
    return OK;
}

Status fuse_chains(Graph *graph) {
    for (Node *node = graph->sink->previous; node; node = node->previous) {
        Group group = {.count = 1};
        if (!read_member(node, &group.members[0])) {
            continue;
        }
        for (int i = 0; i < group.count; i++) {
            take_producer(&group, group.members[i].operands[0]);
            take_producer(&group, group.members[i].operands[1]);
        }
        if (group.count > 1) {
            TRY(replace_group(&group, &node));
        }
    }
    return OK;
}

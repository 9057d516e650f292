#include "ops/core/operator.h"

#include "graph/module.h"

#define OP(domain, name)
#define FAMILY(name) extern const Operator name##_operators[];
#include "ops/core/operator_list.h"
#undef FAMILY

const Operator *const operator_families[] = {
#define FAMILY(name) name##_operators,
#include "ops/core/operator_list.h"
#undef FAMILY
#undef OP
    NULL,
};

const Operator *family_find(const Operator *family, OperatorId id, int opset) {
    for (const Operator *op = family; op->id; op++) {
        if (op->id == id && opset >= MAX(op->since, 1) && (op->until == 0 || opset <= op->until)) {
            return op;
        }
    }
    return NULL;
}

const Operator *operator_find(OperatorId id, int opset) {
    const Operator *op = NULL;
    for (const Operator *const *family = operator_families; *family && !op; family++) {
        op = family_find(*family, id, opset);
    }
    return op;
}

bool node_is(const Node *node, OperatorId id) {
    return node && node->op && node->op->id == id;
}

static Status check_arity(const char *what, int count, int fewest, int most) {
    REQUIRE(count >= fewest, "it has %d %s, but needs at least %d", count, what, fewest);
    REQUIRE(most == VARIADIC || count <= most, "it has %d %s, but takes at most %d", count, what,
            most);
    return OK;
}

Status node_bind(Node *node, const Operator *op) {
    int fewest_outputs = op->outputs[1] ? op->outputs[0] : 1;
    TRY(check_arity("inputs", node->input_count, op->inputs[0], op->inputs[1]));
    TRY(check_arity("outputs", node->output_count, fewest_outputs, MAX(op->outputs[1], 1)));
    for (int i = 0; i < op->inputs[0]; i++) {
        REQUIRE(node_input(node, i), "input %d is required, but has no name", i);
    }
    // An output that a file leaves nameless is merely unused.
    for (int i = 0; i < fewest_outputs; i++) {
        if (!node->outputs[i]) {
            Value *unused = graph_add_value(node->graph, "");
            TRY_ALLOC(unused);
            node_set_output(node, i, unused);
        }
    }
    node->op = op;
    node->graph->module->has_bound[op->id] = true;
    node->has_side_effect = (op->flags & OP_SIDE_EFFECT) != 0;
    return OK;
}

_Static_assert((int)OPERATOR_ID_COUNT <= MAX_OPERATOR_IDS, "a module must have room for every id");

bool module_has_bound(const Module *module, OperatorId id) {
    return module->has_bound[id];
}

Status operator_prepare(Setup *setup) {
    const Operator *op = setup->node->op;
    TRY_ALLOC(setup->op = arena_alloc(setup->arena, op->op_size, 1));
    Status status = op->prepare ? op->prepare(setup) : OK;
    // A misread attribute is the cause of whatever else went wrong.
    TRY(node_check_attributes(setup->node));
    return status;
}

void consume_input(Setup *setup, int index) {
    setup->packed_inputs |= INPUT(index);
}

Status pack_input(Setup *setup, int index, const PackFormat *format, const void **packed) {
    consume_input(setup, index);
    return constant_pack(node_constant(setup->node, index), format, packed);
}

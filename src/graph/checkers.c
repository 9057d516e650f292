#include "graph/checkers.h"

#include <string.h>

#include "graph/module.h"

// Verifying after every pass would slow each load, and can find only our own bugs.
#ifdef NDEBUG
enum { VERIFIES_STRUCTURE = false };
#else
enum { VERIFIES_STRUCTURE = true };
#endif

static Status check_operand(const Node *node, int index, const bool *has_run) {
    const Use *use = &node->operands[index];
    const Value *value = use->value;
    if (!value) {
        return OK;
    }
    REQUIRE(use->node == node && (use->previous ? use->previous->next : value->uses) == use,
            "operand %d is not among the uses of '%s'", index, value->name);
    REQUIRE(value->role != VALUE_UNDEFINED, "'%s' is undefined", value->name);
    if (value->role == VALUE_RESULT) {
        const Node *producer = value->producer;
        REQUIRE(producer->graph == node->graph && node_output(producer, value->index) == value,
                "'%s' has lost its producer", value->name);
        REQUIRE(has_run[producer->id], "'%s' is used before it is made", value->name);
    }
    return OK;
}

static Status check_node(const Node *node, const bool *has_run) {
    REQUIRE(!node->next || node->next->previous == node, "the node list is broken");
    for (int i = 0; i < node->operand_count; i++) {
        TRY(check_operand(node, i, has_run));
    }
    for (const ControlEdge *edge = node->after; edge; edge = edge->next) {
        REQUIRE(has_run[edge->node->id], "it comes before '%s', which it must follow",
                edge->node->name);
    }
    FOR_EACH_BODY (attribute, node) {
        const Graph *body = attribute->body;
        REQUIRE(body->parent == node->graph &&
                    body->first_capture + body->capture_count <= node->operand_count,
                "body '%s' does not fit its node", attribute->name);
    }
    return OK;
}

static Status check_structure(Graph *graph) {
    bool *has_run = mem_zeroed((uint64_t)graph->node_ids, sizeof(bool));
    TRY_ALLOC(has_run);
    Status status = OK;
    for (const Node *node = graph->first; node && status == OK; node = node->next) {
        status = blame_node(node, check_node(node, has_run));
        has_run[node->id] = true;
    }
    mem_free(has_run);
    return status;
}

typedef struct {
    const Graph *callers[MAX_NESTING];
    int depth;
    size_t nodes;
} Expansion;

static Status expand_function(Graph *function, Expansion *expansion);

static Status expand_calls(Graph *graph, void *user) {
    Expansion *expansion = user;
    FOR_EACH_NODE (node, graph) {
        if (graph->module->node_count + ++expansion->nodes > MAX_NODES) {
            return unsupported("its functions expand past the limit of %d nodes", MAX_NODES);
        }
        Graph *callee = table_get(&graph->module->functions, node->type, strlen(node->type));
        if (callee) {
            TRY(expand_function(callee, expansion));
        }
    }
    return OK;
}

static Status expand_function(Graph *function, Expansion *expansion) {
    for (int i = 0; i < expansion->depth; i++) {
        REQUIRE(expansion->callers[i] != function, "function '%s' is recursive", function->name);
    }
    if (expansion->depth == MAX_NESTING) {
        return unsupported("function calls are nested past the limit of %d", MAX_NESTING);
    }
    expansion->callers[expansion->depth++] = function;
    TRY(graph_visit(function, expand_calls, expansion));
    expansion->depth--;
    return OK;
}

// Few nodes may still be very wide. One more copy adds no more than the file holds.
static Status check_copies_fit(Graph *graph) {
    if (graph->module->inlined > MAX_INLINED) {
        return unsupported("its %s expand past the limit of %d operands and values",
                           graph->parent ? "subgraphs" : "functions", MAX_INLINED);
    }
    return OK;
}

static Status check_function_expands(Graph *function) {
    TRY(check_copies_fit(function));
    return expand_function(function, &(Expansion){0});
}

void checkers_register(Checkers *checkers, Check check, Checker *checker) {
    if (!checkers->of[check]) {
        checkers->of[check] = checker;
    }
}

void register_standard_checkers(Graph *graph) {
    if (VERIFIES_STRUCTURE) {
        checkers_register(&graph->checkers, CHECK_STRUCTURE, check_structure);
    }
    if (graph->parent) {
        checkers_register(&graph->checkers, CHECK_INLINABLE, check_copies_fit);
    } else if (graph->is_function) {
        checkers_register(&graph->checkers, CHECK_INLINABLE, check_function_expands);
    }
}

Status graph_check(Graph *graph, Check check) {
    Checker *checker = graph->checkers.of[check];
    return checker ? checker(graph) : OK;
}

// Computes at load whatever no input can change, with the operators' own hooks. It also settles
// arithmetic on known dimensions, and replaces an If whose condition is known with its branch.
#include "passes/simplify/fold_constants.h"

#include <string.h>

#include "base/convert.h"
#include "graph/checkers.h"
#include "ops/analysis/symbolic.h"
#include "ops/core/evaluate.h"

// A result may be this much larger than what it is made from, and all of a graph's results that
// much. So a tiny file cannot claim much memory, and compact weights stay compact.
enum { NODE_GROWTH_BYTES = 1 << 20, GRAPH_GROWTH_BYTES = 64 << 20 };

// A product says beforehand that it is too long. Any other operator is stopped when it asks for
// more.
#define LARGEST_FLOPS 2e8
enum { LARGEST_COST = 1 << 29 };

// Results that do not grow can still be chained without end, and each stays until its pass is over.
// So a model has an allowance of bytes to read and write: a fixed part, and a number of times its
// own constants. Weights that are sliced, joined, cast and transposed need about ten.
enum { FIXED_ALLOWANCE = 256 << 20, ALLOWANCE_PER_BYTE = 24, COST_PER_BYTE = 16 };

// Those bytes pay for this much work on each, which is enough for any one sweep over them.
enum { SWEEP_COST_PER_BYTE = 128 };

typedef struct {
    Workspace workspace;
    Arena arena; // For one node's evaluation.
    uint64_t growth;
    uint64_t swept; // The bytes that the current node reads and writes.
    bool folds_dequantization;
} Folder;

void grant_folding_allowance(Module *module) {
    uint64_t stored = 0;
    for (const Constant *constant = module->constants; constant; constant = constant->next) {
        stored += tensor_bytes(&constant->tensor);
    }
    module->folding_allowance = FIXED_ALLOWANCE + (stored * ALLOWANCE_PER_BYTE);
}

static bool spend(Module *module, uint64_t bytes) {
    bool is_allowed = bytes <= module->folding_allowance;
    module->folding_allowance -= is_allowed ? bytes : 0;
    return is_allowed;
}

static bool is_fully_known(const Fact *fact) {
    bool is_known = fact->type != WEFT_UNDEFINED && fact->shape.rank != UNKNOWN;
    return is_known && shape_check(&fact->shape, fact->type) == OK;
}

// A product reads its weights either way round, and may share them with an embedding.
static bool is_transposed_weight(const Node *node) {
    const Constant *weights = node_is(node, ONNX_Transpose) ? node_constant(node, 0) : NULL;
    const Node *user = weights ? sole_user_of(node->outputs[0], ONNX_MatMul) : NULL;
    return user && weights->tensor.shape.rank == 2 &&
           tensor_bytes(&weights->tensor) > NODE_GROWTH_BYTES &&
           node_input(user, 1) == node->outputs[0];
}

static bool is_foldable(const Folder *folder, const Node *node) {
    const Operator *op = node->op;
    if (op->expand || op->flags & (OP_DATA_DEPENDENT | OP_SIDE_EFFECT)) {
        return false;
    }
    for (int i = 0; i < node->input_count; i++) {
        const Value *input = node_input(node, i);
        if (input && !input->constant &&
            !(op->flags & OP_READS_SHAPE && is_fully_known(&input->fact))) {
            return false;
        }
    }
    return !is_transposed_weight(node) &&
           (folder->folds_dequantization || op->id != ONNX_DequantizeLinear);
}

// Loads the inputs in `wanted`, a set in which the last bit stands for all later inputs too.
static Status load_inputs(const Call *call, Slot *slots, uint32_t wanted) {
    for (int i = 0; i < call->input_count; i++) {
        Constant *constant = node_constant(call->node, i);
        if (constant && wanted & INPUT(MIN(i, 31))) {
            TRY(constant_load(constant));
            slots[i].tensor = constant->tensor;
        }
    }
    return OK;
}

// `slots` has one for each input, then for each output, and a last for those that are omitted.
static Status connect(Folder *folder, Node *node, Call *call, Setup *setup, Slot *slots) {
    int count = node->input_count + node->output_count;
    TRY(operator_prepare(setup));
    TRY(call_init(call, node, setup->op, &folder->workspace, &folder->arena, &slots[count]));
    for (int i = 0; i < node->input_count; i++) {
        const Value *input = node_input(node, i);
        if (input) {
            slots[i].tensor =
                (Tensor){.kind = WEFT_TENSOR, .type = input->fact.type, .shape = input->fact.shape};
            call->in[i] = &slots[i].tensor;
        }
    }
    for (int i = 0; i < node->output_count; i++) {
        call->out[i] = &slots[node->input_count + i].tensor;
    }
    return OK;
}

static bool grow(Folder *folder, uint64_t growth) {
    bool is_allowed = growth <= NODE_GROWTH_BYTES && folder->growth + growth <= GRAPH_GROWTH_BYTES;
    folder->growth += is_allowed ? growth : 0;
    return is_allowed;
}

static bool is_affordable(Folder *folder, const Call *call, bool reads_inputs) {
    uint64_t read = 0;
    uint64_t freed = 0;
    uint64_t made = 0;
    for (int i = 0; i < call->input_count; i++) {
        const Constant *constant = node_constant(call->node, i);
        size_t bytes = constant ? tensor_bytes(call->in[i]) : 0;
        read += constant && reads_inputs ? bytes + tensor_characters(&constant->tensor) : 0;
        // An input that others use stays in memory, so it does not pay for the result.
        freed += value_sole_user(node_input(call->node, i)) ? bytes : 0;
    }
    for (int i = 0; i < call->output_count; i++) {
        made += tensor_bytes(call->out[i]);
    }
    folder->swept = read + made;
    return call->flops <= LARGEST_FLOPS && call->scratch_size <= GRAPH_GROWTH_BYTES &&
           read + made <= call->node->graph->module->folding_allowance &&
           grow(folder, made > freed ? made - freed : 0) &&
           spend(call->node->graph->module, read + made);
}

// Gives WEFT_PENDING if the work, or the strings that it makes, turn out to cost too much.
static Status run_within_allowance(Folder *folder, Call *call) {
    Module *module = call->node->graph->module;
    Pace *pace = call_pace(call);
    uint64_t paid = folder->swept * SWEEP_COST_PER_BYTE;
    uint64_t more = MIN(module->folding_allowance * COST_PER_BYTE + 1, LARGEST_COST);
    *pace = (Pace){.allowance = (double)(paid + more)};
    TRY_ALLOC(call->scratch = call_temporary(call, call->scratch_size, 1));
    Status status = call_run(call);
    spend(module, (MAX((uint64_t)pace->spent, paid) - paid) / COST_PER_BYTE);
    for (int i = 0; status == OK && i < call->output_count; i++) {
        status = grow(folder, tensor_characters(call->out[i])) ? OK : WEFT_PENDING;
    }
    return status;
}

static Status keep_strings(Module *module, const Tensor *tensor) {
    String *strings = tensor->data;
    for (size_t i = 0; tensor->type == WEFT_STRING && i < tensor_count(tensor); i++) {
        TRY_ALLOC(strings[i].data = arena_string(&module->arena, strings[i].data, strings[i].size));
    }
    return OK;
}

static Status replace_with_constant(Node *node, int index, Constant *constant) {
    Builder builder = builder_before(node);
    replace_output(&builder, node, index, emit_constant(&builder, constant));
    return builder.status;
}

// The operator writes straight into the new constants.
static Status compute(Folder *folder, Node *node, Call *call, Constant **results) {
    Module *module = node->graph->module;
    for (int i = 0; i < node->output_count; i++) {
        Tensor *output = call->out[i];
        if (is_present(output)) {
            TRY(constant_create(module, output->type, &output->shape, &results[i]));
            output->data = results[i]->tensor.data;
        }
        if (output_is_view(call, i)) {
            size_t first = slot_of(output)->view_offset / dtype_size(output->type);
            TRY(constant_read(node_constant(node, 0), first, tensor_count(output), output->data));
        }
    }
    if (call_has_work(call)) {
        TRY(run_within_allowance(folder, call));
    }
    for (int i = 0; i < node->output_count; i++) {
        if (results[i]) {
            TRY(keep_strings(module, &results[i]->tensor));
            TRY(replace_with_constant(node, i, results[i]));
        }
    }
    return OK;
}

// A constant that is still in the file stays there. Any other is copied.
static Status fold_view(Node *node, const Shape *shape) {
    Module *module = node->graph->module;
    const Constant *original = node_constant(node, 0);
    if (!original->source && !spend(module, tensor_bytes(&original->tensor))) {
        return OK;
    }
    Constant *reshaped = NULL;
    TRY(constant_reshape(module, original, shape, &reshaped));
    return replace_with_constant(node, 0, reshaped);
}

static Status evaluate(Folder *folder, Node *node, Call *call) {
    Setup setup = {.node = node, .arena = &folder->arena};
    int count = node->input_count + node->output_count;
    Slot *slots = arena_alloc(&folder->arena, (uint64_t)count + 1, sizeof(Slot));
    TRY_ALLOC(slots);
    TRY(connect(folder, node, call, &setup, slots));
    TRY(load_inputs(call, slots, node->op->shape_inputs));
    TRY(call_reshape(call));
    if (node->output_count == 1 && output_is_view(call, 0) &&
        tensor_count(call->out[0]) == tensor_count(call->in[0])) {
        return fold_view(node, &call->out[0]->shape);
    }
    bool reads_inputs = call_has_work(call) && !(node->op->flags & OP_READS_SHAPE);
    if (!is_affordable(folder, call, reads_inputs)) {
        return OK;
    }
    if (reads_inputs) {
        TRY(load_inputs(call, slots, ~setup.packed_inputs));
    }
    Constant **results =
        (Constant **)arena_alloc(&folder->arena, (uint64_t)node->output_count, sizeof(Constant *));
    TRY_ALLOC(results);
    return compute(folder, node, call, results);
}

static Status fold(Folder *folder, Node *node) {
    Call call = {0};
    Status status = evaluate(folder, node, &call);
    call_release(&call);
    arena_reset(&folder->arena);
    for (int i = 0; i < node->input_count; i++) {
        Constant *constant = node_constant(node, i);
        if (constant && constant->source && tensor_bytes(&constant->tensor) > 1024) {
            constant_unload(constant);
        }
    }
    // A node that fails may be in a branch that is never taken. If it does run, it will say why.
    bool is_left = status == WEFT_INVALID || status == WEFT_UNSUPPORTED || status == WEFT_PENDING;
    return is_left ? OK : status;
}

// A few integers may be known although they are taken from a shape that is known only in part.
static Status fold_symbolic(Node *node) {
    const Value *output = node_output(node, 0);
    int64_t count = output ? known_count(&output->fact) : UNKNOWN;
    int64_t numbers[MAX_RANK];
    if (count < 1 || count > MAX_RANK) {
        return OK;
    }
    for (int i = 0; i < count; i++) {
        Symbolic element = symbolic_element(output, i);
        if (!element.is_known) {
            return OK;
        }
        numbers[i] = element.number;
    }
    Constant *constant = NULL;
    TRY(constant_create(node->graph->module, output->fact.type, &output->fact.shape, &constant));
    convert(WEFT_INT64, numbers, output->fact.type, constant->tensor.data, (size_t)count);
    return replace_with_constant(node, 0, constant);
}

static bool fits_branch(const Node *node, const Graph *branch) {
    return branch && branch->input_count == 0 && branch->sink->input_count == node->output_count;
}

static Status inline_branch(Folder *folder, Node *node, const Graph *branch) {
    Value **results =
        (Value **)arena_alloc(&folder->arena, (uint64_t)node->output_count, sizeof(Value *));
    TRY_ALLOC(results);
    Builder builder = builder_before(node);
    emit_body(&builder, node, branch, NULL, 0, results, node->output_count);
    for (int i = 0; i < node->output_count; i++) {
        replace_output(&builder, node, i, results[i]);
    }
    graph_remove_node(node);
    return builder.status;
}

static const Graph *known_branch(Node *node) {
    double condition = 0;
    if (!node_is(node, ONNX_If) || input_fact(node, 0)->type != WEFT_BOOL ||
        !known_scalar(node_input(node, 0), &condition)) {
        return NULL;
    }
    Graph *branch = node_body(node, condition != 0 ? "then_branch" : "else_branch");
    return fits_branch(node, branch) && graph_check(branch, CHECK_INLINABLE) == OK ? branch : NULL;
}

static Status fold_nodes(Folder *folder, Graph *graph) {
    for (Node *node = graph->first; node != graph->sink;) {
        // Facts sharpen as constants appear, which may make a later Shape foldable.
        node_infer(node);
        const Graph *branch = known_branch(node);
        if (branch) {
            Node *previous = node->previous;
            TRY(inline_branch(folder, node, branch));
            node = previous ? previous->next : graph->first;
            continue;
        }
        TRY(is_foldable(folder, node) ? blame_node(node, fold(folder, node)) : fold_symbolic(node));
        link_captures(node);
        node = node->next;
    }
    return OK;
}

static Status fold_graph(Graph *graph, bool folds_dequantization) {
    Folder folder = {.folds_dequantization = folds_dequantization};
    Status status = fold_nodes(&folder, graph);
    buffer_pool_free(&folder.workspace.buffers);
    arena_free(&folder.workspace.strings);
    arena_free(&folder.arena);
    return status;
}

// Leaves DequantizeLinear, which marks the weights that the quantized fusions look for.
Status fold_constants(Graph *graph) {
    return fold_graph(graph, false);
}

Status fold_all_constants(Graph *graph) {
    return fold_graph(graph, true);
}

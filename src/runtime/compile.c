#include "graph/module.h"
#include "runtime/program.h"

// Planning a segment takes time that grows with the square of its length, so long ones are cut.
enum { LONGEST_SEGMENT = 1024 };

typedef struct {
    Program *program;
    Arena *arena;
    int *slot_ids; // By value id; 0 until the value is met.
} Compiler;

static Status compile_graph(const Graph *graph, const Program **result);

static Status count_constant_uses(Graph *graph, void *unused) {
    (void)unused;
    for (const Node *node = graph->first; node; node = node->next) {
        for (int i = 0; i < node->input_count; i++) {
            if (node_constant(node, i)) {
                node_constant(node, i)->pending_uses++;
            }
        }
        // An operator may keep pointing into a tensor attribute, so that use never ends.
        for (const Attribute *entry = node->attributes; entry; entry = entry->next) {
            if (entry->tensor) {
                entry->tensor->pending_uses++;
            }
        }
    }
    return OK;
}

// Loads the constants that the node reads as they are. One that has gone into packs for all of its
// uses is freed at once, so that its memory serves the next pack.
static Status settle_constants(const Node *node, uint32_t packed_inputs) {
    for (int i = 0; i < node->input_count; i++) {
        Constant *constant = node_constant(node, i);
        if (constant && (i >= 32 || !(packed_inputs & INPUT(i)))) {
            TRY(constant_load(constant));
        } else if (constant && --constant->pending_uses == 0) {
            constant_unload(constant);
        }
    }
    return OK;
}

static int slot_for(Compiler *compiler, const Value *value) {
    if (!value) {
        return 0;
    }
    int *id = &compiler->slot_ids[value->id];
    if (*id == 0) {
        *id = compiler->program->slot_count++;
        SlotKind kind = value->constant ? SLOT_CONSTANT : SLOT_BOUND;
        compiler->program->slots[*id] =
            (SlotInfo){.value = value, .kind = kind, .producer = -1, .last_use = -1};
    }
    return *id;
}

static Status slots_for(Compiler *compiler, Value *const *values, int count, int **slots) {
    TRY_ALLOC(*slots = arena_alloc(compiler->arena, (uint64_t)count, sizeof(int)));
    for (int i = 0; i < count; i++) {
        (*slots)[i] = slot_for(compiler, values[i]);
    }
    return OK;
}

static Status operand_slots(Compiler *compiler, const Node *node, int position, int **slots) {
    TRY_ALLOC(*slots = arena_alloc(compiler->arena, (uint64_t)node->operand_count, sizeof(int)));
    bool reads_data = !node->op || !(node->op->flags & OP_READS_SHAPE);
    for (int i = 0; i < node->operand_count; i++) {
        (*slots)[i] = slot_for(compiler, node->operands[i].value);
        if (reads_data) {
            compiler->program->slots[(*slots)[i]].last_use = position;
        }
    }
    return OK;
}

static bool is_known_in_walk(SlotKind kind) {
    return kind == SLOT_ABSENT || kind == SLOT_CONSTANT || kind == SLOT_EARLY;
}

static bool is_shape_input(const Node *node, int index) {
    return index < 16 && node->op->shape_inputs & INPUT(index);
}

static void classify(const Program *program, Instruction *instruction) {
    const Node *node = instruction->node;
    bool is_all_known = true;
    bool has_early = false;
    for (int i = 0; i < node->operand_count; i++) {
        SlotKind kind = program->slots[instruction->operands[i]].kind;
        is_all_known &= is_known_in_walk(kind);
        has_early |= kind == SLOT_EARLY;
        instruction->is_volatile |= is_shape_input(node, i) && !is_known_in_walk(kind);
    }
    // A node of constants alone was too large to fold, so it is too large to keep, as well.
    instruction->is_early = !(node->op->flags & (OP_DATA_DEPENDENT | OP_SIDE_EFFECT)) &&
                            (node->op->flags & OP_READS_SHAPE || (is_all_known && has_early));
    bool is_writable =
        node->overwrites >= 0 &&
        !is_known_in_walk(program->slots[instruction->operands[node->overwrites]].kind);
    instruction->overwrites = is_writable ? node->overwrites : -1;
}

static Status compile_bodies(Instruction *instruction) {
    int count = 0;
    FOR_EACH_BODY (attribute, instruction->node) {
        REQUIRE(instruction->node->op->flags & OP_CONTROL_FLOW && count < MAX_BODIES,
                "it has no use for the graph in attribute '%s'", attribute->name);
        TRY(compile_graph(attribute->body, &instruction->bodies[count++]));
    }
    return OK;
}

static Status compile_node(Compiler *compiler, Node *node) {
    Program *program = compiler->program;
    int position = program->instruction_count++;
    Instruction *instruction = &program->instructions[position];
    Setup setup = {.node = node, .arena = compiler->arena};
    TRY(operator_prepare(&setup));
    TRY(settle_constants(node, setup.packed_inputs));
    *instruction = (Instruction){.node = node, .op = setup.op};
    TRY(operand_slots(compiler, node, position, &instruction->operands));
    TRY(slots_for(compiler, node->outputs, node->output_count, &instruction->outputs));
    classify(program, instruction);

    SlotKind kind = node->op->flags & OP_DATA_DEPENDENT ? SLOT_COUNTED : SLOT_PLANNED;
    for (int i = 0; i < node->output_count; i++) {
        if (instruction->outputs[i]) {
            SlotInfo *slot = &program->slots[instruction->outputs[i]];
            slot->kind = instruction->is_early ? SLOT_EARLY : kind;
            slot->producer = slot->last_use = position;
        }
    }
    return compile_bodies(instruction);
}

// Whether `reshape` needs something of this instruction's inputs that a segment which starts at
// `begin` would not have until it ran.
static bool must_wait(const Program *program, const Instruction *instruction, int begin) {
    const Node *node = instruction->node;
    for (int i = 0; !(node->op->flags & OP_DATA_DEPENDENT) && i < node->input_count; i++) {
        const SlotInfo *slot = &program->slots[instruction->operands[i]];
        if (slot->producer >= begin && (slot->kind == SLOT_COUNTED ||
                                        (slot->kind == SLOT_PLANNED && is_shape_input(node, i)))) {
            return true;
        }
    }
    return false;
}

// Counts the segments, and fills them in if the program has room for them.
static int cut_segments(const Program *program) {
    int count = 0;
    for (int begin = 0; begin < program->instruction_count; count++) {
        int end = begin;
        for (int length = 0; end < program->instruction_count && length < LONGEST_SEGMENT &&
                             !must_wait(program, &program->instructions[end], begin);) {
            length += !program->instructions[end++].is_early;
        }
        if (program->segments) {
            program->segments[count] = (Segment){begin, end};
        }
        begin = end;
    }
    return count;
}

// Backwards, so that a view which outlives the segment takes its source along and needs no copy.
static void count_survivors(Program *program, Segment segment) {
    for (int position = segment.end - 1; position >= segment.begin; position--) {
        const Instruction *instruction = &program->instructions[position];
        for (int i = 0; i < instruction->node->output_count; i++) {
            SlotInfo *slot = &program->slots[instruction->outputs[i]];
            bool is_given = i == 0 && instruction->node->op->flags & OP_GIVES_OUTPUT;
            if (slot->kind == SLOT_PLANNED && (slot->last_use >= segment.end || is_given)) {
                slot->kind = SLOT_COUNTED;
            }
            bool is_view = instruction->node->op->flags & OP_VIEW && slot->kind == SLOT_COUNTED;
            if (is_view && program->slots[instruction->operands[0]].kind == SLOT_PLANNED) {
                program->slots[instruction->operands[0]].kind = SLOT_COUNTED;
            }
        }
    }
}

static void chain_releases(Program *program) {
    for (int id = 1; id < program->slot_count; id++) {
        SlotInfo *slot = &program->slots[id];
        if (!is_known_in_walk(slot->kind) && slot->last_use >= 0 &&
            slot->last_use < program->instruction_count) {
            slot->next_release = program->instructions[slot->last_use].first_release;
            program->instructions[slot->last_use].first_release = id;
        }
    }
}

static Status schedule(Compiler *compiler) {
    Program *program = compiler->program;
    program->segment_count = cut_segments(program);
    TRY_ALLOC(program->segments =
                  arena_alloc(compiler->arena, (uint64_t)program->segment_count, sizeof(Segment)));
    cut_segments(program);
    for (int i = 0; i < program->segment_count; i++) {
        count_survivors(program, program->segments[i]);
    }
    chain_releases(program);
    return OK;
}

static Status compile_nodes(Compiler *compiler) {
    Program *program = compiler->program;
    const Graph *graph = program->graph;
    uint64_t nodes = 0;
    FOR_EACH_NODE (node, graph) {
        nodes++;
    }
    TRY_ALLOC(program->instructions = arena_alloc(compiler->arena, nodes, sizeof(Instruction)));
    TRY_ALLOC(program->slots =
                  arena_alloc(compiler->arena, (uint64_t)graph->value_ids + 1, sizeof(SlotInfo)));
    program->slots[0].producer = -1;
    program->slot_count = 1;
    TRY(slots_for(compiler, graph->inputs, graph->input_count, &program->inputs));
    TRY(slots_for(compiler, graph->captures, graph->capture_count, &program->captures));
    FOR_EACH_NODE (node, graph) {
        TRY(blame_node(node, compile_node(compiler, node)));
    }
    TRY(settle_constants(graph->sink, 0));
    TRY(operand_slots(compiler, graph->sink, program->instruction_count, &program->outputs));
    return schedule(compiler);
}

static Status compile_graph(const Graph *graph, const Program **result) {
    Compiler compiler = {.arena = &graph->module->arena};
    TRY_ALLOC(compiler.program = arena_alloc(compiler.arena, 1, sizeof(Program)));
    TRY_ALLOC(compiler.slot_ids = mem_zeroed((uint64_t)graph->value_ids, sizeof(int)));
    compiler.program->graph = graph;
    *result = compiler.program;
    Status status = compile_nodes(&compiler);
    mem_free(compiler.slot_ids);
    return status;
}

Status compile_module(Module *module, const Program **program) {
    TRY(graph_visit(module->main, count_constant_uses, NULL));
    return compile_graph(module->main, program);
}

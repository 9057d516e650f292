// A compiled graph: a linear list of instructions whose operands are slots. It never changes, and
// every context of a model shares it.
//
// The list is cut into segments. Within one, every shape can be worked out before anything runs:
// the interpreter walks the segment calling `reshape`, plans its memory, and then runs it. A cut
// comes before an instruction that needs a shape or a value which only running can give.
#pragma once

#include "ops/core/operator.h"

typedef enum {
    SLOT_ABSENT,   // Slot 0, which every omitted operand shares.
    SLOT_CONSTANT, // Owned by the model.
    SLOT_BOUND,    // An input or a capture, given when the program is entered.
    SLOT_EARLY,    // It depends on shapes alone, so it is made during the walk and kept.
    SLOT_PLANNED,  // It lives and dies inside one segment, in the arena.
    SLOT_COUNTED,  // It outlives its segment, or no plan can know its size.
} SlotKind;

typedef struct {
    const Value *value;
    SlotKind kind;
    int producer;     // An instruction, or -1.
    int last_use;     // An instruction; the instruction count for an output; or -1.
    int next_release; // The next slot that dies at the same instruction, or 0.
} SlotInfo;

enum { MAX_BODIES = 2 };

typedef struct {
    const Node *node;
    const void *op; // What `prepare` made.
    int *operands;  // Slots, for the node's inputs and captures.
    int *outputs;
    int overwrites;    // The input whose memory output 0 may take over, or -1.
    int first_release; // The first slot that dies here, or 0.
    bool is_early;
    bool is_volatile; // Its `reshape` reads a value that may differ in every run.
    const struct Program *bodies[MAX_BODIES];
} Instruction;

typedef struct {
    int begin;
    int end;
} Segment;

typedef struct Program {
    const Graph *graph;
    Instruction *instructions;
    int instruction_count;
    Segment *segments;
    int segment_count;
    SlotInfo *slots;
    int slot_count;
    int *inputs; // Slots.
    int *captures;
    int *outputs;
} Program;

// Prepares every node of the module, packs or loads its constants, and schedules it in the order
// of its graphs. The program lives in the module's arena.
Status compile_module(Module *module, const Program **program);

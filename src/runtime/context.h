// A model bound to one caller.
#pragma once

#include "runtime/interpreter.h"
#include "runtime/state.h"
#include "runtime/trace.h"

struct weft_context {
    weft_model *model;
    Arena arena; // Frames and states.
    Workspace workspace;
    Frame *frame;
    Interpreter interpreter;
    State *states;
    Hook custom_hook; // In use if the model was given custom operators.
    Trace trace;
    int thread_count; // What the frames' shapes were worked out for.
    bool has_outputs;
};

// For people: the live graphs, the instruction list, and the memory plan of a context's latest run.
void describe_graphs(const weft_model *model, Text *text);
void describe_program(const weft_model *model, Text *text);
void describe_memory_plan(const weft_context *context, Text *text);

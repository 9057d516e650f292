// A profile in Chrome's trace format, gathered through the interpreter's hooks.
#pragma once

#include "base/text.h"
#include "runtime/interpreter.h"

// Zero-initialized has recorded nothing.
typedef struct {
    Hooks hooks;
    Text json;
    double origin;
    double started;
    size_t event_count;
} Trace;

// Forgets any earlier profile. The trace must not move while its hooks are in use.
void trace_start(Trace *trace);
// Closes the JSON.
Status trace_finish(Trace *trace);

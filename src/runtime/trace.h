// A profile in Chrome's trace format, gathered through an instruction hook.
#pragma once

#include "base/text.h"
#include "runtime/hook.h"

// Zero-initialized has recorded nothing.
typedef struct {
    Hook hook;
    Text json;
    double origin;
    double started;
    size_t event_count;
} Trace;

// Forgets any earlier profile. Its hook must be in no list.
void trace_start(Trace *trace);
// Closes the JSON.
Status trace_finish(Trace *trace);

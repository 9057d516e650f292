// Runs frames, one instruction at a time.
#pragma once

#include "runtime/frame.h"
#include "runtime/hook.h"

typedef struct {
    Frame *frame; // The innermost one that is running, or NULL when the run is over.
    Hook *hooks;
} Interpreter;

// Runs until the outermost frame has its results, or gives WEFT_PENDING after `milliseconds`, which
// may be infinite. After a failure, the outermost frame must be abandoned.
Status interpret(Interpreter *interpreter, double milliseconds);

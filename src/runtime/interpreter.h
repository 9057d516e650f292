// Runs frames, one instruction at a time.
#pragma once

#include "runtime/frame.h"

// Called around each instruction, and around each segment's walk, for which `call` is NULL. A
// control-flow instruction is seen each time that it resumes; its bodies' instructions come
// between.
typedef struct {
    void (*before)(void *user);
    void (*after)(void *user, const Call *call);
    void *user;
} Hooks;

typedef struct {
    Frame *frame;       // The innermost one that is running, or NULL when the run is over.
    const Hooks *hooks; // Or NULL.
} Interpreter;

// Runs until the outermost frame has its results, or gives WEFT_PENDING after `milliseconds`, which
// may be infinite. After a failure, the outermost frame must be abandoned.
Status interpret(Interpreter *interpreter, double milliseconds);

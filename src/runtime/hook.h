// Instruction hooks, which watch a context's instructions and may replace them.
//
// An instruction is seen once, however often it pauses, and not again after it fails. Control flow
// is seen each time that it resumes, with its bodies' instructions between. Early instructions are
// part of their segment's walk.
#pragma once

#include "ops/core/call.h"

// Each function is optional.
typedef struct Hook {
    // Called around each instruction, replaced or not, and around each segment's walk, for which
    // `call` is NULL.
    void (*before)(void *user);
    void (*after)(void *user, const Call *call);

    // Asked just when the operator's `run` would begin, and so not for a mere view. To take its
    // place, set `*is_replaced` and make the outputs as it would. Then no other hook is asked. A
    // replacement cannot pause, so work.h is not for it.
    Status (*replace)(void *user, Call *call, bool *is_replaced);

    void *user;
    struct Hook *next;
} Hook;

// A list is NULL when it is empty, and the latest hook comes first. A hook must stay where it is
// while it is in one.
void hooks_add(Hook **list, Hook *hook);
// False if it was not there.
bool hooks_remove(Hook **list, const Hook *hook);

void hooks_before(const Hook *list);
Status hooks_replace(const Hook *list, Call *call, bool *is_replaced);
void hooks_after(const Hook *list, const Call *call);

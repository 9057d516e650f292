// Takes a module as it was read to one that is ready to compile.
#pragma once

#include "graph/module.h"
#include "ops/core/operator.h"

// The operators that the layers above supply.
typedef struct {
    const Table *custom;          // From a node's type to the Operator that replaces any other.
    const Operator *control_flow; // A family.
} Supplied;

// Gives each node its operator, inlines functions, and runs every pass that `disabled` does not
// name. A model with operators that are missing is refused with all of them listed.
Status optimize(Module *module, const Supplied *supplied, const char *disabled);

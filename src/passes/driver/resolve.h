// The one rewrite that cannot be switched off: after it, every node has an operator that can run.
#pragma once

#include "passes/driver/driver.h"

// Binds nodes to operators, inlines calls of functions, and applies `expand` hooks.
Status resolve_operators(Module *module, const Supplied *supplied);

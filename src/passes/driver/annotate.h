// The last step, which cannot be switched off. An operator's `prepare` and `reshape` never look at
// other nodes, so what they must know of their operands' makers and users is noted on the values.
#pragma once

#include "graph/module.h"

Status annotate_values(Module *module);

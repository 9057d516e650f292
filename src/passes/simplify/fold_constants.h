// What constant folding needs of the driver. The passes themselves are in pipeline.h.
#pragma once

#include "passes/core/pass.h"

// Sets how much work folding may do on the module, in all its passes and graphs together.
void grant_folding_allowance(Module *module);

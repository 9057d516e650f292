// Finds out which kernel configuration suits the engine. It is safe on any thread.
//
// Nothing tells a page whether V8 joins vectors into 256-bit ones, and it does so only in code that
// has been hot. So over the first seconds of work, a narrow and a wide tile are raced now and then,
// and one that wins twice in a row is taken.
#pragma once

#include "base/status.h"

// Fixes the configuration, if the variable WEFT_KERNELS names one.
Status tuning_read_environment(void);

// Counts an instruction's arithmetic. Now and then it takes half a millisecond.
void tuning_count(double flops);

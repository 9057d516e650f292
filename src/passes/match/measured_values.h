// A fusion may leave a value that is needed for nothing but some of its dimensions.
#pragma once

#include "passes/core/pass.h"

// Reads those dimensions from the values that they came from, so that it need not be computed. The
// graph's uses must be exact.
Status bypass_measured_values(Graph *graph);

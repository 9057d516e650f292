// Checks of a model that is a single node, written as in "Clip(a, _, b) name=value". Its inputs are
// a, b, c and so on, with the types of `inputs` and any shape.
#pragma once

#include "support/model.h"

void check_call(const char *call, const char *const *inputs, const char *output);
void check_call_refused(const char *call, const char *const *inputs, const char *message);

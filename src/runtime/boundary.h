// Where a caller's values become ours, and ours become theirs. Nothing from outside is trusted.
#pragma once

#include "ops/core/call.h"

// Borrows a tensor's elements. Strings are copied into `arena`, as an output may go on pointing to
// them after the caller's have gone.
Status import_tensor(const weft_value *value, Arena *arena, Tensor *tensor);
// The same for any kind of value. The result holds a reference even after a failure.
Status import_value(const weft_value *value, Workspace *workspace, Tensor *tensor);

// Checks a value against what a port declares. Where that is a scalar, shape [1] fits too.
Status fit_to_port(const weft_port *port, Tensor *tensor);

// Describes `tensor`, and points into it. Containers take memory from `arena`.
Status export_value(const Tensor *tensor, Arena *arena, weft_value *value);

// Operators that a C program supplies. Passes and the compiler see a descriptor with no `run`, and
// an instruction hook calls the program in its place.
#pragma once

#include "base/memory.h"
#include "base/table.h"
#include "ops/core/call.h"

// Fills `table`, from a node's type to an Operator that lives in `arena`.
Status describe_custom_operators(const weft_options *options, Arena *arena, Table *table);

// That hook's `replace`.
Status replace_custom_operator(void *unused, Call *call, bool *is_replaced);

// Operators that a C program supplies.
#pragma once

#include "base/memory.h"
#include "base/table.h"

// Fills `table`, from a node's type to an Operator that lives in `arena`.
Status describe_custom_operators(const weft_options *options, Arena *arena, Table *table);

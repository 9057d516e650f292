// Turns the names in a model, which may be anything, into file names that are safe and distinct.
#pragma once

#include "base/memory.h"
#include "base/table.h"

// Gives `name` with ".npy" added, and with only letters, digits and "._-". It differs from every
// name in `taken`, even where case is ignored, and is added there. Keys and result live in `arena`.
Status claim_file_name(const char *name, Table *taken, Arena *arena, const char **file_name);

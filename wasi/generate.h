// Made-up inputs, for running a model that the user has no data for.
#pragma once

#include "session.h"

// Reads the inputs that are given, makes up the rest, and runs once. Floats are spread over [0, 1),
// the same each time; integers and bools are 1, which suits masks and indices alike. A symbolic
// dimension takes its size from a given input that shares it, and is otherwise 1.
Status run_on_generated_inputs(Session *session, const Arguments *arguments);

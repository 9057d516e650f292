// The operators that run bodies: If, Loop, Scan and SequenceMap. bodies.h says how they do.
#pragma once

#include "ops/core/operator.h"

extern const Operator control_flow_operators[];

// What passes need to know of the elementwise operators, so that none has to list them by name.
// These only read the graph.
#pragma once

#include "kernels/elementwise/activation.h"
#include "kernels/elementwise/binary_loops.h"
#include "ops/core/operator.h"

// Whether the node, given floats, applies an activation to its input 0 and has no other input but
// constants; and that activation. Clip and Pow count where their constants allow.
bool node_activation(Node *node, Activation *activation);

// Whether the node is a function of exactly two inputs that broadcast; and that function.
bool node_binary(const Node *node, BinaryKind *kind);

// The activation that raises to this power, or ACTIVATION_KIND_COUNT.
ActivationKind power_activation(double exponent);

// What Weft refuses, each limit well above real use. docs/architecture.md lists them for users.
#pragma once

#include <stdint.h>

enum {
    MAX_RANK = 12,
    MAX_NESTING = 32,       // Of subgraphs, of function calls, and of declared types.
    MAX_NODES = 1000000,    // In a model, with its functions expanded.
    MAX_INLINED = 16000000, // Operands and values that inlining copies.
    MAX_COLLISIONS = 8192,  // Slots that a hash table tries for one key.
    MAX_THREADS = 64,
};

// Any element index fits an int32_t, and any byte offset fits a ptrdiff_t in wasm32.
#define MAX_ELEMENTS ((int64_t)INT32_MAX)
#define MAX_TENSOR_BYTES ((int64_t)INT32_MAX)

// Of a piece of an operator's work, inside which a run cannot be stopped. See ops/core/work.h.
enum { MAX_TASK_COST_BITS = 36 };
#define MAX_TASK_COST ((uint64_t)1 << MAX_TASK_COST_BITS)

// Scan. Its opset 8 form runs the later one once for each row of a batch.
#pragma once

#include "ops/core/operator.h"

typedef struct {
    const Graph *body;
    int state_count;
    bool is_batched; // Opset 8 has a batch axis first, and sequence lengths as input 0.
    Ints input_axes;
    Ints input_directions;
    Ints output_axes;
    Ints output_directions;
} Scan;

Status scan_prepare(Setup *setup);
Status scan_run(Call *call);

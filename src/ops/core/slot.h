// Where a value lives. Each of a Call's `in` and `out` points to the tensor of a slot, which
// belongs to whoever made the call. Operators have no need of this.
#pragma once

#include "base/tensor.h"

typedef struct {
    Tensor tensor; // First, for slot_of.
    // Grows when the kind, type or shape changes, so readers can tell without keeping a copy.
    uint32_t version;
    bool is_view;
    size_t view_offset;
} Slot;

// The slot of one of a Call's `out`. An input's is not the call's to change.
static inline Slot *slot_of(Tensor *output) {
    return (Slot *)output;
}

// Makes the slot hold `value`, and takes over its reference.
void slot_assign(Slot *slot, Tensor *value);

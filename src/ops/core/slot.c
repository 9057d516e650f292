#include "ops/core/slot.h"

void slot_assign(Slot *slot, Tensor *value) {
    const Tensor *old = &slot->tensor;
    slot->version += old->kind != value->kind || old->type != value->type ||
                     !shape_equal(&old->shape, &value->shape);
    buffer_release(old->buffer);
    slot->tensor = *value;
    value->buffer = NULL;
    value->data = NULL;
}

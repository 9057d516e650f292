// A tensor seen as [batch, head, position, feature], whichever way its axes lie.
//
// Features are always adjacent. A Heads holds no address, so `reshape` can make one for `run`.
#pragma once

#include "ops/core/call.h"

enum { BATCH_AXIS, HEAD_AXIS, POSITION_AXIS, FEATURE_AXIS, HEADS_RANK };

typedef struct {
    size_t counts[HEADS_RANK];
    size_t strides[FEATURE_AXIS]; // In bytes. Along an axis of one element it is 0.
} Heads;

// A tensor of rank 3 is [batch, position, head * feature], with `head_count` heads. One of rank 4
// has each of the first three axes where `order` says or, if that is NULL, in the order above; its
// number of heads is checked unless `head_count` is 0. `role` names the tensor in messages.
Status find_heads(const Tensor *tensor, const char *role, int64_t head_count, const int64_t *order,
                  Heads *heads);

static inline char *heads_row(const Heads *heads, const void *data, size_t batch, size_t head,
                              size_t position) {
    return (char *)data + (batch * heads->strides[BATCH_AXIS]) +
           (head * heads->strides[HEAD_AXIS]) + (position * heads->strides[POSITION_AXIS]);
}

// Reads an attribute that counts heads. It is 0 if it is absent.
Status read_head_count(struct Node *node, const char *name, int64_t *count);

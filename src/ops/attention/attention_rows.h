// What attention's float32 and float64 paths share. Private to them.
#pragma once

#include <math.h>

#include "ops/attention/tiled_attention.h"

// One query of one head, and the keys from `begin` up to `end` that its position lets it see.
typedef struct {
    size_t batch;
    size_t head;
    size_t query;
    size_t begin;
    size_t end;
} QueryRow;

typedef struct {
    const Attention *attention;
    char *scratch;
} AttentionJob;

QueryRow query_row(const Attention *attention, size_t batch, size_t head, size_t query);
// The features at `position`, in the head that serves `row`.
char *operand_row(const AttentionOperand *operand, const QueryRow *row, size_t position);
const char *mask_row(const ScoreMask *mask, const QueryRow *row, size_t key);
// Where the row's scores go, if they are wanted at this stage; else NULL.
void *score_row(const Attention *attention, const QueryRow *row, ScoreStage stage);

// Whether a row whose exponentials add up to `total` gives zeros.
static inline bool gives_zeros(const Attention *attention, double total) {
    ZeroRule rule = attention->rules.zero_rule;
    return total == 0 ? rule != ZERO_NEVER || attention->keys == 0
                      : rule == ZERO_IF_NAN && isnan(total);
}

// The float64 path is plain loops, with a task for each row.
uint64_t f64_attention_bytes(const Attention *attention);
void f64_attention_task(void *job, size_t index, int worker);

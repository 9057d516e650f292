#include "ops/attention/attention_rows.h"

QueryRow query_row(const Attention *attention, size_t batch, size_t head, size_t query) {
    QueryRow row = {batch, head, query, 0, attention->masked_keys};
    if (attention->lengths) {
        row.end = MIN(row.end, (size_t)attention->lengths[batch]);
    }
    bool is_last = query + 1 == attention->output.heads.counts[POSITION_AXIS];
    if (attention->rules.is_causal && !(is_last && attention->rules.last_sees_all)) {
        int64_t position = (attention->starts ? attention->starts[batch] : 0) + (int64_t)query;
        size_t next = (size_t)MAX(position + 1, 0);
        size_t window = attention->rules.window;
        row.end = MIN(row.end, next);
        row.begin = window && next > window ? MIN(next - window, row.end) : 0;
    }
    return row;
}

char *operand_row(const AttentionOperand *operand, const QueryRow *row, size_t position) {
    return heads_row(&operand->heads, operand->data, row->batch, row->head / operand->sharers,
                     position);
}

const char *mask_row(const ScoreMask *mask, const QueryRow *row, size_t key) {
    const size_t *strides = mask->strides;
    return (const char *)mask->data + (row->batch * strides[0]) + (row->head * strides[1]) +
           (row->query * strides[2]) + (key * strides[3]);
}

void *score_row(const Attention *attention, const QueryRow *row, ScoreStage stage) {
    if (!attention->scores || attention->rules.stage != stage) {
        return NULL;
    }
    const size_t *counts = attention->output.heads.counts;
    size_t index =
        (row->batch * counts[HEAD_AXIS] + row->head) * counts[POSITION_AXIS] + row->query;
    return (char *)attention->scores + (index * attention->keys * dtype_size(attention->type));
}

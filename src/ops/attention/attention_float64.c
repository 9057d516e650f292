// Attention in float64, in plain loops that go query by query.
#include "base/convert.h"
#include "ops/attention/attention_rows.h"

static size_t widest_head(const Attention *attention) {
    return MAX(attention->query.heads.counts[FEATURE_AXIS],
               attention->value.heads.counts[FEATURE_AXIS]);
}

uint64_t f64_attention_bytes(const Attention *attention) {
    return ((uint64_t)attention->keys + 2 * (uint64_t)widest_head(attention)) * sizeof(double);
}

static void read_row(const AttentionOperand *operand, const QueryRow *row, size_t position,
                     double *features) {
    convert(operand->type, operand_row(operand, row, position), WEFT_FLOAT64, features,
            operand->heads.counts[FEATURE_AXIS]);
}

static double report(const Attention *attention, const QueryRow *row, ScoreStage stage, size_t key,
                     double score) {
    double *scores = score_row(attention, row, stage);
    if (scores) {
        scores[key] = score;
    }
    return score;
}

static double masked(const Attention *attention, const QueryRow *row, size_t key, double score) {
    if (key < row->begin || key >= row->end) {
        return -INFINITY;
    }
    for (int i = 0; i < MAX_SCORE_MASKS && attention->masks[i].data; i++) {
        const ScoreMask *mask = &attention->masks[i];
        const void *element = mask_row(mask, row, key);
        if (mask->kind == MASK_ADD) {
            score += *(const double *)element;
        } else if (*(const uint8_t *)element == (mask->kind == MASK_PUT_WHERE_TRUE)) {
            score = mask->kind == MASK_ADD_WHERE_FALSE ? score + mask->fill : mask->fill;
        }
    }
    return score;
}

// Leaves the exponentials in `weights`, and gives their total.
static double weigh_keys(const Attention *attention, const QueryRow *row, double *weights,
                         double *query, double *features) {
    double sink = attention->sinks ? ((const double *)attention->sinks)[row->head] : -INFINITY;
    double cap = attention->rules.cap;
    double largest = sink;
    read_row(&attention->query, row, row->query, query);
    for (size_t key = 0; key < attention->keys; key++) {
        read_row(&attention->key, row, key, features);
        double score = 0;
        for (size_t i = 0; i < attention->key.heads.counts[FEATURE_AXIS]; i++) {
            score += query[i] * features[i];
        }
        score = report(attention, row, SCORES_SCALED, key, score * attention->rules.scale);
        score = report(attention, row, SCORES_CAPPED, key, cap ? cap * tanh(score / cap) : score);
        weights[key] =
            report(attention, row, SCORES_MASKED, key, masked(attention, row, key, score));
        largest = MAX(weights[key], largest);
    }
    double shift = largest == -INFINITY ? 0 : largest;
    double total = exp(sink - shift);
    for (size_t key = 0; key < attention->keys; key++) {
        weights[key] = exp(weights[key] - shift);
        total += weights[key];
    }
    return total;
}

void f64_attention_task(void *job, size_t index, int worker) {
    const Attention *attention = ((const AttentionJob *)job)->attention;
    const size_t *counts = attention->output.heads.counts;
    size_t head = index / counts[POSITION_AXIS];
    QueryRow row = query_row(attention, head / counts[HEAD_AXIS], head % counts[HEAD_AXIS],
                             index % counts[POSITION_AXIS]);
    void *scratch = ((const AttentionJob *)job)->scratch + (worker * attention->worker_bytes);
    double *weights = scratch;
    double *sums = weights + attention->keys;
    double *features = sums + widest_head(attention);
    double total = weigh_keys(attention, &row, weights, sums, features);
    bool is_zero = gives_zeros(attention, total);
    for (size_t i = 0; i < counts[FEATURE_AXIS]; i++) {
        sums[i] = is_zero ? 0 : 0 / total;
    }
    for (size_t key = 0; key < attention->keys; key++) {
        double share =
            report(attention, &row, SCORES_NORMALIZED, key, is_zero ? 0 : weights[key] / total);
        read_row(&attention->value, &row, key, features);
        for (size_t i = 0; i < counts[FEATURE_AXIS] && share != 0; i++) {
            sums[i] += share * features[i];
        }
    }
    convert(WEFT_FLOAT64, sums, attention->output.type,
            operand_row(&attention->output, &row, row.query), counts[FEATURE_AXIS]);
}

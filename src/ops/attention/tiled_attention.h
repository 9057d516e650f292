// Attention on all threads: softmax(masks(cap(scale * Q * K'))) * V.
//
// Keys are taken a tile at a time, with a running largest score and total for each query, so the
// matrix of scores never exists. Operands are read where they lie, in any float type. `reshape`
// describes the problem in an Attention, keeps it in its plan and calls attention_plan; `run` adds
// the addresses and calls attention_run. Results are the same for any number of threads.
#pragma once

#include "ops/attention/heads.h"

enum { MAX_SCORE_MASKS = 3 };

typedef enum {
    MASK_ADD,             // Numbers, which are added.
    MASK_ADD_WHERE_FALSE, // The rest are flags, which say where `fill` is added or put.
    MASK_PUT_WHERE_FALSE,
    MASK_PUT_WHERE_TRUE,
} MaskKind;

// Where a query's softmax is NaN, its output is too, with these exceptions.
typedef enum {
    ZERO_NEVER,
    ZERO_IF_ALL_HIDDEN,
    ZERO_IF_NAN,
} ZeroRule;

// The scores that the optional second output holds, numbered as in ONNX.
typedef enum {
    SCORES_SCALED,
    SCORES_CAPPED,
    SCORES_MASKED,
    SCORES_NORMALIZED,
} ScoreStage;

typedef struct {
    MaskKind kind;
    float fill;
    size_t strides[HEADS_RANK]; // In bytes, for batch, head, query and key.
    const void *data;           // NULL after the last mask.
} ScoreMask;

typedef struct {
    Heads heads;
    size_t sharers; // How many consecutive heads of the output each of its own serves.
    DType type;
    void *data;
} AttentionOperand;

typedef struct {
    double scale;
    float cap; // 0 for none.
    bool is_causal;
    bool last_sees_all; // Causality hides no key from the last query.
    size_t window;      // If not 0, a causal query sees this many keys at most, its own included.
    ZeroRule zero_rule;
    ScoreStage stage;
} AttentionRules;

typedef struct {
    AttentionRules rules;
    DType type; // Of the arithmetic, numeric masks, `sinks` and `scores`: float32 or float64.
    AttentionOperand query;
    AttentionOperand key;
    AttentionOperand value;
    AttentionOperand output; // Its counts are the problem's.
    size_t keys;
    size_t masked_keys; // The masks cover this many, and the rest are hidden.
    ScoreMask masks[MAX_SCORE_MASKS];

    // These are optional. The first two have a value for each batch, of at most `keys`.
    const int64_t *starts;  // The position among the keys of the first query. It may be negative.
    const int64_t *lengths; // Later keys are hidden.
    const void *sinks;      // For each head, one more score that has no value.
    void *scores;           // Dense: [batch, head, query, key].

    // Set by attention_plan.
    size_t group; // Heads that share their keys and values, and so are worked on together.
    size_t chunk_rows;
    size_t scratch;
    size_t worker_bytes;
} Attention;

// Also reserves scratch, and adds to the call's flops.
Status attention_plan(Call *call, Attention *attention);
Status attention_run(const Call *call, const Attention *attention);

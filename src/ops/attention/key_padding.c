// The ways in which ONNX Runtime's attention operators say which keys are padding, checked and
// turned into what internal:Attention takes.
#include "ops/attention/heads.h"
#include "ops/core/operator.h"

// The positions in keys or values of rank 3 or 4. An omitted input has none.
static Status count_positions(const Call *call, int index, int64_t *count) {
    const Tensor *tensor = call->in[index];
    TRY(check_rank(call, index, 3, HEADS_RANK));
    *count = is_present(tensor) ? tensor->shape.dims[tensor->shape.rank - 2] : 0;
    return OK;
}

// ---- internal:PaddingMask gives flags for [batch, 1, query or 1, key]. ----

enum { GIVEN_MASK, MASKED_QUERY, MASKED_KEY, MASKED_PAST };

static void padding_mask_infer(Node *node) {
    infer_type(node, 0, WEFT_BOOL);
    infer_rank(node, 0, HEADS_RANK);
}

// A list has an end for each batch, and then perhaps a start for each. A longer one that goes on
// with the offsets of packed sequences says no more than its ends.
static bool mask_fits(const Shape *mask, int64_t batches, int64_t queries, int64_t keys) {
    const int64_t *dims = mask->dims;
    switch (mask->rank) {
    case 1:
        return dims[0] == batches || dims[0] == 2 * batches || dims[0] == 3 * batches + 2;
    case 2:
        return (dims[0] == batches || dims[0] == 1) && (dims[1] == keys || dims[1] == 1);
    default:
        return shape_equal(mask, SHAPE(batches, queries, keys));
    }
}

static Status padding_mask_reshape(Call *call) {
    const Shape *mask = &call->in[GIVEN_MASK]->shape;
    int64_t queries = 0;
    int64_t keys = 0;
    int64_t past = 0;
    TRY(count_positions(call, MASKED_QUERY, &queries));
    TRY(count_positions(call, MASKED_KEY, &keys));
    TRY(count_positions(call, MASKED_PAST, &past));
    int64_t batches = call->in[MASKED_QUERY]->shape.dims[0];
    keys += past;
    REQUIRE(mask_fits(mask, batches, queries, keys),
            "a mask of shape %s does not suit %lld batches of %lld queries and %lld keys",
            shape_text(mask).text, (long long)batches, (long long)queries, (long long)keys);
    return set_output(call, 0, WEFT_BOOL,
                      mask->rank == 1 ? SHAPE(batches, 1, 1, keys)
                                      : SHAPE(mask->dims[0], 1, mask->rank == 3 ? queries : 1,
                                              mask->dims[mask->rank - 1]));
}

static Status padding_mask_run(Call *call) {
    const Tensor *mask = call->in[GIVEN_MASK];
    const int32_t *given = mask->data;
    uint8_t *flags = call->out[0]->data;
    size_t count = tensor_count(mask);
    if (mask->shape.rank > 1) {
        for (size_t i = 0; i < count; i++) {
            flags[i] = given[i] > 0;
        }
        return OK;
    }
    size_t batches = (size_t)call->out[0]->shape.dims[0];
    int32_t keys = (int32_t)call->out[0]->shape.dims[3];
    for (size_t batch = 0; batch < batches; batch++) {
        int32_t start = count == 2 * batches ? given[batches + batch] : 0;
        REQUIRE(start >= 0 && given[batch] >= 0, "the mask has a negative position for batch %zu",
                batch);
        for (int32_t key = 0; key < keys; key++) {
            *flags++ = key >= start && key < given[batch];
        }
    }
    return OK;
}

// ---- internal:TokenSpans gives the start and the end of each batch's new tokens. ----

enum { LAST_POSITIONS, TOTAL_LENGTH, NEW_QUERY, NEW_KEY, NEW_VALUE, PAST_KEY, PAST_VALUE };

typedef struct {
    int64_t fresh;
    int64_t past;
} Counts;

static void token_spans_infer(Node *node) {
    for (int i = 0; i < 2; i++) {
        infer_type(node, i, WEFT_INT64);
        infer_rank(node, i, 1);
    }
}

static Status token_spans_reshape(Call *call) {
    Counts *key = call->plan;
    Counts value = {0};
    int64_t queries = 0;
    TRY(count_positions(call, NEW_KEY, &key->fresh));
    TRY(count_positions(call, PAST_KEY, &key->past));
    TRY(count_positions(call, NEW_VALUE, &value.fresh));
    TRY(count_positions(call, PAST_VALUE, &value.past));
    TRY(count_positions(call, NEW_QUERY, &queries));
    REQUIRE(key->fresh == queries && value.fresh == queries && key->past == value.past,
            "its query, key and value, or its two pasts, differ in sequence length");
    int64_t batches = call->in[NEW_KEY]->shape.dims[0];
    TRY(check_count(call, LAST_POSITIONS, (size_t)batches));
    TRY(set_output(call, 0, WEFT_INT64, SHAPE(batches)));
    return set_output(call, 1, WEFT_INT64, SHAPE(batches));
}

// In a first prompt, which has as many tokens as the total, a batch may end in padding.
static Status token_spans_run(Call *call) {
    const Counts *counts = call->plan;
    int64_t total = 0;
    TRY(read_int(call, TOTAL_LENGTH, &total));
    REQUIRE(total >= counts->fresh && total <= MAX_ELEMENTS,
            "'total_sequence_length' is %lld, but there are %lld new tokens", (long long)total,
            (long long)counts->fresh);
    int64_t least = total == counts->fresh ? MIN(total, 1) : counts->fresh;
    int64_t most = MIN(total, counts->past + counts->fresh);
    for (size_t batch = 0; batch < tensor_count(call->out[0]); batch++) {
        int64_t last = tensor_int(call->in[LAST_POSITIONS], batch);
        REQUIRE(last >= least - 1 && last < most,
                "'seqlens_k' is %lld for batch %zu, but with %lld past tokens, %lld new ones and a "
                "total of %lld it must be from %lld to %lld",
                (long long)last, batch, (long long)counts->past, (long long)counts->fresh,
                (long long)total, (long long)least - 1, (long long)most - 1);
        ((int64_t *)call->out[0]->data)[batch] = MAX(last + 1 - counts->fresh, 0);
        ((int64_t *)call->out[1]->data)[batch] = last + 1;
    }
    return OK;
}

// Both read only the shapes of the keys, so a cache need not be made dense for them.
const Operator padding_operators[] = {
    {.id = INTERNAL_PaddingMask,
     .inputs = {3, 4},
     .types = T_I32,
     .cache_inputs = INPUT(MASKED_KEY) | INPUT(MASKED_PAST),
     .infer = padding_mask_infer,
     .reshape = padding_mask_reshape,
     .run = padding_mask_run},
    {.id = INTERNAL_TokenSpans,
     .inputs = {5, 7},
     .outputs = {2, 2},
     .types = T_INDEX,
     .cache_inputs = INPUT(PAST_KEY) | INPUT(PAST_VALUE),
     .plan_size = sizeof(Counts),
     .infer = token_spans_infer,
     .reshape = token_spans_reshape,
     .run = token_spans_run},
    {0},
};

// TfIdfVectorizer counts n-grams. The pool is a trie: one dictionary numbers the tokens, and
// another takes a prefix and a token to the longer prefix.
#include <string.h>

#include "ops/core/operator.h"
#include "ops/core/work.h"
#include "ops/text/attribute_list.h"
#include "ops/text/dictionary.h"

typedef enum { MODE_TF, MODE_IDF, MODE_TFIDF } Weighting;

typedef struct {
    Weighting mode;
    TypeSet types;
    int64_t shortest;
    int64_t longest;
    int64_t most_skips;
    int64_t width;
    Ints columns;
    Floats weights;
    Dictionary tokens;   // A token's number is also that of the prefix that is just it.
    Dictionary prefixes; // The longer ones, whose numbers follow.
    int32_t *grams;      // For each prefix, 1 + the n-gram that it spells, or 0.
    int32_t prefix_count;
} TfIdf;

static int32_t extend(const TfIdf *op, int32_t prefix, int32_t token) {
    return token == NOT_FOUND
               ? NOT_FOUND
               : dictionary_find(&op->prefixes, pair_key((uint32_t)prefix, (uint32_t)token));
}

static Status add_gram(TfIdf *op, const Tensor *pool, size_t first, size_t length, size_t gram) {
    int32_t prefix = dictionary_find(&op->tokens, element_key(pool, first));
    for (size_t i = first + 1; i < first + length; i++) {
        int32_t token = dictionary_find(&op->tokens, element_key(pool, i));
        if (extend(op, prefix, token) == NOT_FOUND) {
            TRY(dictionary_put(&op->prefixes, pair_key((uint32_t)prefix, (uint32_t)token),
                               op->prefix_count++));
        }
        prefix = extend(op, prefix, token);
    }
    REQUIRE(gram < op->columns.count, "the pool has more n-grams than the %zu ngram_indexes",
            op->columns.count);
    REQUIRE(!op->grams[prefix], "n-gram %zu is in the pool twice", gram);
    op->grams[prefix] = (int32_t)gram + 1;
    return OK;
}

static Status build_trie(Setup *setup, TfIdf *op) {
    Tensor pool;
    TRY(required_list(setup->node, "pool", "_int64s|_strings", T_I64 | T_STRING, &pool));
    size_t size = tensor_count(&pool);
    op->types = pool.type == WEFT_STRING ? T_STRING : T_INDEX;
    TRY(dictionary_of(setup->arena, &pool, &op->tokens));
    TRY(dictionary_create(setup->arena, size, &op->prefixes));
    TRY_ALLOC(op->grams = arena_alloc(setup->arena, 2 * (uint64_t)size, sizeof(int32_t)));
    op->prefix_count = (int32_t)size;

    Ints starts = node_ints(setup->node, "ngram_counts");
    size_t gram = 0;
    for (size_t length = 1; length <= starts.count; length++) {
        int64_t begin = starts.values[length - 1];
        int64_t end = length < starts.count ? starts.values[length] : (int64_t)size;
        REQUIRE(begin >= 0 && begin <= end && end <= (int64_t)size &&
                    (size_t)(end - begin) % length == 0,
                "ngram_counts gives %lld to %lld for the %zu-grams in a pool of %zu",
                (long long)begin, (long long)end, length, size);
        for (size_t first = (size_t)begin; first < (size_t)end; first += length) {
            TRY(add_gram(op, &pool, first, length, gram++));
        }
    }
    op->longest = MIN(op->longest, (int64_t)starts.count);
    op->most_skips = op->longest > 1 ? op->most_skips : 0;
    return OK;
}

static Status tfidf_prepare(Setup *setup) {
    Node *node = setup->node;
    TfIdf *op = setup->op;
    TRY(node_require(node, "mode"));
    TRY(node_require(node, "ngram_counts"));
    op->mode = node_choice(node, "mode", "TF|IDF|TFIDF");
    op->shortest = node_int(node, "min_gram_length", 0);
    op->longest = node_int(node, "max_gram_length", 0);
    op->most_skips = node_int(node, "max_skip_count", 0);
    op->columns = node_ints(node, "ngram_indexes");
    op->weights = node_floats(node, "weights");
    REQUIRE(op->shortest >= 1 && op->shortest <= op->longest && op->most_skips >= 0,
            "n-grams cannot have %lld to %lld tokens and skip %lld", (long long)op->shortest,
            (long long)op->longest, (long long)op->most_skips);
    REQUIRE(!op->weights.count || op->weights.count == op->columns.count,
            "it has %zu weights for %zu n-grams", op->weights.count, op->columns.count);
    for (size_t i = 0; i < op->columns.count; i++) {
        int64_t column = op->columns.values[i];
        REQUIRE(column >= 0 && column < MAX_ELEMENTS, "ngram_indexes holds %lld",
                (long long)column);
        op->width = MAX(op->width, column + 1);
    }
    return build_trie(setup, op);
}

static void tfidf_infer(Node *node) {
    infer_same_rank(node);
    infer_type(node, 0, WEFT_FLOAT32);
}

static Status tfidf_reshape(Call *call) {
    const TfIdf *op = call->op;
    Shape shape = call->in[0]->shape;
    TRY(check_type(call, 0, op->types));
    TRY(check_rank(call, 0, 1, 2));
    TRY(reserve_scratch(call, (uint64_t)shape.dims[shape.rank - 1], sizeof(int32_t), call->plan));
    shape.dims[shape.rank - 1] = op->width;
    return set_output(call, 0, WEFT_FLOAT32, &shape);
}

// Counts the n-grams that start at tokens[0] and take every `step`th token.
static void count_grams(const TfIdf *op, const int32_t *tokens, size_t count, size_t step,
                        float *row) {
    // A single token has no gaps, so it counts for only one size of gap.
    int64_t shortest = step == 1 ? op->shortest : MAX(op->shortest, 2);
    int32_t prefix = tokens[0];
    size_t at = step;
    for (int64_t length = 1; prefix != NOT_FOUND; length++, at += step) {
        int32_t gram = op->grams[prefix] - 1;
        if (gram >= 0 && length >= shortest) {
            size_t column = (size_t)op->columns.values[gram];
            float weight = op->mode != MODE_TF && op->weights.count ? op->weights.values[gram] : 1;
            row[column] = op->mode == MODE_IDF ? weight : row[column] + weight;
        }
        prefix = length < op->longest && at < count ? extend(op, prefix, tokens[at]) : NOT_FOUND;
    }
}

static void number_tokens(const TfIdf *op, const Tensor *input, size_t first, size_t count,
                          int32_t *tokens) {
    Key previous = {0};
    for (size_t i = 0; i < count; i++) {
        // Rows of text end in copies of one padding, which are often half of the tokens.
        Key key = element_key(input, first + i);
        bool is_copy = i > 0 && key.text == previous.text && key.bits == previous.bits;
        tokens[i] = is_copy ? tokens[i - 1] : dictionary_find(&op->tokens, key);
        previous = key;
    }
}

typedef struct {
    int32_t *tokens; // Of the current row.
    size_t length;
    size_t gaps;
    float *counts;
} Row;

static Status count_from(const Call *call, void *job, size_t begin, size_t end) {
    const Row *row = job;
    for (size_t i = begin; i < end; i++) {
        size_t gaps = row->tokens[i] == NOT_FOUND ? 0 : MIN(row->gaps, row->length - i);
        for (size_t step = 1; step <= gaps; step++) {
            count_grams(call->op, row->tokens + i, row->length - i, step, row->counts);
        }
    }
    return OK;
}

static Status count_row(const Call *call, void *job, size_t index) {
    enum { LOOKUP_COST = 64 };
    const TfIdf *op = call->op;
    Row *row = job;
    if (work_is_new(call)) {
        number_tokens(op, call->in[0], index * row->length, row->length, row->tokens);
    }
    row->counts = (float *)call->out[0]->data + index * (size_t)op->width;
    uint64_t lookups = row->gaps * MIN((uint64_t)op->longest, row->length);
    return work_in_order(call, row->length, size_product(lookups + 1, LOOKUP_COST), count_from,
                         row);
}

static Status tfidf_run(Call *call) {
    const TfIdf *op = call->op;
    const Tensor *input = call->in[0];
    size_t length = (size_t)input->shape.dims[input->shape.rank - 1];
    Row row = {.tokens = scratch_at(call, *(const size_t *)call->plan),
               .length = length,
               .gaps = (size_t)MIN((uint64_t)op->most_skips + 1, length)};
    TRY(work_fill(call, call->out[0]->data, 0, tensor_bytes(call->out[0])));
    return work_turns(call, tensor_count(input) / MAX(length, 1), count_row, &row);
}

const Operator tfidf_operators[] = {
    {.id = ONNX_TfIdfVectorizer,
     .since = 9,
     .inputs = {1, 1},
     .op_size = sizeof(TfIdf),
     .plan_size = sizeof(size_t),
     .infer = tfidf_infer,
     .prepare = tfidf_prepare,
     .reshape = tfidf_reshape,
     .run = tfidf_run},
    {0},
};

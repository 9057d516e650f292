// Tokenizer, which scikit-learn's text pipelines are converted to. Its tokens are the matches of
// one regular expression, or what lies between the matches of several, applied in turn.
#include "ops/core/operator.h"
#include "ops/core/work.h"
#include "ops/text/regex.h"
#include "ops/text/string_pieces.h"
#include "ops/text/unicode.h"

enum { MOST_SEPARATORS = 256 };

typedef struct {
    Cutter cutter;
    int64_t shortest; // In characters.
    Regex *patterns;
    size_t pattern_count;
    size_t work_size;
} Tokenizer;

// Each search may read to the end of the text, so together they can take very long.
typedef struct {
    void *memory;
    uint64_t cost;
} Work;

static bool search(const Regex *regex, String text, size_t from, Work *work, Match *match) {
    if (work->cost > MAX_TASK_COST) {
        return false;
    }
    bool is_found = regex_search(regex, text, from, work->memory, match);
    work->cost += regex_cost(regex, match->reach - from);
    return is_found;
}

static bool is_long_enough(const Tokenizer *op, String text, size_t begin, size_t end) {
    int64_t characters = 0;
    for (; begin < end && characters < op->shortest; characters++) {
        utf8_next(text, &begin);
    }
    return characters >= op->shortest;
}

static void cut_matches(const Call *call, void *work, String text, Pieces *pieces) {
    const Tokenizer *op = call->op;
    Match match;
    size_t from = 0;
    while (search(op->patterns, text, from, work, &match) && match.begin < text.size) {
        if (is_long_enough(op, text, match.begin, match.end)) {
            add_piece(pieces, text, match.begin, match.end);
            from = match.end;
        } else {
            from = match.begin;
            utf8_next(text, &from);
        }
    }
}

static void separate(const Tokenizer *op, size_t level, void *work, String text, Pieces *pieces) {
    if (level == op->pattern_count) {
        add_piece(pieces, text, 0, text.size);
        return;
    }
    for (size_t from = 0; from < text.size;) {
        Match match;
        if (!search(&op->patterns[level], text, from, work, &match)) {
            match = (Match){.begin = text.size, .end = text.size};
        }
        if (is_long_enough(op, text, from, match.begin)) {
            separate(op, level + 1, work, (String){text.data + from, match.begin - from}, pieces);
        }
        from = match.end;
        // An empty match takes the next character with it.
        if (match.begin == match.end && from < text.size) {
            utf8_next(text, &from);
        }
    }
}

static void cut_between(const Call *call, void *work, String text, Pieces *pieces) {
    separate(call->op, 0, work, text, pieces);
}

static Status tokenizer_prepare(Setup *setup) {
    static const String any_character = {"(?s).", 5};
    Node *node = setup->node;
    Tokenizer *op = setup->op;
    bool has_separators = node_has(node, "separators");
    String expression = string_attribute(node, "tokenexp");
    Strings patterns = has_separators ? node_strings(node, "separators")
                                      : (Strings){&expression, expression.size > 0};
    op->shortest = node_int(node, "mincharnum", 0);
    REQUIRE(op->shortest >= 1, "mincharnum must be at least 1, not %lld", (long long)op->shortest);
    REQUIRE(patterns.count >= 1 && patterns.count <= MOST_SEPARATORS,
            "it needs a tokenexp or 1 to %d separators, not %zu", MOST_SEPARATORS, patterns.count);

    String first = patterns.values[0];
    if (patterns.count == 1 &&
        (has_separators ? !first.size : first.size == 1 && *first.data == '.')) {
        patterns.values = &any_character;
        has_separators = false;
    }
    op->cutter = (Cutter){.cut = has_separators ? cut_between : cut_matches,
                          .padding = string_attribute(node, "pad_value"),
                          .has_marks = node_flag(node, "mark", false)};
    op->pattern_count = patterns.count;
    TRY_ALLOC(op->patterns = arena_alloc(setup->arena, patterns.count, sizeof(Regex)));
    size_t steps = 0;
    for (size_t i = 0; i < patterns.count; i++) {
        TRY(regex_compile(setup->arena, patterns.values[i], &op->patterns[i]));
        steps += op->patterns[i].count;
        if (steps > MOST_REGEX_STEPS) {
            return unsupported("its separators have more than %d steps", MOST_REGEX_STEPS);
        }
        op->work_size = MAX(op->work_size, regex_work_size(&op->patterns[i]));
    }
    return OK;
}

static Status tokenizer_run(Call *call) {
    const Tokenizer *op = call->op;
    const String *texts = call->in[0]->data;
    size_t count = tensor_count(call->in[0]);
    TRY(check_rank(call, 0, 1, 2));
    for (size_t i = 0; i < count; i++) {
        TRY(utf8_check(texts[i]));
    }
    Cutter cutter = op->cutter;
    Work work = {0};
    TRY_ALLOC(work.memory = call_temporary(call, op->work_size, 1));
    cutter.work = &work;
    TRY(cut_strings(call, &cutter, NULL));
    return check_task_cost(work.cost);
}

const Operator tokenizer_operators[] = {
    {.id = MS_Tokenizer,
     .inputs = {1, 1},
     .flags = OP_DATA_DEPENDENT,
     .op_size = sizeof(Tokenizer),
     .types = T_STRING,
     .infer = infer_same_type,
     .prepare = tokenizer_prepare,
     .run = tokenizer_run},
    {0},
};

// Parses a regular expression straight into steps. Jumps are relative, so a finished piece can be
// moved or copied. Only the longest match is ever wanted, so groups capture nothing, and lazy
// repetition is the same as greedy.
#include <string.h>

#include "ops/text/regex_steps.h"
#include "ops/text/unicode.h"

enum { MOST_REPEATS = 1000, DEEPEST_GROUP = 100, UNBOUNDED = -1 };

// In the order of their letters in `mode_letters`.
enum { IGNORE_CASE = 1, MULTILINE = 2, DOT_TAKES_NEWLINE = 4 };
static const char mode_letters[] = "imsU";

typedef struct {
    String pattern;
    size_t position;
    RegexStep *steps;
    size_t count;
    size_t capacity;
    size_t made; // Also counts the steps that {0} has dropped, as they took time too.
    int modes;
    int depth;
    bool is_quoting; // Between \Q and \E.
} Parser;

// Ranges are pairs of characters in rising order. Their first may be the null character.
typedef struct {
    char name[10];
    char escape;
    char ranges[10];
} NamedClass;

// The first few are the classes of letters.
enum { LETTER_CLASSES = 3 };

static const NamedClass named_classes[] = {
    {"alpha:]", 0, "AZaz"},
    {"lower:]", 0, "az"},
    {"upper:]", 0, "AZ"},
    {"alnum:]", 0, "09AZaz"},
    {"ascii:]", 0, "\0\x7F"},
    {"blank:]", 0, "\t\t  "},
    {"cntrl:]", 0, "\0\x1F\x7F\x7F"},
    {"digit:]", 'd', "09"},
    {"graph:]", 0, "!~"},
    {"print:]", 0, " ~"},
    {"punct:]", 0, "!/:@[`{~"},
    {"space:]", 0, "\t\r  "},
    {"word:]", 'w', "09AZ__az"},
    {"xdigit:]", 0, "09AFaf"},
    {"", 's', "\t\n\f\r  "},
};

static Status parse_alternatives(Parser *parser);

static bool is_done(const Parser *parser) {
    return parser->position == parser->pattern.size;
}

// The byte that is `distance` ahead, or 0 past the end.
static char peek(const Parser *parser, size_t distance) {
    size_t position = parser->position + distance;
    return position < parser->pattern.size ? parser->pattern.data[position] : '\0';
}

static bool accept(Parser *parser, const char *text) {
    size_t size = 0;
    for (; text[size]; size++) {
        if (peek(parser, size) != text[size]) {
            return false;
        }
    }
    parser->position += size;
    return size > 0;
}

// The position in `letters` of the byte that is `distance` ahead, or -1.
static int peek_among(const Parser *parser, size_t distance, const char *letters) {
    const char *found = strchr(letters, peek(parser, distance));
    return found && *found ? (int)(found - letters) : -1;
}

static Status insert(Parser *parser, size_t at, RegexStepKind kind, int32_t a, int32_t b) {
    if (++parser->made > MOST_REGEX_STEPS) {
        return unsupported("it has more than %d steps", MOST_REGEX_STEPS);
    }
    TRY(mem_reserve((void *)&parser->steps, &parser->capacity, parser->count + 1,
                    sizeof(RegexStep)));
    memmove(parser->steps + at + 1, parser->steps + at, (parser->count++ - at) * sizeof(RegexStep));
    parser->steps[at] = (RegexStep){kind, a, b};
    return OK;
}

static Status append(Parser *parser, RegexStepKind kind, int32_t a, int32_t b) {
    return insert(parser, parser->count, kind, a, b);
}

static int32_t steps_since(const Parser *parser, size_t start) {
    return (int32_t)(parser->count - start);
}

// Reads up to `most` digits, and gives -1 if there are fewer than `least`. Large values saturate.
static int32_t parse_digits(Parser *parser, int base, size_t least, size_t most) {
    int32_t value = 0;
    size_t count = 0;
    for (; count < most; count++, parser->position++) {
        int digit = peek_among(parser, 0, "0123456789abcdefABCDEF");
        digit -= digit > 15 ? 6 : 0;
        if (digit < 0 || digit >= base) {
            break;
        }
        value = MIN(value * base + digit, NOT_UNICODE);
    }
    return count < least ? -1 : value;
}

// ---- Characters and sets of them ----

static Status parse_escaped_character(Parser *parser, int32_t *code) {
    char letter = peek(parser, 0);
    int control = peek_among(parser, 0, "atnvfr");
    if (accept(parser, "x{")) {
        *code = parse_digits(parser, 16, 1, SIZE_MAX);
        *code = accept(parser, "}") ? *code : -1;
    } else if (accept(parser, "x")) {
        *code = parse_digits(parser, 16, 2, 2);
    } else if (letter >= '0' && letter <= '9') {
        *code = parse_digits(parser, 8, letter == '0' ? 1 : 2, 3);
        REQUIRE(*code >= 0, "RE2 has no backreferences, such as \\%c", letter);
    } else if (letter == 'C') {
        return unsupported("Weft lacks the class \\C");
    } else {
        bool is_letter = (letter | 32) >= 'a' && (letter | 32) <= 'z';
        bool is_literal = !is_letter && (uint8_t)letter < 0x80 && !is_done(parser);
        *code = control >= 0 ? "\a\t\n\v\f\r"[control] : -1;
        *code = is_literal ? letter : *code;
        parser->position++;
    }
    REQUIRE(*code >= 0 && *code <= LAST_UNICODE, "the escape \\%.1s is invalid", &letter);
    return OK;
}

static Status parse_character(Parser *parser, int32_t *code) {
    REQUIRE(!is_done(parser), "a ']' is missing");
    if (!parser->is_quoting && accept(parser, "\\")) {
        return parse_escaped_character(parser, code);
    }
    *code = (int32_t)utf8_next(parser->pattern, &parser->position);
    return OK;
}

static Status append_class(Parser *parser, const NamedClass *named, bool is_negated) {
    int32_t next = 0;
    for (const char *range = named->ranges; range[1]; range += 2) {
        if (!is_negated || range[0] > next) {
            TRY(append(parser, STEP_RANGE, is_negated ? next : range[0],
                       is_negated ? range[0] - 1 : range[1]));
        }
        next = range[1] + 1;
    }
    return is_negated ? append(parser, STEP_RANGE, next, LAST_UNICODE) : OK;
}

// Takes \d, \s, \w or the capital that negates one, if that comes next.
static const NamedClass *accept_escaped_class(Parser *parser, bool *is_negated) {
    char letter = peek(parser, 1);
    for (size_t i = 0; i < COUNT_OF(named_classes); i++) {
        if (peek(parser, 0) == '\\' && named_classes[i].escape == (letter | 32)) {
            parser->position += 2;
            *is_negated = letter < 'a';
            return &named_classes[i];
        }
    }
    return NULL;
}

static Status parse_posix_class(Parser *parser) {
    bool is_negated = accept(parser, "^");
    for (size_t i = 0; i < COUNT_OF(named_classes); i++) {
        if (accept(parser, named_classes[i].name)) {
            // Case is ignored before a class is negated.
            bool is_any_letter = i < LETTER_CLASSES && (parser->modes & IGNORE_CASE);
            return append_class(parser, &named_classes[is_any_letter ? 0 : i], is_negated);
        }
    }
    return invalid("a [:class:] has an unknown name");
}

// Parses what follows "\p", or "\P" if it `is_negated`.
static Status parse_category(Parser *parser, bool is_negated) {
    bool has_braces = accept(parser, "{");
    is_negated ^= has_braces && accept(parser, "^");
    int category = peek_among(parser, 0, UNICODE_CATEGORIES);
    parser->position += category >= 0;
    if (category < 0 || (has_braces && !accept(parser, "}"))) {
        return unsupported("of the Unicode classes, Weft has only L, M, N, P, S and Z");
    }
    return append(parser, STEP_CATEGORY, category, is_negated);
}

// Appends the ranges of one character or class; or, in brackets, of one range.
static Status parse_member(Parser *parser, bool is_in_brackets) {
    bool is_negated = false;
    const NamedClass *named = parser->is_quoting ? NULL : accept_escaped_class(parser, &is_negated);
    if (named) {
        return append_class(parser, named, is_negated);
    }
    bool is_capital = peek(parser, 1) == 'P';
    if (!parser->is_quoting && accept(parser, is_capital ? "\\P" : "\\p")) {
        return parse_category(parser, is_capital);
    }
    if (is_in_brackets && peek(parser, 2) != ']' && accept(parser, "[:")) {
        return parse_posix_class(parser);
    }
    int32_t low = 0;
    TRY(parse_character(parser, &low));
    int32_t high = low;
    if (is_in_brackets && peek(parser, 1) != ']' && accept(parser, "-")) {
        TRY(parse_character(parser, &high));
        REQUIRE(low <= high, "a range runs backwards, from U+%04X to U+%04X", low, high);
    }
    if (low == high && (parser->modes & IGNORE_CASE)) {
        low = (int32_t)unicode_lower(unicode_upper((uint32_t)low));
        high = low;
    }
    return append(parser, STEP_RANGE, low, high);
}

static Status parse_set(Parser *parser) {
    size_t start = parser->count;
    int32_t flags = parser->modes & IGNORE_CASE ? SET_IGNORES_CASE : 0;
    if (!parser->is_quoting && accept(parser, ".")) {
        flags = SET_NEGATED;
        if (!(parser->modes & DOT_TAKES_NEWLINE)) {
            TRY(append(parser, STEP_RANGE, '\n', '\n'));
        }
    } else if (!parser->is_quoting && accept(parser, "[")) {
        flags |= accept(parser, "^") ? SET_NEGATED : 0;
        do {
            TRY(parse_member(parser, true));
        } while (!accept(parser, "]"));
    } else {
        TRY(parse_member(parser, false));
    }
    return insert(parser, start, STEP_SET, steps_since(parser, start), flags);
}

// ---- Groups and repetition ----

// Parses what follows "(?". `*has_body` is false for a bare change of modes.
static Status parse_group_header(Parser *parser, bool *has_body) {
    REQUIRE(peek_among(parser, peek(parser, 0) == '<', "=!") < 0, "RE2 has no lookaround");
    if (accept(parser, "P<") || accept(parser, "<")) {
        for (; !accept(parser, ">"); parser->position++) {
            REQUIRE(!is_done(parser), "a '>' is missing");
        }
        return OK;
    }
    for (bool is_clearing = false; !accept(parser, ":"); parser->position++) {
        int mode = peek_among(parser, 0, mode_letters);
        if (mode >= 0) {
            parser->modes = (parser->modes & ~(1 << mode)) | (is_clearing ? 0 : 1 << mode);
        } else if (accept(parser, ")")) {
            *has_body = false;
            break;
        } else {
            REQUIRE(!is_clearing && peek(parser, 0) == '-', "a group has an unknown flag");
            is_clearing = true;
        }
    }
    return OK;
}

static Status parse_group(Parser *parser) {
    int outer_modes = parser->modes;
    bool has_body = true;
    if (accept(parser, "?")) {
        TRY(parse_group_header(parser, &has_body));
    }
    if (!has_body) {
        return OK;
    }
    if (++parser->depth > DEEPEST_GROUP) {
        return unsupported("groups nest more than %d deep", DEEPEST_GROUP);
    }
    TRY(parse_alternatives(parser));
    REQUIRE(accept(parser, ")"), "a ')' is missing");
    parser->depth--;
    parser->modes = outer_modes;
    return OK;
}

// Takes a repetition if one comes next. A brace that starts none is an ordinary character.
static bool accept_repetition(Parser *parser, int32_t *least, int32_t *most) {
    size_t start = parser->position;
    int sign = peek_among(parser, 0, "*+?");
    if (sign >= 0) {
        parser->position++;
        *least = sign == 1;
        *most = sign == 2 ? 1 : UNBOUNDED;
        return true;
    }
    if (accept(parser, "{")) {
        *least = parse_digits(parser, 10, 1, SIZE_MAX);
        *most = accept(parser, ",") ? parse_digits(parser, 10, 1, SIZE_MAX) : *least;
        if (*least >= 0 && accept(parser, "}")) {
            return true;
        }
    }
    parser->position = start;
    return false;
}

// Repeats the steps from `start` on.
static Status repeat(Parser *parser, size_t start, int32_t least, int32_t most) {
    int32_t size = steps_since(parser, start);
    int32_t copies = most == UNBOUNDED ? MAX(least, 1) : most;
    REQUIRE(least <= copies && copies <= MOST_REPEATS, "the repetition {%d,%d} is invalid", least,
            copies);
    if (copies == 0) {
        parser->count = start;
        return OK;
    }
    for (int32_t copy = 1; copy < copies; copy++) {
        if (copy >= least) {
            TRY(append(parser, STEP_FORK, 1, size + 1));
        }
        for (size_t i = start; i < start + (size_t)size; i++) {
            TRY(append(parser, parser->steps[i].kind, parser->steps[i].a, parser->steps[i].b));
        }
    }
    if (most == UNBOUNDED) {
        TRY(append(parser, STEP_FORK, -size, 1));
    }
    return least ? OK : insert(parser, start, STEP_FORK, 1, steps_since(parser, start) + 1);
}

static Status parse_atom(Parser *parser) {
    static const int32_t escaped[] = {AT_TEXT_START, AT_TEXT_END, AT_WORD_EDGE, AT_NO_WORD_EDGE};
    bool is_multiline = parser->modes & MULTILINE;
    int assertion = peek(parser, 0) == '\\' ? peek_among(parser, 1, "AzbB") : -1;
    int32_t unused = 0;
    if (parser->is_quoting) {
        return parse_set(parser);
    }
    REQUIRE(!accept_repetition(parser, &unused, &unused), "a repetition has nothing to repeat");
    if (assertion >= 0) {
        parser->position += 2;
        return append(parser, STEP_ASSERT, escaped[assertion], 0);
    }
    if (accept(parser, "^")) {
        return append(parser, STEP_ASSERT, is_multiline ? AT_LINE_START : AT_TEXT_START, 0);
    }
    if (accept(parser, "$")) {
        return append(parser, STEP_ASSERT, is_multiline ? AT_LINE_END : AT_TEXT_END, 0);
    }
    return accept(parser, "(") ? parse_group(parser) : parse_set(parser);
}

static void skip_quote_marks(Parser *parser) {
    while (accept(parser, parser->is_quoting ? "\\E" : "\\Q")) {
        parser->is_quoting = !parser->is_quoting;
    }
}

static Status parse_sequence(Parser *parser) {
    skip_quote_marks(parser);
    while (!is_done(parser) && (parser->is_quoting || peek_among(parser, 0, "|)") < 0)) {
        size_t start = parser->count;
        int32_t least = 0;
        int32_t most = 0;
        TRY(parse_atom(parser));
        skip_quote_marks(parser);
        if (!parser->is_quoting && accept_repetition(parser, &least, &most)) {
            accept(parser, "?");
            TRY(repeat(parser, start, least, most));
            skip_quote_marks(parser);
        }
    }
    return OK;
}

// Each alternative but the last ends with a jump to the end of the next.
static Status parse_alternatives(Parser *parser) {
    size_t jump = 0;
    for (bool has_more = true; has_more;) {
        size_t start = parser->count;
        TRY(parse_sequence(parser));
        has_more = accept(parser, "|");
        if (has_more) {
            TRY(insert(parser, start, STEP_FORK, 1, steps_since(parser, start) + 2));
        }
        if (jump) {
            parser->steps[jump].a = steps_since(parser, jump);
            parser->steps[jump].b = steps_since(parser, jump);
        }
        jump = parser->count;
        if (has_more) {
            TRY(append(parser, STEP_FORK, 0, 0));
        }
    }
    return OK;
}

static Status parse_pattern(Parser *parser, Arena *arena, Regex *regex) {
    TRY(utf8_check(parser->pattern));
    TRY(parse_alternatives(parser));
    REQUIRE(is_done(parser), "a ')' closes no group");
    regex->count = parser->count;
    TRY_ALLOC(regex->steps = arena_copy(arena, parser->steps, parser->count * sizeof(RegexStep)));
    return automaton_build(arena, regex);
}

Status regex_compile(Arena *arena, String pattern, Regex *regex) {
    enum { MOST_SHOWN = 80 };
    Parser parser = {.pattern = pattern};
    Status status = parse_pattern(&parser, arena, regex);
    mem_free(parser.steps);
    if (status != OK) {
        prefix_error("pattern '%.*s': ", (int)MIN(pattern.size, MOST_SHOWN), pattern.data);
    }
    return status;
}

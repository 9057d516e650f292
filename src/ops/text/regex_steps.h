// The compiled form of a regular expression, which only the regex_ files see.
#pragma once

#include "ops/text/regex.h"

// A program is a list of steps, which matches when it runs off its end.
typedef enum {
    STEP_SET,      // Takes a character. `a` steps of the next two kinds follow; `b` has SET_ flags.
    STEP_RANGE,    // The characters from `a` to `b`.
    STEP_CATEGORY, // Those of unicode_category `a` or, if `b` is 1, those of any other.
    STEP_FORK,     // Goes on both `a` and `b` steps from here.
    STEP_ASSERT,   // Goes on if the place in the text has any of the AT_ flags in `a`.
} RegexStepKind;

enum { SET_NEGATED = 1, SET_IGNORES_CASE = 2 };

enum {
    AT_TEXT_START = 1,
    AT_TEXT_END = 2,
    AT_LINE_START = 4,
    AT_LINE_END = 8,
    AT_WORD_EDGE = 16,
    AT_NO_WORD_EDGE = 32,
};

typedef struct RegexStep {
    RegexStepKind kind;
    int32_t a;
    int32_t b;
} RegexStep;

bool set_holds(const RegexStep *set, uint32_t code);

// What assertions can tell about the byte on one side of a place in the text.
typedef enum { BYTE_NONE, BYTE_NEWLINE, BYTE_WORD, BYTE_OTHER, BYTE_KINDS } ByteKind;

ByteKind byte_kind(char byte);
// BYTE_NONE for a position outside the text, such as one less than 0.
ByteKind kind_at(String text, size_t position);
// The AT_ flags of the place between two bytes.
int place_flags(ByteKind before, ByteKind after);

// Gives a regex whose steps are complete its automaton, if that is small.
Status automaton_build(Arena *arena, Regex *regex);
// As regex_search, but it may give up. It then moves `*from` past the bytes that begin no match.
bool automaton_search(const Regex *regex, String text, size_t *from, Match *match);

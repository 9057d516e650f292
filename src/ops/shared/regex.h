// Regular expressions in RE2's syntax, over UTF-8, without Unicode classes (\p) or \C.
//
// A search follows every alternative at once, so its time is at most the text's length times the
// pattern's. A compiled Regex lives in an arena and is read-only, so threads may share it.
#pragma once

#include "base/dtype.h"
#include "base/memory.h"

// A program is a list of steps, which matches when it runs off its end.
typedef enum {
    STEP_SET,    // Takes a character. `a` steps of kind STEP_RANGE follow; `b` has SET_ flags.
    STEP_RANGE,  // The characters from `a` to `b`.
    STEP_FORK,   // Goes on both `a` and `b` steps from here.
    STEP_ASSERT, // Goes on if the place in the text has any of the AT_ flags in `a`.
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

typedef struct {
    RegexStepKind kind;
    int32_t a;
    int32_t b;
} RegexStep;

typedef struct {
    const RegexStep *steps;
    size_t count;
} Regex;

// Bytes `begin` up to but excluding `end` of a text.
typedef struct {
    size_t begin;
    size_t end;
} Match;

Status regex_compile(Arena *arena, String pattern, Regex *regex);

// The bytes of memory that a search needs, aligned as for a size_t.
size_t regex_work_size(const Regex *regex);

// Finds the longest of the matches that begin first, at or after byte `from`.
bool regex_search(const Regex *regex, String text, size_t from, void *work, Match *match);

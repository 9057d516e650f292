// UTF-8, letter case and categories, the same on every host and in every locale. Safe on any
// thread.
#pragma once

#include "base/dtype.h"
#include "base/memory.h"

enum { LAST_UNICODE = 0x10FFFF, NOT_UNICODE };

// Reads the character at `*position`, which must be inside the text, and moves past it. A byte
// that starts no character gives NOT_UNICODE.
uint32_t utf8_next(String text, size_t *position);
Status utf8_check(String text);

// These map one character to one, so the sharp s has no capital.
uint32_t unicode_lower(uint32_t code);
uint32_t unicode_upper(uint32_t code);
// A copy of the text with every character so mapped. It refuses what utf8_check does.
Status utf8_change_case(Arena *arena, String text, bool to_upper, String *changed);

// Letters, marks, numbers, punctuation, symbols and separators.
#define UNICODE_CATEGORIES "LMNPSZ"

// The position of a character's general category in that string, or the string's length if absent.
int unicode_category(uint32_t code);

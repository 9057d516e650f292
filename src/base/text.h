// A growing string. It remembers a failed allocation, so a writer checks once, at the end.
#pragma once

#include "base/status.h"

// Zero-initialized is empty.
typedef struct {
    char *chars;
    size_t size;
    size_t capacity;
    Status status;
} Text;

void text_add(Text *text, const char *format, ...) PRINTF_LIKE(2);
// Adds `string` as a JSON string, quotes included.
void text_add_json(Text *text, const char *string);
const char *text_chars(const Text *text);
void text_free(Text *text);

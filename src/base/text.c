#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"

void text_add(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (text->status == OK) {
        uint64_t needed = (uint64_t)text->size + length + 1;
        text->status = mem_reserve((void *)&text->chars, &text->capacity, needed, 1);
    }
    if (text->status == OK) {
        va_start(arguments, format);
        text->size += (size_t)vsnprintf(text->chars + text->size, length + 1, format, arguments);
        va_end(arguments);
    }
}

static bool needs_escape(char c) {
    return (unsigned char)c < ' ' || c == '"' || c == '\\';
}

void text_add_json(Text *text, const char *string) {
    text_add(text, "\"");
    while (*string) {
        int plain = 0;
        while (!needs_escape(string[plain])) {
            plain++;
        }
        text_add(text, "%.*s", plain, string);
        string += plain;
        if (*string) {
            text_add(text, "\\u%04x", (unsigned char)*string++);
        }
    }
    text_add(text, "\"");
}

const char *text_chars(const Text *text) {
    return text->chars ? text->chars : "";
}

void text_free(Text *text) {
    mem_free(text->chars);
    *text = (Text){0};
}

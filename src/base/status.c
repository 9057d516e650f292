#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// Room for a list of unsupported operators. A longer message is cut.
enum { MESSAGE_SIZE = 8192, PREFIX_SIZE = 512 };

static _Thread_local char message[MESSAGE_SIZE];

void set_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
}

void prefix_error(const char *format, ...) {
    char prefix[PREFIX_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);

    size_t shift = strlen(prefix);
    size_t kept = MIN(strlen(message), sizeof message - 1 - shift);
    memmove(message + shift, message, kept);
    memcpy(message, prefix, shift);
    message[shift + kept] = '\0';
}

void append_error(const char *format, ...) {
    size_t used = strlen(message);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message + used, sizeof message - used, format, arguments);
    va_end(arguments);
}

const char *weft_error(void) {
    return message;
}

weft_status weft_fail(weft_status status, const char *text) {
    if (text != message) {
        set_error("%s", text);
    }
    return status;
}

// A failure is a status and one message. The message belongs to the thread that failed, and each
// layer on the way out may put its context in front. Pool tasks must not fail or call these.
#pragma once

#include "weft.h"

// Dropping a status could hide a failure, or run on past a pause.
#ifdef __clang__
typedef weft_status Status __attribute__((warn_unused_result));
#else
typedef weft_status Status;
#endif
#define OK WEFT_OK

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

// Returns from the enclosing function if `expression` fails.
#define TRY(expression)                    \
    do {                                   \
        Status try_status_ = (expression); \
        if (try_status_ != OK) {           \
            return try_status_;            \
        }                                  \
    } while (0)

// Returns from the enclosing function if an allocation, which has set the message, gave NULL.
#define TRY_ALLOC(pointer) TRY((pointer) ? OK : WEFT_OUT_OF_MEMORY)

void set_error(const char *format, ...) PRINTF_LIKE(1);
void prefix_error(const char *format, ...) PRINTF_LIKE(1);
void append_error(const char *format, ...) PRINTF_LIKE(1);

// These are macros so that the compiler and the analyzer see that a failure is never OK.
#define fail(status, ...) (set_error(__VA_ARGS__), (status))
#define invalid(...) fail(WEFT_INVALID, __VA_ARGS__)
#define unsupported(...) fail(WEFT_UNSUPPORTED, __VA_ARGS__)

// Returns WEFT_INVALID from the enclosing function, with this message, unless `condition` holds.
#define REQUIRE(condition, ...)          \
    do {                                 \
        if (!(condition)) {              \
            return invalid(__VA_ARGS__); \
        }                                \
    } while (0)

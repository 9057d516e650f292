#include "file_names.h"

#include "files.h"

#include <ctype.h>
#include <string.h>

// Leaves room for the endings under the 255 bytes that file systems allow.
enum { MAX_STEM = 200 };

static char *lowercase(const char *text, Arena *arena) {
    char *copy = arena_string(arena, text, strlen(text));
    for (char *at = copy; at && *at; at++) {
        *at = (char)tolower((unsigned char)*at);
    }
    return copy;
}

// Windows takes these for devices, whatever follows the first dot.
static bool is_device(const char *lowercase_stem) {
    static const char *const devices[] = {"aux", "con", "nul", "prn", "com", "lpt"};
    size_t length = strcspn(lowercase_stem, ".");
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        if (strncmp(lowercase_stem, devices[i], 3) == 0) {
            bool is_numbered = i >= 4;
            return is_numbered ? length == 4 && isdigit(lowercase_stem[3]) : length == 3;
        }
    }
    return false;
}

static char *safe_stem(const char *name, Arena *arena) {
    char *stem = arena_format(arena, "%.*s", MAX_STEM, *name ? name : "_");
    for (char *at = stem; at && *at; at++) {
        // A leading dot would hide the file, and a leading dash would make it an option.
        if (!isalnum((unsigned char)*at) && (at == stem || !strchr(".-", *at))) {
            *at = '_';
        }
    }
    const char *lowered = stem ? lowercase(stem, arena) : NULL;
    if (!lowered) {
        return NULL;
    }
    return is_device(lowered) ? arena_format(arena, "_%s", stem) : stem;
}

Status claim_file_name(const char *name, Table *taken, Arena *arena, const char **file_name) {
    const char *stem = safe_stem(name, arena);
    TRY_ALLOC(stem);
    for (size_t number = 1;; number++) {
        *file_name = number == 1 ? arena_format(arena, "%s.npy", stem)
                                 : arena_format(arena, "%s-%zu.npy", stem, number);
        TRY_ALLOC(*file_name);
        char *key = lowercase(*file_name, arena);
        TRY_ALLOC(key);
        if (!table_get(taken, key, strlen(key))) {
            return table_put(taken, key, strlen(key), key);
        }
    }
}

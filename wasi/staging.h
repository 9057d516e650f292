// Files that appear together, and only when whole. Each is written under a temporary name, and all
// are renamed at the end, so a failure leaves nothing half-written.
#pragma once

#include "base/memory.h"

#include <stdio.h>

// Zero-initialized is empty.
typedef struct {
    struct StagedFile *files;
    Arena arena;
} Staging;

typedef Status WriteContents(FILE *file, const void *contents);

// `path` must last until staging_finish. `write` need not check `file` for errors.
Status stage_file(Staging *staging, const char *path, WriteContents *write, const void *contents);

// Ends the context's profile and stages it as Chrome trace JSON.
Status stage_profile(Staging *staging, const char *path, weft_context *context);

// Puts the files in place if `status` is OK, and otherwise removes them. Returns the outcome.
Status staging_finish(Staging *staging, Status status);

// Replaces the C library's realpath, which knows neither drive letters nor backslashes.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for realpath.

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "imports.h"

// The command always passes a buffer.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
char *realpath(const char *path, char *resolved) {
    errno = host_real_path(path, resolved, PATH_MAX);
    return errno ? NULL : resolved;
}

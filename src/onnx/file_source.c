#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for pread and realpath.
#include "onnx/file_source.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// A source's `user` is its file descriptor.
static int descriptor_of(void *user) {
    return (int)(intptr_t)user;
}

static Status read_file(void *user, uint64_t offset, size_t length, void *destination) {
    for (size_t done = 0; done < length;) {
        ssize_t count = pread(descriptor_of(user), (char *)destination + done, length - done,
                              (off_t)(offset + done));
        if (count <= 0) {
            return fail(WEFT_IO_ERROR, "cannot read the file: %s",
                        count ? strerror(errno) : "it shrank while it was being read");
        }
        done += (size_t)count;
    }
    return OK;
}

static void close_file(void *user) {
    close(descriptor_of(user));
}

static Status cannot_open(const char *path, const char *reason) {
    return fail(WEFT_IO_ERROR, "cannot open '%s': %s", path, reason);
}

Status file_source_open(const char *path, weft_source *source) {
    // Looking first keeps a named pipe from blocking the open.
    struct stat facts;
    if (stat(path, &facts) != 0) {
        return cannot_open(path, strerror(errno));
    }
    if (!S_ISREG(facts.st_mode)) {
        return cannot_open(path, S_ISDIR(facts.st_mode) ? "it is a folder" : "it is not a file");
    }
    int descriptor = open(path, O_RDONLY);
    if (descriptor < 0) {
        return cannot_open(path, strerror(errno));
    }
    *source = (weft_source){
        .size = (uint64_t)facts.st_size,
        .read = read_file,
        .close = close_file,
        .user = (void *)(intptr_t)descriptor, // NOLINT(performance-no-int-to-ptr)
    };
    return OK;
}

// The length of a path's folder, with its last slash.
static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

static bool is_absolute(const char *location) {
    const char *after_drive = location[0] && location[1] == ':' ? location + 2 : location;
    return strspn(after_drive, "/\\") > 0;
}

static bool climbs(const char *location) {
    while (*location) {
        size_t length = strcspn(location, "/\\");
        if (length == 2 && memcmp(location, "..", 2) == 0) {
            return true;
        }
        location += length + (location[length] != '\0');
    }
    return false;
}

// Whether the resolved path `real` lies under `anchor`: a folder, or the folder of a file.
static bool is_under(const char *real, const char *anchor, bool is_file) {
    char root[PATH_MAX];
    if (!realpath(anchor, root)) {
        return false;
    }
    size_t length =
        is_file || strcmp(root, "/") == 0 ? (size_t)folder_length(root) - 1 : strlen(root);
    return strncmp(real, root, length) == 0 && real[length] == '/';
}

Status file_source_open_beside(void *model_path, const char *location, weft_source *source) {
    const char *model = model_path;
    char folder[PATH_MAX];
    char path[PATH_MAX];
    char real[PATH_MAX];
    REQUIRE(!is_absolute(location) && !climbs(location),
            "external data '%s' is outside the model's folder", location);
    (void)snprintf(folder, sizeof folder, "%.*s.", folder_length(model), model);
    int length = snprintf(path, sizeof path, "%.*s%s", folder_length(model), model, location);
    REQUIRE(length < PATH_MAX, "the path of its external data is too long");
    // A model that was saved on Windows may have backslashes in its paths.
    for (char *at = path + folder_length(model); *at; at++) {
        *at = *at == '\\' ? '/' : *at;
    }
    if (!realpath(path, real)) {
        return fail(WEFT_IO_ERROR,
                    "cannot open its external data '%s': %s. Keep that file beside "
                    "the model",
                    path, strerror(errno));
    }
    // In a Hugging Face cache, the model and its data are both links into one folder of blobs.
    REQUIRE(is_under(real, folder, false) || is_under(real, model, true),
            "external data '%s' is a link that leads out of the model's folder", location);
    return file_source_open(path, source);
}

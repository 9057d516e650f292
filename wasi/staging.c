#include "staging.h"

#include "files.h"

typedef struct StagedFile {
    const char *path;
    const char *temporary_path;
    struct StagedFile *next;
} StagedFile;

Status stage_file(Staging *staging, const char *path, WriteContents *write, const void *contents) {
    if (is_folder(path)) {
        return fail(WEFT_IO_ERROR, "cannot write '%s': it is a folder", path);
    }
    StagedFile *staged = arena_alloc(&staging->arena, 1, sizeof *staged);
    const char *temporary_path = arena_format(&staging->arena, "%s.partial", path);
    TRY_ALLOC(staged && temporary_path);
    FILE *file = fopen(temporary_path, "wb");
    if (!file) {
        return fail_on_path("write", path);
    }
    *staged = (StagedFile){path, temporary_path, staging->files};
    staging->files = staged;

    Status status = write(file, contents);
    bool has_error = ferror(file);
    if (fclose(file) != 0 || has_error) {
        return fail_on_path("write", path);
    }
    if (status != OK) {
        prefix_error("cannot write '%s': ", path);
    }
    return status;
}

static Status write_text(FILE *file, const void *text) {
    fputs(text, file);
    return OK;
}

Status stage_profile(Staging *staging, const char *path, weft_context *context) {
    const char *json = NULL;
    TRY(weft_profile_end(context, &json));
    return stage_file(staging, path, write_text, json);
}

Status staging_finish(Staging *staging, Status status) {
    for (const StagedFile *file = staging->files; file; file = file->next) {
        if (status == OK && rename(file->temporary_path, file->path) != 0) {
            status = fail_on_path("write", file->path);
        }
        if (status != OK) {
            remove(file->temporary_path);
        }
    }
    arena_free(&staging->arena);
    staging->files = NULL;
    return status;
}

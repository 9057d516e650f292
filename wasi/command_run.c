// Runs a model once, and writes or summarizes its outputs.
#include "commands.h"
#include "file_names.h"
#include "files.h"
#include "npy.h"
#include "pending_files.h"
#include "session.h"
#include "terminal.h"
#include "value.h"

#include <math.h>
#include <string.h>

enum { SHOWN_ELEMENTS = 10, SHOWN_DIGITS = 6 };

// A tensor among the outputs. Those inside sequences and maps have names such as "boxes.0".
typedef struct {
    const char *name;
    weft_value value;
    const char *path; // Where it is written, if anywhere.
} Result;

typedef struct {
    Session session;
    PendingFiles pending;
    Result *results;
    size_t result_count;
    size_t result_capacity;
    Table file_names;
    Arena arena;
} Run;

static Status add_results(Run *run, const char *name, const weft_value *value) {
    TRY_ALLOC(name);
    const weft_value *items = value->data;
    if (value->kind == WEFT_MAP) {
        TRY(add_results(run, arena_format(&run->arena, "%s.keys", name), &items[0]));
        return add_results(run, arena_format(&run->arena, "%s.values", name), &items[1]);
    }
    if (value->kind == WEFT_SEQUENCE && value_count(value) > 0) {
        for (size_t i = 0; i < value_count(value); i++) {
            TRY(add_results(run, arena_format(&run->arena, "%s.%zu", name, i), &items[i]));
        }
        return OK;
    }
    TRY(mem_reserve(&run->results, &run->result_capacity, run->result_count + 1, sizeof(Result)));
    run->results[run->result_count++] = (Result){.name = name, .value = *value};
    return OK;
}

static Status write_tensor(FILE *file, const void *tensor) {
    return npy_write(file, tensor);
}

static Status write_results(Run *run, const char *folder) {
    TRY(make_folders(folder, &run->arena));
    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (size_t i = 0; i < run->result_count; i++) {
        Result *result = &run->results[i];
        if (result->value.kind == WEFT_TENSOR) {
            const char *file_name = NULL;
            TRY(claim_file_name(result->name, &run->file_names, &run->arena, &file_name));
            result->path = arena_format(&run->arena, "%s%s%s", folder, separator, file_name);
            TRY_ALLOC(result->path);
            TRY(pending_write(&run->pending, result->path, write_tensor, &result->value));
        }
    }
    return OK;
}

static void describe_range(Text *text, const weft_value *tensor) {
    size_t count = value_count(tensor);
    size_t numbers = 0;
    size_t lowest = 0;
    size_t highest = 0;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        double number = value_number(tensor, i);
        if (!isnan(number)) {
            lowest = numbers == 0 || number < value_number(tensor, lowest) ? i : lowest;
            highest = numbers == 0 || number > value_number(tensor, highest) ? i : highest;
            sum += number;
            numbers++;
        }
    }
    if (numbers > 0) {
        text_add(text, ", min ");
        describe_element(text, tensor, lowest, SHOWN_DIGITS);
        text_add(text, ", max ");
        describe_element(text, tensor, highest, SHOWN_DIGITS);
        text_add(text, " at %zu, mean %g", highest, sum / (double)numbers);
    }
    if (numbers < count) {
        text_add(text, ", %zu NaN", count - numbers);
    }
}

static Status print_result(const Result *result) {
    const weft_value *value = &result->value;
    size_t count = value->kind == WEFT_TENSOR && !result->path ? value_count(value) : 0;
    Text title = {0};
    describe_value(&title, value);
    if (result->path) {
        text_add(&title, " -> %s", result->path);
    } else if (count > 1 && !dtype_in(value->type, T_STRING | T_BOOL)) {
        describe_range(&title, value);
    }
    print_line(stdout, "%s: %s", result->name, text_chars(&title));

    Text elements = {0};
    for (size_t i = 0; i < MIN(count, SHOWN_ELEMENTS); i++) {
        text_add(&elements, " ");
        describe_element(&elements, value, i, SHOWN_DIGITS);
    }
    if (count > 0) {
        print_line(stdout, " %s%s", text_chars(&elements), count > SHOWN_ELEMENTS ? " ..." : "");
    }
    Status status = title.status != OK ? title.status : elements.status;
    text_free(&title);
    text_free(&elements);
    return status;
}

static Status run_and_write(Run *run, const Arguments *arguments) {
    Session *session = &run->session;
    TRY(session_open(session, arguments->paths[0], arguments));
    TRY(session_read_inputs(session, arguments));
    if (arguments->profile_path) {
        weft_profile_start(session->context);
    }
    TRY(session_run(session));
    for (size_t i = 0; i < weft_output_count(session->model); i++) {
        weft_value value;
        TRY(weft_output(session->context, i, &value));
        TRY(add_results(run, weft_output_port(session->model, i)->name, &value));
    }
    if (arguments->output_folder) {
        TRY(write_results(run, arguments->output_folder));
    }
    if (arguments->profile_path) {
        TRY(pending_write_profile(&run->pending, arguments->profile_path, session->context));
    }
    return OK;
}

Status command_run(const Arguments *arguments) {
    Run run = {0};
    Status status = pending_finish(&run.pending, run_and_write(&run, arguments));
    for (size_t i = 0; i < run.result_count && status == OK; i++) {
        status = print_result(&run.results[i]);
    }
    mem_free(run.results);
    table_free(&run.file_names);
    arena_free(&run.arena);
    session_close(&run.session);
    return status;
}

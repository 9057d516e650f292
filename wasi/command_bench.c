// Times a model: its load, its first run, and then warm runs.
#include "commands.h"
#include "generate.h"
#include "pending_files.h"
#include "terminal.h"
#include "value.h"

#include <inttypes.h>
#include <stdlib.h>

// Without --runs, timing goes on until it has both the time and the runs, or the most runs.
enum { ENOUGH_MS = 2000, FEWEST_RUNS = 5, MOST_RUNS = 100000 };

typedef struct {
    Session session;
    double load_ms;
    double first_run_ms;
    double *times; // Sorted, once all are taken.
    size_t count;
} Bench;

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static Status time_warm_runs(Bench *bench, int wanted) {
    size_t limit = wanted ? (size_t)wanted : MOST_RUNS;
    bench->times = mem_alloc(limit, sizeof *bench->times);
    TRY_ALLOC(bench->times);
    double total = 0;
    Status status = OK;
    while (status == OK && bench->count < limit &&
           (wanted || total < ENOUGH_MS || bench->count < FEWEST_RUNS)) {
        show_progress("Timing: run %zu", bench->count + 1);
        double start = now_in_milliseconds();
        status = weft_run(bench->session.context, bench->session.inputs);
        bench->times[bench->count] = now_in_milliseconds() - start;
        total += bench->times[bench->count++];
    }
    end_progress();
    qsort(bench->times, bench->count, sizeof *bench->times, compare_times);
    return status;
}

// Profiling costs time, so it gets a run of its own.
static Status write_profile(Session *session, const char *path) {
    weft_profile_start(session->context);
    TRY(session_run(session));
    PendingFiles pending = {0};
    return pending_finish(&pending, pending_write_profile(&pending, path, session->context));
}

static double median(const Bench *bench) {
    return (bench->times[(bench->count - 1) / 2] + bench->times[bench->count / 2]) / 2;
}

static void report_as_text(const Bench *bench, Text *scratch) {
    const weft_model *model = bench->session.model;
    for (size_t i = 0; i < weft_input_count(model); i++) {
        size_t start = scratch->size;
        describe_value(scratch, &bench->session.inputs[i]);
        print_line(stdout, "input %s: %s", weft_input_port(model, i)->name,
                   text_chars(scratch) + start);
    }
    weft_stats stats = weft_get_stats();
    printf("threads %d%s\n", stats.workers, stats.pinned ? ", pinned" : "");
    printf("kernels %s\n", stats.kernels);
    printf("load %.3f ms, first run %.3f ms\n", bench->load_ms, bench->first_run_ms);
    printf("median %.4f ms, min %.4f ms, max %.4f ms, over %zu runs\n", median(bench),
           bench->times[0], bench->times[bench->count - 1], bench->count);
}

static void report_as_json(const Bench *bench, Text *json) {
    const weft_model *model = bench->session.model;
    text_add(json, "{\"inputs\":[");
    for (size_t i = 0, shown = 0; i < weft_input_count(model); i++) {
        const weft_value *value = &bench->session.inputs[i];
        if (value->kind != WEFT_TENSOR) {
            continue;
        }
        text_add(json, "%s{\"name\":", shown++ ? "," : "");
        text_add_json(json, weft_input_port(model, i)->name);
        text_add(json, ",\"type\":\"%s\",\"shape\":[", dtype_name(value->type));
        for (int axis = 0; axis < value->rank; axis++) {
            text_add(json, "%s%" PRId64, axis ? "," : "", value->dims[axis]);
        }
        text_add(json, "]}");
    }
    weft_stats stats = weft_get_stats();
    text_add(json, "],\"threads\":%d,\"pinned\":%s,\"runs\":%zu", stats.workers,
             stats.pinned ? "true" : "false", bench->count);
    text_add(json, ",\"kernels\":\"%s\"", stats.kernels);
    text_add(json, ",\"loadMs\":%.6g,\"firstRunMs\":%.6g", bench->load_ms, bench->first_run_ms);
    text_add(json, ",\"medianMs\":%.6g,\"minMs\":%.6g,\"maxMs\":%.6g", median(bench),
             bench->times[0], bench->times[bench->count - 1]);
    text_add(json, ",\"cache\":{\"size\":%zu,\"capacity\":%zu", stats.cache_size,
             stats.cache_capacity);
    text_add(json, ",\"hits\":%" PRIu64 ",\"misses\":%" PRIu64 "}}", stats.cache_hits,
             stats.cache_misses);
    if (json->status == OK) {
        puts(text_chars(json));
    }
}

static Status measure(Bench *bench, const Arguments *arguments) {
    double start = now_in_milliseconds();
    TRY(session_open(&bench->session, arguments->paths[0], arguments));
    bench->load_ms = now_in_milliseconds() - start;
    TRY(run_on_generated_inputs(&bench->session, arguments));
    bench->first_run_ms = bench->session.run_ms;
    TRY(time_warm_runs(bench, arguments->runs));
    return arguments->profile_path ? write_profile(&bench->session, arguments->profile_path) : OK;
}

Status command_bench(const Arguments *arguments) {
    Bench bench = {0};
    Text text = {0};
    Status status = measure(&bench, arguments);
    if (status == OK) {
        (arguments->wants_json ? report_as_json : report_as_text)(&bench, &text);
        status = text.status;
    }
    text_free(&text);
    mem_free(bench.times);
    session_close(&bench.session);
    return status;
}

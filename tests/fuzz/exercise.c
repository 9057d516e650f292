#include "exercise.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/convert.h"
#include "base/memory.h"
#include "base/shape.h"
#include "base/table.h"
#include "runtime/context.h"
#include "support/check.h"

// A model may ask for large tensors, endless loops and long operators in good faith, so all are
// cut short.
enum { LARGEST_BLOCK = 1 << 20, MOST_ELEMENTS = 1 << 14, MOST_STEPS = 2000, MOST_COST = 1 << 25 };
enum { RUNS = 3, MOST_FORCED_PAUSES = 40 };

static void fill(Random *random, DType type, void *elements, size_t count) {
    static const double odd[] = {0,    -0.0,  1,   -1,    2,        0.5,       255,
                                 -129, 1e-40, 3e9, -1e30, INFINITY, -INFINITY, NAN};
    static const char *const words[] = {"", "a", "1", "-2.5", "b a", "\xC3\xA9", "\xFF", "NaN"};
    bool is_odd = random_int(random, 0, 2) == 0;
    for (size_t i = 0; i < count; i++) {
        char *element = (char *)elements + i * dtype_size(type);
        if (type == WEFT_STRING) {
            const char *word = words[random_bits(random) % COUNT_OF(words)];
            *(String *)element = (String){word, strlen(word)};
        } else {
            double value =
                is_odd ? odd[random_bits(random) % COUNT_OF(odd)] : random_float(random, -0.9F, 3);
            convert(WEFT_FLOAT64, &value, type, element, 1);
        }
    }
}

static Status make_tensor(const weft_port *port, int64_t free_size, Random *random, Arena *arena,
                          weft_value *value) {
    DType type = port->type ? port->type : WEFT_FLOAT32;
    Shape *shape = arena_alloc(arena, 1, sizeof(Shape));
    TRY_ALLOC(shape);
    shape->rank = port->rank >= 0 ? port->rank : random_int(random, 0, 3);
    for (int axis = 0; axis < shape->rank; axis++) {
        shape->dims[axis] = port->rank >= 0 && port->dims[axis] >= 0 ? port->dims[axis] : free_size;
    }
    TRY(shape_check(shape, type));
    REQUIRE(shape_count(shape) <= MOST_ELEMENTS, "the input is too large to try");
    // A block of its own, so that the sanitizer sees a read past its end.
    void *elements = malloc(shape_count(shape) * dtype_size(type) + !shape_count(shape));
    fill(random, type, elements, shape_count(shape));
    *value = (weft_value){WEFT_TENSOR, type, shape->rank, shape->dims, elements};
    return OK;
}

// Each input takes two values: the one that is fed, and the tensor that it is or holds.
static Status run_once(const weft_model *model, weft_context *context, Random *random, Arena *arena,
                       weft_value *values) {
    static const int64_t one = 1;
    size_t count = weft_input_count(model);
    int64_t free_size = random_int(random, 0, 5);
    for (size_t i = 0; i < count; i++) {
        const weft_port *port = weft_input_port(model, i);
        weft_value *tensor = &values[count + i];
        TRY(make_tensor(port, free_size, random, arena, tensor));
        values[i] = port->kind == WEFT_SEQUENCE
                        ? (weft_value){WEFT_SEQUENCE, tensor->type, 1, &one, tensor}
                        : *tensor;
    }
    TRY(weft_start(context, values));
    Pace *pace = &context->workspace.pace;
    Status status = WEFT_PENDING;
    for (int step = 0; step < MOST_STEPS && status == WEFT_PENDING; step++) {
        status = weft_step(context, 0);
        if (step == MOST_FORCED_PAUSES) {
            pace_pause_always(false);
        }
        if (pace->spent >= MOST_COST) {
            break;
        }
    }
    weft_cancel(context);
    for (size_t i = 0; status == OK && i < weft_output_count(model); i++) {
        weft_value output;
        status = weft_output(context, i, &output);
    }
    return status == WEFT_PENDING ? OK : status;
}

static void run_model(const weft_model *model, weft_context *context, Random *random) {
    size_t count = weft_input_count(model);
    for (int run = 0; run < RUNS; run++) {
        Arena arena = {0};
        weft_value *values = calloc(2 * count + 1, sizeof(weft_value));
        weft_fail(OK, "");
        pace_pause_always(run == 1);
        CHECK(run_once(model, context, random, &arena, values) == OK || *weft_error());
        for (size_t i = 0; i < count; i++) {
            free((void *)values[count + i].data);
        }
        free(values);
        arena_free(&arena);
    }
}

// Only the start counts: further on, the fuzzer can put the same words in a name.
static bool blames_a_pass(const char *message) {
    static const char words[] = " left a broken graph";
    size_t name = strspn(message, "abcdefghijklmnopqrstuvwxyz0123456789-");
    return strncmp(message + name, words, sizeof words - 1) == 0;
}

void exercise_model(const uint8_t *bytes, size_t size, const char *disabled_passes) {
    mem_limit_blocks(LARGEST_BLOCK);
    weft_set_cache_capacity(0);
    weft_fail(OK, "");
    weft_model *model = NULL;
    weft_context *context = NULL;
    if (weft_load_bytes(bytes, size, &(weft_options){.disabled_passes = disabled_passes}, &model) !=
        OK) {
        CHECK_THAT(*weft_error() && !blames_a_pass(weft_error()), "%s", weft_error());
    } else if (weft_context_create(model, &context) == OK) {
        run_model(model, context, &(Random){hash_bytes(bytes, size)});
    }
    weft_context_release(context);
    weft_model_release(model);
    CHECK_EQUAL(mem_use().live_bytes, 0);
    CHECK_EQUAL(weft_get_stats().live_graphs, 0);
}

#include "generate.h"

#include "base/convert.h"
#include "base/shape.h"

#include <string.h>

static int64_t size_of_dimension(const Session *session, const char *name) {
    for (size_t i = 0; *name && i < weft_input_count(session->model); i++) {
        const weft_port *port = weft_input_port(session->model, i);
        const weft_value *value = &session->inputs[i];
        for (int axis = 0; value->kind == WEFT_TENSOR && axis < MIN(port->rank, value->rank);
             axis++) {
            if (strcmp(port->dim_names[axis], name) == 0) {
                return value->dims[axis];
            }
        }
    }
    return 1;
}

static void fill(DType type, void *elements, size_t count) {
    static const String word = {"weft", 4};
    uint32_t state = 1;
    for (size_t i = 0; i < count; i++) {
        void *element = (char *)elements + i * dtype_size(type);
        state = state * 1664525u + 1013904223u;
        float number = dtype_in(type, T_FLOAT | T_SMALL_FLOAT) ? (float)(state >> 8) * 0x1p-24f : 1;
        if (type == WEFT_STRING) {
            *(String *)element = word;
        } else {
            convert(WEFT_FLOAT32, &number, type, element, 1);
        }
    }
}

static Status generate(Session *session, const weft_port *port, weft_value *value) {
    REQUIRE(port->kind == WEFT_TENSOR && port->type != WEFT_UNDEFINED && port->rank >= 0,
            "it is not declared as a tensor of known type and rank; give it with --input");
    Shape shape = {.rank = port->rank};
    for (int axis = 0; axis < port->rank; axis++) {
        int64_t size = port->dims[axis];
        shape.dims[axis] = size >= 0 ? size : size_of_dimension(session, port->dim_names[axis]);
    }
    TRY(shape_check(&shape, port->type));
    Arena *arena = &session->values->arena;
    int64_t *dims = arena_copy(arena, shape.dims, sizeof shape.dims);
    void *elements = arena_alloc(arena, shape_count(&shape), dtype_size(port->type));
    TRY_ALLOC(dims && elements);
    fill(port->type, elements, shape_count(&shape));
    *value = (weft_value){WEFT_TENSOR, port->type, shape.rank, dims, elements};
    return OK;
}

static Status generate_missing_inputs(Session *session) {
    for (size_t i = 0; i < weft_input_count(session->model); i++) {
        const weft_port *port = weft_input_port(session->model, i);
        if (session->inputs[i].kind != WEFT_NONE || port->is_optional) {
            continue;
        }
        Status status = generate(session, port, &session->inputs[i]);
        if (status != OK) {
            prefix_error("cannot make up the input '%s': ", port->name);
            return status;
        }
    }
    return OK;
}

Status run_on_generated_inputs(Session *session, const Arguments *arguments) {
    TRY(session_read_inputs(session, arguments));
    TRY(generate_missing_inputs(session));
    Status status = session_run(session);
    if (status == WEFT_INVALID && arguments->input_count < weft_input_count(session->model)) {
        append_error(". The inputs were made up: choose their sizes with --dim, or give real ones "
                     "with --input");
    }
    return status;
}

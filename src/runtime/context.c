#include "runtime/context.h"

#include <math.h>

#include "runtime/boundary.h"
#include "runtime/custom.h"
#include "threads/pool.h"

static Status bind_model(weft_context *context) {
    const weft_model *model = context->model;
    if (model->has_custom_operators) {
        context->custom_hook.replace = replace_custom_operator;
        hooks_add(&context->interpreter.hooks, &context->custom_hook);
    }
    TRY_ALLOC(context->states = arena_alloc(&context->arena, model->state_count, sizeof(State)));
    return frame_create(model->program, NULL, &context->workspace, &context->arena,
                        &context->frame);
}

weft_status weft_context_create(weft_model *model, weft_context **result) {
    weft_context *context = mem_zeroed(1, sizeof(weft_context));
    *result = NULL;
    TRY_ALLOC(context);
    atomic_fetch_add(&model->references, 1);
    context->model = model;
    Status status = bind_model(context);
    if (status == OK) {
        *result = context;
    } else {
        weft_context_release(context);
    }
    return status;
}

void weft_context_release(weft_context *context) {
    if (!context) {
        return;
    }
    if (context->frame) {
        weft_reset_state(context);
        frame_destroy(context->frame);
    }
    text_free(&context->trace.json);
    buffer_pool_free(&context->workspace.buffers);
    arena_free(&context->workspace.strings);
    arena_free(&context->arena);
    weft_model_release(context->model);
    mem_free(context);
}

static Status blame_input(const weft_port *port, Status status) {
    if (status != OK) {
        prefix_error("%sinput '%.200s': ", port->is_state ? "state " : "", port->name);
    }
    return status;
}

// State comes after the other inputs, since its starting shape may depend on theirs.
static Status feed(weft_context *context, const weft_value *inputs) {
    const Ports *ports = &context->model->module->inputs;
    Tensor *arguments = context->frame->arguments;
    REQUIRE(inputs || ports->count == 0, "the inputs are missing");
    for (size_t i = 0; i < ports->count; i++) {
        const weft_port *port = &ports->items[i];
        TRY(blame_input(port, import_value(&inputs[i], &context->workspace, &arguments[i])));
        if (!port->is_state) {
            TRY(blame_input(port, fit_to_port(port, &arguments[i])));
        }
    }
    TRY(feed_states(context->model, context->states, context->frame));
    for (size_t i = 0; i < context->model->state_count; i++) {
        int input = context->model->states[i].input;
        TRY(blame_input(&ports->items[input],
                        fit_to_port(&ports->items[input], &arguments[input])));
    }
    return OK;
}

weft_status weft_start(weft_context *context, const weft_value *inputs) {
    REQUIRE(!context->interpreter.frame, "the context is in the middle of another run");
    frame_release_results(context->frame);
    context->has_outputs = false;
    arena_reset(&context->workspace.strings);
    buffer_pool_next_run(&context->workspace.buffers);
    Status status = feed(context, inputs);
    if (status != OK) {
        frame_abandon(context->frame);
        return status;
    }
    pool_enter();
    if (context->thread_count != thread_count()) {
        context->thread_count = thread_count();
        frame_forget_shapes(context->frame);
    }
    frame_enter(context->frame, NULL);
    context->interpreter.frame = context->frame;
    return OK;
}

weft_status weft_step(weft_context *context, double milliseconds) {
    REQUIRE(context->interpreter.frame, "the context has no run under way");
    Status status = interpret(&context->interpreter, milliseconds);
    if (status == OK) {
        commit_states(context->model, context->states, context->frame);
        context->has_outputs = true;
        pool_leave();
    } else if (status != WEFT_PENDING) {
        suggest_seed(context->model, context->states);
        weft_cancel(context);
    }
    if (status == WEFT_OUT_OF_MEMORY) {
        // What the run did get may be most of the heap, which other contexts need.
        buffer_pool_free(&context->workspace.buffers);
    }
    return status;
}

void weft_cancel(weft_context *context) {
    if (context->interpreter.frame) {
        context->interpreter.frame = NULL;
        frame_abandon(context->frame);
        pool_leave();
    }
}

weft_status weft_run(weft_context *context, const weft_value *inputs) {
    TRY(weft_start(context, inputs));
    // Without a deadline, only the pauses that tests force come back here.
    Status status = WEFT_PENDING;
    while (status == WEFT_PENDING) {
        status = weft_step(context, INFINITY);
    }
    return status;
}

weft_status weft_output(weft_context *context, size_t index, weft_value *value) {
    REQUIRE(context->has_outputs, "the context's latest run has not succeeded");
    REQUIRE(index < weft_output_count(context->model), "the model has no output %zu", index);
    TRY(tensor_make_dense(&context->frame->results[index]));
    return export_value(&context->frame->results[index], &context->workspace.strings, value);
}

void weft_reset_state(weft_context *context) {
    weft_cancel(context);
    reset_states(context->model, context->states);
}

void weft_profile_start(weft_context *context) {
    hooks_remove(&context->interpreter.hooks, &context->trace.hook);
    trace_start(&context->trace);
    hooks_add(&context->interpreter.hooks, &context->trace.hook);
}

weft_status weft_profile_end(weft_context *context, const char **json) {
    bool was_started = hooks_remove(&context->interpreter.hooks, &context->trace.hook);
    REQUIRE(was_started, "profiling has not been started");
    TRY(trace_finish(&context->trace));
    *json = text_chars(&context->trace.json);
    return OK;
}

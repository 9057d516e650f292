// `weft info --show`: what a model compiles to.
#include "commands.h"
#include "generate.h"
#include "runtime/context.h"
#include "runtime/model.h"
#include "terminal.h"

#include <string.h>

static Status describe(Session *session, const Arguments *arguments, Text *text) {
    TRY(session_open(session, arguments->paths[0], arguments));
    switch (arguments->show) {
    case SHOW_MEMORY:
        TRY(run_on_generated_inputs(session, arguments));
        describe_memory_plan(session->context, text);
        break;
    case SHOW_GRAPHS:
        describe_graphs(session->model, text);
        break;
    default:
        describe_program(session->model, text);
    }
    return text->status;
}

Status command_show(const Arguments *arguments) {
    Session session = {0};
    Text text = {0};
    Status status = describe(&session, arguments, &text);
    for (const char *line = text_chars(&text); status == OK && *line;) {
        size_t length = strcspn(line, "\n");
        print_line(stdout, "%.*s", (int)length, line);
        line += length + (line[length] != '\0');
    }
    text_free(&text);
    session_close(&session);
    return status;
}

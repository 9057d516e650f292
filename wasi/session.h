// A loaded model, a context, and the inputs for its next run.
#pragma once

#include "arguments.h"
#include "graph/module.h"

// Zero-initialized is closed. Close a session even if opening it failed.
typedef struct {
    weft_model *model;
    weft_context *context;
    weft_value *inputs; // One for each input of the model, WEFT_NONE until it is given.
    Module *values;     // Owns the inputs, and any other value that is read for the session.
    double run_ms;      // How long session_run last took.
} Session;

Status session_open(Session *session, const char *path, const Arguments *arguments);
void session_close(Session *session);

// Fills an empty module with a model as its file has it, neither checked nor optimized.
Status read_module(Module *module, const char *path);

// Runs the model once, showing progress if that takes long.
Status session_run(Session *session);

// Reads a .npy file, or a .pb file that holds what `port` declares. `name` receives the name that
// the file gives the value, or "".
Status session_read_value(Session *session, const char *path, const weft_port *port,
                          weft_value *value, const char **name);

// Reads the files given with --input.
Status session_read_inputs(Session *session, const Arguments *arguments);

// The position of a port, or SIZE_MAX. `port_at` is weft_input_port or weft_output_port.
typedef const weft_port *PortAt(const weft_model *model, size_t index);
size_t find_port(const weft_model *model, PortAt *port_at, const char *name);

// ModelProto: its opsets, its graph and its functions.
#include <stdio.h>
#include <string.h>

#include "onnx/messages.h"
#include "onnx/reader.h"
#include "onnx/wrong_file.h"

enum {
    MODEL_IR_VERSION = VARINT(1),
    MODEL_PRODUCER = BYTES(2),
    MODEL_GRAPH = BYTES(7),
    MODEL_OPSET = BYTES(8),
    MODEL_FUNCTION = BYTES(25),
    FUNCTION_OPSET = BYTES(9),
    OPSET_DOMAIN = BYTES(1),
    OPSET_VERSION = VARINT(2),
};

// The domains whose operators change meaning between versions, and the newest that we follow.
static const Opset newest_opsets[] = {{"", 27}, {"ai.onnx.ml", 5}};

Status find_domain(Reader *reader, Message message, uint64_t tag, const char **domain) {
    TRY(find_name(message, tag, &reader->module->arena, domain));
    *domain = strcmp(*domain, "ai.onnx") == 0 ? "" : *domain;
    return OK;
}

Status qualify_name(Reader *reader, const char *domain, const char *name, const char *overload,
                    const char **type) {
    *type = name;
    if (*domain || *overload) {
        size_t size = strlen(domain) + strlen(name) + strlen(overload) + sizeof ":#";
        char *joined = arena_alloc(&reader->module->arena, size, 1);
        TRY_ALLOC(joined);
        (void)snprintf(joined, size, "%s%s%s%s%s", domain, *domain ? ":" : "", name,
                       *overload ? "#" : "", overload);
        *type = joined;
    }
    return OK;
}

static Status read_opset(Reader *reader, Message message, Opset *opset) {
    Field version;
    find_field(message, OPSET_VERSION, &version);
    TRY(find_domain(reader, message, OPSET_DOMAIN, &opset->domain));
    for (size_t i = 0; i < COUNT_OF(newest_opsets); i++) {
        const Opset *newest = &newest_opsets[i];
        if (strcmp(opset->domain, newest->domain) == 0 &&
            version.number > (uint64_t)newest->version) {
            return unsupported("%s opset %llu is too new: Weft runs up to opset %d. Export the "
                               "model for that one, or convert it with onnx.version_converter",
                               *opset->domain ? opset->domain : "ai.onnx",
                               (unsigned long long)version.number, newest->version);
        }
    }
    opset->version = (int)MIN(version.number, INT32_MAX);
    return OK;
}

static Status read_opsets(Reader *reader, Message message, uint64_t tag, Opset **opsets,
                          size_t *count) {
    size_t capacity = count_fields(message, tag);
    TRY_ALLOC(*opsets = arena_alloc(&reader->module->arena, capacity, sizeof(Opset)));
    Field field;
    for (*count = 0; *count < capacity && next_tagged(&message, tag, &field); ++*count) {
        TRY(read_opset(reader, field.bytes, &(*opsets)[*count]));
    }
    return reader->wire.status;
}

static Status index_opsets(Table *table, Opset *opsets, size_t count) {
    table_free(table);
    for (size_t i = 0; i < count; i++) {
        TRY(table_put(table, opsets[i].domain, strlen(opsets[i].domain), &opsets[i]));
    }
    return OK;
}

const Opset *find_opset(const Reader *reader, const char *domain) {
    const Opset *own = table_get(&reader->function_opsets, domain, strlen(domain));
    return own ? own : table_get(&reader->model_opsets, domain, strlen(domain));
}

static Status read_model(Reader *reader, Message message) {
    Module *module = reader->module;
    Field field;
    find_field(message, MODEL_IR_VERSION, &field);
    module->ir_version = (int64_t)field.number;
    bool has_graph = find_field(message, MODEL_GRAPH, &field);
    TRY(reader->wire.status);
    REQUIRE(has_graph, "the file holds no graph, so it is not an ONNX model, or it is truncated");
    TRY(find_name(message, MODEL_PRODUCER, &module->arena, &module->producer));
    TRY(read_opsets(reader, message, MODEL_OPSET, &module->opsets, &module->opset_count));
    REQUIRE(module->opset_count > 0, "the model imports no opset; the file may be truncated");
    TRY(index_opsets(&reader->model_opsets, module->opsets, module->opset_count));
    TRY(read_main_graph(reader, field.bytes));

    while (next_tagged(&message, MODEL_FUNCTION, &field)) {
        Opset *opsets = NULL;
        size_t count = 0;
        TRY(read_opsets(reader, field.bytes, FUNCTION_OPSET, &opsets, &count));
        TRY(index_opsets(&reader->function_opsets, opsets, count));
        TRY(read_function(reader, field.bytes));
    }
    return reader->wire.status;
}

Status reader_open(Reader *reader, Module *module, const weft_source *source,
                   const weft_options *options, Message *whole) {
    static const weft_options defaults;
    *reader = (Reader){.module = module, .options = options ? options : &defaults};
    TRY(module_add_source(module, source, "", &source));
    *whole = wire_open(&reader->wire, source);
    return OK;
}

void reader_close(Reader *reader) {
    table_free(&reader->external_files);
    table_free(&reader->model_opsets);
    table_free(&reader->function_opsets);
    arena_free(&reader->scratch);
}

Status onnx_read_model(Module *module, const weft_source *source, const weft_options *options) {
    Reader reader;
    Message whole;
    TRY(reader_open(&reader, module, source, options, &whole));
    Status status = read_model(&reader, whole);
    reader_close(&reader);
    if (status == WEFT_INVALID && !module->main) {
        explain_wrong_file(source);
    }
    return status;
}

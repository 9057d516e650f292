// The files of ONNX's test data: TensorProto, SequenceProto, MapProto and OptionalProto.
#include "base/convert.h"
#include "onnx/messages.h"
#include "onnx/reader.h"

// A sequence and an optional number their items' fields alike.
enum {
    CONTAINER_NAME = BYTES(1),
    ITEM_TENSOR = BYTES(3),
    ITEM_SEQUENCE = BYTES(5),
    ITEM_MAP = BYTES(6),
    ITEM_OPTIONAL = BYTES(7),
    MAP_KEY_TYPE = VARINT(2),
    MAP_INT_KEYS = VARINT(3),
    MAP_STRING_KEYS = BYTES(4),
    MAP_VALUES = BYTES(5),
};

static Status read_item(Reader *reader, const Field *field, int depth, weft_value *value);

static bool next_item(Message *message, Field *field) {
    while (next_field(message, field)) {
        if (field->tag == ITEM_TENSOR || field->tag == ITEM_SEQUENCE || field->tag == ITEM_MAP ||
            field->tag == ITEM_OPTIONAL) {
            return true;
        }
    }
    return false;
}

// Makes `value` one-dimensional, with room for `count` items of `size` bytes.
static Status make_list(Reader *reader, size_t count, size_t size, weft_value *value) {
    Arena *arena = &reader->module->arena;
    value->rank = 1;
    TRY_ALLOC(value->dims = arena_copy(arena, &(int64_t){(int64_t)count}, sizeof(int64_t)));
    TRY_ALLOC(value->data = arena_alloc(arena, count, size));
    return OK;
}

static Status read_dense(Reader *reader, Message message, weft_value *value, const char **name) {
    Constant *constant = NULL;
    TRY(read_tensor(reader, message, &constant, name));
    TRY(constant_load(constant));
    const Tensor *tensor = &constant->tensor;
    *value = (weft_value){WEFT_TENSOR, tensor->type, tensor->shape.rank, tensor->shape.dims,
                          tensor->data};
    return OK;
}

static Status read_sequence(Reader *reader, Message message, int depth, weft_value *value) {
    Field field;
    size_t count = 0;
    for (Message rest = message; next_item(&rest, &field);) {
        count++;
    }
    *value = (weft_value){.kind = WEFT_SEQUENCE};
    TRY(make_list(reader, count, sizeof(weft_value), value));
    weft_value *items = (weft_value *)value->data;
    for (size_t i = 0; i < count && next_item(&message, &field); i++) {
        TRY(read_item(reader, &field, depth + 1, &items[i]));
        value->type = items[i].kind == WEFT_TENSOR ? items[i].type : WEFT_UNDEFINED;
    }
    return reader->wire.status;
}

static Status read_keys(Reader *reader, Message message, weft_value *keys) {
    Field field;
    find_field(message, MAP_KEY_TYPE, &field);
    bool is_text = field.number == WEFT_STRING;
    Numbers numbers = numbers_in(message, MAP_INT_KEYS);
    size_t count = is_text ? count_fields(message, MAP_STRING_KEYS) : count_numbers(numbers);
    *keys = (weft_value){.kind = WEFT_TENSOR, .type = is_text ? WEFT_STRING : WEFT_INT64};
    TRY(make_list(reader, count, dtype_size(keys->type), keys));
    for (size_t i = 0; i < count; i++) {
        if (!is_text) {
            next_number(&numbers, (uint64_t *)keys->data + i);
        } else if (next_tagged(&message, MAP_STRING_KEYS, &field)) {
            TRY(read_string(field.bytes, &reader->module->arena, (String *)keys->data + i));
        }
    }
    return reader->wire.status;
}

// A file has a map's values as a sequence of scalars; we have them as one tensor.
static Status read_map(Reader *reader, Message message, int depth, weft_value *value) {
    *value = (weft_value){.kind = WEFT_MAP};
    TRY(make_list(reader, 2, sizeof(weft_value), value));
    weft_value *parts = (weft_value *)value->data;
    TRY(read_keys(reader, message, &parts[0]));

    Field field;
    weft_value scalars;
    find_field(message, MAP_VALUES, &field);
    TRY(read_sequence(reader, field.bytes, depth, &scalars));
    size_t count = (size_t)scalars.dims[0];
    DType type = scalars.type ? scalars.type : WEFT_FLOAT32;
    parts[1] = (weft_value){.kind = WEFT_TENSOR, .type = type};
    TRY(make_list(reader, count, dtype_size(type), &parts[1]));
    for (size_t i = 0; i < count; i++) {
        const weft_value *scalar = (const weft_value *)scalars.data + i;
        Shape shape;
        TRY(shape_from_dims(&shape, scalar->rank, scalar->dims));
        REQUIRE(scalar->kind == WEFT_TENSOR && scalar->type == type && shape_count(&shape) == 1,
                "the values of a map must be scalars of one type");
        convert(type, scalar->data, type, (char *)parts[1].data + i * dtype_size(type), 1);
    }
    return OK;
}

static Status read_item(Reader *reader, const Field *field, int depth, weft_value *value) {
    if (depth > MAX_NESTING) {
        return unsupported("values are nested past the limit of %d", MAX_NESTING);
    }
    const char *ignored_name = NULL;
    Message message = field->bytes;
    Field inner;
    switch (field->tag) {
    case ITEM_TENSOR:
        return read_dense(reader, message, value, &ignored_name);
    case ITEM_SEQUENCE:
        return read_sequence(reader, message, depth, value);
    case ITEM_MAP:
        return read_map(reader, message, depth, value);
    default:
        *value = (weft_value){0};
        return next_item(&message, &inner) ? read_item(reader, &inner, depth + 1, value)
                                           : reader->wire.status;
    }
}

static Status read_declared(Reader *reader, Message message, const weft_port *port,
                            weft_value *value, const char **name) {
    if (!port->is_optional && port->kind != WEFT_SEQUENCE && port->kind != WEFT_MAP) {
        return read_dense(reader, message, value, name);
    }
    Field whole = {.tag = port->kind == WEFT_MAP ? ITEM_MAP : ITEM_SEQUENCE, .bytes = message};
    whole.tag = port->is_optional ? ITEM_OPTIONAL : whole.tag;
    TRY(find_name(message, CONTAINER_NAME, &reader->module->arena, name));
    return read_item(reader, &whole, 0, value);
}

Status onnx_read_value(Module *module, const weft_source *source, const weft_port *port,
                       weft_value *value, const char **name) {
    Reader reader;
    Message whole;
    TRY(reader_open(&reader, module, source, NULL, &whole));
    Status status = read_declared(&reader, whole, port, value, name);
    reader_close(&reader);
    return status;
}

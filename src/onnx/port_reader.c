// ValueInfoProto and TypeProto.
#include "onnx/messages.h"

enum {
    INFO_NAME = BYTES(1),
    INFO_TYPE = BYTES(2),
    TYPE_TENSOR = BYTES(1),
    TYPE_SEQUENCE = BYTES(4),
    TYPE_MAP = BYTES(5),
    TYPE_OPTIONAL = BYTES(9),
    CONTAINER_ITEM = BYTES(1),
    MAP_VALUE = BYTES(2),
    TENSOR_ELEMENT = VARINT(1),
    TENSOR_SHAPE = BYTES(2),
    SHAPE_DIM = BYTES(1),
    DIM_SIZE = VARINT(1),
    DIM_NAME = BYTES(2),
};

static Status read_shape(Reader *reader, Message message, weft_port *port) {
    Arena *arena = &reader->module->arena;
    size_t rank = count_fields(message, SHAPE_DIM);
    TRY(check_rank_limit((int64_t)rank));
    int64_t *dims = arena_alloc(arena, rank, sizeof(int64_t));
    const char **names = (const char **)arena_alloc(arena, rank, sizeof(char *));
    TRY_ALLOC(dims && names);
    Field dim;
    for (size_t axis = 0; axis < rank && next_tagged(&message, SHAPE_DIM, &dim); axis++) {
        Field size;
        // Some exporters write -1 for a dimension that is not fixed.
        bool is_fixed = find_field(dim.bytes, DIM_SIZE, &size) && (int64_t)size.number >= 0;
        dims[axis] = is_fixed ? (int64_t)size.number : UNKNOWN;
        TRY(find_name(dim.bytes, DIM_NAME, arena, &names[axis]));
    }
    port->rank = (int)rank;
    port->dims = dims;
    port->dim_names = names;
    return reader->wire.status;
}

static Status read_element_type(Message type, weft_port *port) {
    Field tensor;
    Field element;
    find_field(type, TYPE_TENSOR, &tensor);
    find_field(tensor.bytes, TENSOR_ELEMENT, &element);
    return element.number ? dtype_from_number((int64_t)element.number, &port->type) : OK;
}

static Status read_type(Reader *reader, Message type, weft_port *port) {
    Field outer;
    Field inner;
    if (find_field(type, TYPE_OPTIONAL, &outer)) {
        port->is_optional = true;
        find_field(outer.bytes, CONTAINER_ITEM, &inner);
        type = inner.bytes;
    }
    if (find_field(type, TYPE_SEQUENCE, &outer)) {
        port->kind = WEFT_SEQUENCE;
        find_field(outer.bytes, CONTAINER_ITEM, &inner);
        type = inner.bytes;
    } else if (find_field(type, TYPE_MAP, &outer)) {
        port->kind = WEFT_MAP;
        find_field(outer.bytes, MAP_VALUE, &inner);
        type = inner.bytes;
    } else if (find_field(type, TYPE_TENSOR, &outer)) {
        port->kind = WEFT_TENSOR;
        if (find_field(outer.bytes, TENSOR_SHAPE, &inner)) {
            TRY(read_shape(reader, inner.bytes, port));
        }
    }
    TRY(read_element_type(type, port));
    return reader->wire.status;
}

Status read_port(Reader *reader, Message message, weft_port *port) {
    *port = (weft_port){.rank = UNKNOWN};
    TRY(find_name(message, INFO_NAME, &reader->module->arena, &port->name));
    Field type;
    find_field(message, INFO_TYPE, &type);
    Status status = read_type(reader, type.bytes, port);
    if (status != OK) {
        prefix_error("'%.200s': ", port->name);
    }
    return status;
}

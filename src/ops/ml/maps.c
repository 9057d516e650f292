// The operators that make or read maps.
#include <string.h>

#include "kernels/sort/rank.h"
#include "ops/core/builder.h"
#include "ops/core/elements.h"
#include "ops/text/attribute_list.h"
#include "ops/text/dictionary.h"

// Gives the map's keys, which its values follow.
static Status read_map(const Call *call, TypeSet key_types, const Tensor **keys) {
    REQUIRE(call->in[0]->kind == WEFT_MAP, "it takes a map, not %s", kind_name(call->in[0]->kind));
    *keys = call->in[0]->data;
    REQUIRE(dtype_in((*keys)->type, key_types) || tensor_count(*keys) == 0,
            "the map's keys cannot be %s", dtype_name((*keys)->type));
    return OK;
}

// A row of zeros, or of one string.
static Status create_row(Call *call, DType type, int64_t width, const char *blank) {
    TRY(create_output(call, 0, type, SHAPE(1, width)));
    String *strings = memset(call->out[0]->data, 0, tensor_bytes(call->out[0]));
    for (int64_t i = 0; type == WEFT_STRING && i < width; i++) {
        strings[i] = (String){blank, strlen(blank)};
    }
    return OK;
}

// ---- DictVectorizer ----

typedef struct {
    Tensor keys;
    Dictionary positions;
} Columns;

static Status dict_vectorizer_prepare(Setup *setup) {
    Columns *op = setup->op;
    TRY(required_list(setup->node, "", "string_vocabulary|int64_vocabulary", T_I64 | T_STRING,
                      &op->keys));
    return dictionary_of(setup->arena, &op->keys, &op->positions);
}

static Status dict_vectorizer_run(Call *call) {
    const Columns *op = call->op;
    const Tensor *keys = NULL;
    TRY(read_map(call, comparable_types(op->keys.type), &keys));
    const Tensor *values = keys + 1;
    TRY(create_row(call, values->type, op->keys.shape.dims[0], ""));
    for (size_t i = 0; i < tensor_count(keys); i++) {
        int32_t found = dictionary_find(&op->positions, element_key(keys, i));
        if (found != NOT_FOUND) {
            copy_elements(call->out[0], (size_t)found, values, i, 1);
        }
    }
    return OK;
}

// ---- ZipMap ----

static Status zip_map_prepare(Setup *setup) {
    return required_list(setup->node, "classlabels", "_int64s|_strings", T_I64 | T_STRING,
                         setup->op);
}

static Status zip_row(const Call *call, size_t row, Tensor *map) {
    BufferPool *pool = &call->workspace->buffers;
    const Tensor *labels = call->op;
    TRY(container_create(pool, WEFT_MAP, WEFT_UNDEFINED, 2, map));
    Tensor *parts = map->data;
    TRY(tensor_hold(pool, labels, &parts[0]));
    TRY(tensor_create(pool, WEFT_FLOAT32, &labels->shape, &parts[1]));
    load_floats(call->in[0], row * tensor_count(labels), tensor_count(labels), parts[1].data);
    return OK;
}

static Status zip_map_run(Call *call) {
    const Shape *shape = &call->in[0]->shape;
    size_t classes = tensor_count(call->op);
    TRY(check_rank(call, 0, 1, 2));
    REQUIRE((size_t)shape->dims[shape->rank - 1] == classes, "it has %zu labels for scores of %s",
            classes, shape_text(shape).text);
    size_t rows = shape_count(shape) / classes;
    Tensor sequence;
    TRY(container_create(&call->workspace->buffers, WEFT_SEQUENCE, WEFT_UNDEFINED, rows,
                         &sequence));
    Tensor *maps = sequence.data;
    Status status = OK;
    for (size_t row = 0; row < rows && status == OK; row++) {
        status = zip_row(call, row, &maps[row]);
    }
    give_output(call, 0, &sequence);
    return status;
}

// ---- CastMap: the map's values in a row, and then a Cast ----

typedef struct {
    bool is_sparse;
    int64_t width;
} MapRow;

static Status cast_map_expand(Builder *builder, Node *node) {
    static const uint8_t types[] = {WEFT_FLOAT32, WEFT_STRING, WEFT_INT64};
    with_attributes_of(builder, node);
    Value *row = EMIT(builder, INTERNAL_MapRow, node_input(node, 0));
    with_int(builder, "to", types[node_choice(node, "cast_to", "TO_FLOAT|TO_STRING|TO_INT64")]);
    replace_output(builder, node, 0, EMIT(builder, ONNX_Cast, row));
    return builder->status;
}

static Status map_row_prepare(Setup *setup) {
    *(MapRow *)setup->op = (MapRow){node_choice(setup->node, "map_form", "DENSE|SPARSE"),
                                    node_int(setup->node, "max_map", 1)};
    return OK;
}

static Status map_row_run(Call *call) {
    const MapRow *op = call->op;
    const Tensor *keys = NULL;
    TRY(read_map(call, T_INTEGER, &keys));
    size_t count = tensor_count(keys);
    int64_t width = op->is_sparse ? op->width : (int64_t)count;
    Ranked *entries = call_temporary(call, count, 2 * sizeof(Ranked));
    TRY_ALLOC(entries);
    for (size_t i = 0; i < count; i++) {
        entries[i] = (Ranked){(uint64_t)tensor_int(keys, i) - (uint64_t)INT64_MIN, i};
    }
    ranked_sort(entries, entries + count, count);
    TRY(create_row(call, keys[1].type, width, "0"));
    for (size_t i = 0; i < count; i++) {
        int64_t column = op->is_sparse ? tensor_int(keys, entries[i].index) : (int64_t)i;
        REQUIRE(column >= 0 && column < width, "key %lld is outside a row of %lld",
                (long long)column, (long long)width);
        copy_elements(call->out[0], (size_t)column, &keys[1], entries[i].index, 1);
    }
    return OK;
}

const Operator ml_map_operators[] = {
    {.id = ML_DictVectorizer,
     .inputs = {1, 1},
     .flags = OP_DATA_DEPENDENT | OP_CONTAINERS,
     .op_size = sizeof(Columns),
     .prepare = dict_vectorizer_prepare,
     .run = dict_vectorizer_run},
    {.id = ML_ZipMap,
     .inputs = {1, 1},
     .flags = OP_DATA_DEPENDENT,
     .op_size = sizeof(Tensor),
     .types = T_FLOAT,
     .prepare = zip_map_prepare,
     .run = zip_map_run},
    {.id = ML_CastMap, .inputs = {1, 1}, .expand = cast_map_expand},
    {.id = INTERNAL_MapRow,
     .inputs = {1, 1},
     .flags = OP_DATA_DEPENDENT | OP_CONTAINERS,
     .op_size = sizeof(MapRow),
     .prepare = map_row_prepare,
     .run = map_row_run},
    {0},
};

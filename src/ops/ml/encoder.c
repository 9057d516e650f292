// The operators that look values up in a vocabulary, and those that make or read maps.
#include <math.h>
#include <string.h>

#include "base/convert.h"
#include "kernels/rank.h"
#include "ops/builder.h"
#include "ops/shared/dictionary.h"
#include "ops/shared/elements.h"

// Key i stands for value i, and any other key for the fallback.
typedef struct {
    Tensor keys;
    Dictionary positions;
    Tensor values;
    union {
        String string;
        int64_t number;
    } fallback;
} Vocabulary;

// The types whose elements can be compared with keys of `type`.
static TypeSet comparable_types(DType type) {
    if (type == WEFT_STRING) {
        return T_STRING;
    }
    return dtype_in(type, T_FLOAT) ? T_FLOAT : T_INTEGER;
}

// ---- LabelEncoder and CategoryMapper ----

// The old forms go both ways: the type of the input chooses.
typedef struct {
    Vocabulary ways[2];
} Encoder;

static Status read_fallback(Node *node, Vocabulary *vocabulary) {
    static const String unused = {"_Unused", 7};
    DType type = vocabulary->values.type;
    bool is_float = dtype_in(type, T_FLOAT);
    const char *numeric = is_float ? "_tensor|_float" : "_tensor|_int64";
    Tensor given;
    TRY(attribute_list(node, "default", type == WEFT_STRING ? "_tensor|_string" : numeric, &given));
    REQUIRE(!is_present(&given) ||
                (tensor_count(&given) == 1 && dtype_in(given.type, comparable_types(type))),
            "the default must be one %s, not %zu of %s", dtype_name(type), tensor_count(&given),
            dtype_name(given.type));
    if (type == WEFT_STRING) {
        vocabulary->fallback.string = is_present(&given) ? *(const String *)given.data : unused;
    } else if (is_present(&given)) {
        convert(given.type, given.data, type, &vocabulary->fallback, 1);
    } else {
        double usual = is_float ? -0.0 : -1;
        convert(WEFT_FLOAT64, &usual, type, &vocabulary->fallback, 1);
    }
    return OK;
}

static Status add_way(Setup *setup, int way, const Tensor *keys, const Tensor *values) {
    Vocabulary *vocabulary = &((Encoder *)setup->op)->ways[way];
    REQUIRE(tensor_count(keys) == tensor_count(values), "it has %zu keys and %zu values",
            tensor_count(keys), tensor_count(values));
    vocabulary->keys = *keys;
    vocabulary->values = *values;
    TRY(read_fallback(setup->node, vocabulary));
    return dictionary_of(setup->arena, keys, &vocabulary->positions);
}

static Status label_encoder_prepare(Setup *setup) {
    const char *endings = "_strings|_int64s|_floats|_tensor";
    Tensor keys;
    Tensor values;
    TRY(required_list(setup->node, "keys", endings, T_NUMBER | T_STRING, &keys));
    TRY(required_list(setup->node, "values", endings, T_NUMBER | T_STRING, &values));
    return add_way(setup, 0, &keys, &values);
}

static Status add_both_ways(Setup *setup, const Tensor *strings, const Tensor *numbers) {
    TRY(add_way(setup, 0, numbers, strings));
    return add_way(setup, 1, strings, numbers);
}

static Status classes_prepare(Setup *setup) {
    Tensor strings;
    TRY(required_list(setup->node, "classes_strings", "", T_STRING, &strings));
    Tensor numbers = strings;
    numbers.type = WEFT_INT64;
    TRY_ALLOC(numbers.data = arena_alloc(setup->arena, tensor_count(&strings), sizeof(int64_t)));
    for (size_t i = 0; i < tensor_count(&strings); i++) {
        store_int(&numbers, i, (int64_t)i);
    }
    return add_both_ways(setup, &strings, &numbers);
}

static Status category_prepare(Setup *setup) {
    Tensor strings;
    Tensor numbers;
    TRY(required_list(setup->node, "cats_strings", "", T_STRING, &strings));
    TRY(required_list(setup->node, "cats_int64s", "", T_I64, &numbers));
    return add_both_ways(setup, &strings, &numbers);
}

static const Vocabulary *chosen_way(const Call *call) {
    const Encoder *op = call->op;
    return &op->ways[call->in[0]->type == op->ways[1].keys.type];
}

static Status encoder_reshape(Call *call) {
    const Vocabulary *vocabulary = chosen_way(call);
    TRY(check_type(call, 0, comparable_types(vocabulary->keys.type)));
    return set_output(call, 0, vocabulary->values.type, &call->in[0]->shape);
}

static Status encoder_run(Call *call) {
    const Vocabulary *vocabulary = chosen_way(call);
    size_t size = dtype_size(vocabulary->values.type);
    size_t count = tensor_count(call->in[0]);
    for (size_t i = 0; i < count; i++) {
        int32_t found = dictionary_find(&vocabulary->positions, element_key(call->in[0], i));
        const void *value = found == NOT_FOUND ? (const void *)&vocabulary->fallback
                                               : element_at(&vocabulary->values, (size_t)found);
        memcpy(element_at(call->out[0], i), value, size);
    }
    return OK;
}

// ---- OneHotEncoder ----

typedef struct {
    Tensor keys;
    Dictionary positions;
    bool allows_unknown;
} Categories;

static Status read_categories(Setup *setup, const char *stem, const char *endings) {
    Categories *op = setup->op;
    TRY(required_list(setup->node, stem, endings, T_I64 | T_STRING, &op->keys));
    return dictionary_of(setup->arena, &op->keys, &op->positions);
}

static Status one_hot_prepare(Setup *setup) {
    Categories *op = setup->op;
    op->allows_unknown = node_flag(setup->node, "zeros", true);
    return read_categories(setup, "cats", "_strings|_int64s");
}

static Status one_hot_reshape(Call *call) {
    const Categories *op = call->op;
    Shape shape = call->in[0]->shape;
    TRY(check_type(call, 0, op->keys.type == WEFT_STRING ? T_STRING : T_NUMBER));
    TRY(check_rank_limit(shape.rank + 1));
    shape.dims[shape.rank++] = op->keys.shape.dims[0];
    return set_output(call, 0, WEFT_FLOAT32, &shape);
}

static Status one_hot_run(Call *call) {
    const Categories *op = call->op;
    const Tensor *input = call->in[0];
    float *row = memset(call->out[0]->data, 0, tensor_bytes(call->out[0]));
    size_t count = tensor_count(input);
    for (size_t i = 0; i < count; i++, row += tensor_count(&op->keys)) {
        // A float names the category that it truncates to.
        Key key = input->type == WEFT_STRING ? element_key(input, i)
                                             : (Key){.bits = (uint64_t)tensor_int(input, i)};
        bool is_nan = dtype_in(input->type, T_FLOAT) && isnan(tensor_float(input, i));
        int32_t found = is_nan ? NOT_FOUND : dictionary_find(&op->positions, key);
        if (found != NOT_FOUND) {
            row[found] = 1;
        } else if (!op->allows_unknown) {
            return key.text ? invalid("'%.*s' is not a category", (int)key.bits, key.text)
                            : invalid("%g is not a category", tensor_float(input, i));
        }
    }
    return OK;
}

// ---- Maps ----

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

static Status dict_vectorizer_prepare(Setup *setup) {
    return read_categories(setup, "", "string_vocabulary|int64_vocabulary");
}

static Status dict_vectorizer_run(Call *call) {
    const Categories *op = call->op;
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
    Value *row = EMIT(builder, "internal:MapRow", node_input(node, 0));
    with_int(builder, "to", types[node_choice(node, "cast_to", "TO_FLOAT|TO_STRING|TO_INT64")]);
    replace_output(builder, node, 0, EMIT(builder, "Cast", row));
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

#define ML(operator_name, type, prepare_hook)                                       \
    .name = "ai.onnx.ml:" operator_name, .inputs = {1, 1}, .op_size = sizeof(type), \
    .prepare = (prepare_hook)

const Operator ml_encoder_operators[] = {
    {ML("LabelEncoder", Encoder, classes_prepare), .until = 1, .reshape = encoder_reshape,
     .run = encoder_run},
    {ML("LabelEncoder", Encoder, label_encoder_prepare), .since = 2, .reshape = encoder_reshape,
     .run = encoder_run},
    {ML("CategoryMapper", Encoder, category_prepare), .reshape = encoder_reshape,
     .run = encoder_run},
    {ML("OneHotEncoder", Categories, one_hot_prepare), .reshape = one_hot_reshape,
     .run = one_hot_run},
    {ML("DictVectorizer", Categories, dict_vectorizer_prepare),
     .flags = OP_DATA_DEPENDENT | OP_CONTAINERS, .run = dict_vectorizer_run},
    {ML("ZipMap", Tensor, zip_map_prepare), .flags = OP_DATA_DEPENDENT, .types = T_FLOAT,
     .run = zip_map_run},
    {.name = "ai.onnx.ml:CastMap", .inputs = {1, 1}, .expand = cast_map_expand},
    {.name = "internal:MapRow",
     .inputs = {1, 1},
     .flags = OP_DATA_DEPENDENT | OP_CONTAINERS,
     .op_size = sizeof(MapRow),
     .prepare = map_row_prepare,
     .run = map_row_run},
    {0},
};

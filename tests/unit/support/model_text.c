#include "support/model_text.h"

#include <ctype.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/convert.h"
#include "base/shape.h"
#include "support/check.h"

typedef struct Kept {
    struct Kept *next;
    _Alignas(16) uint8_t bytes[];
} Kept;

void *test_memory(size_t size) {
    static _Atomic(Kept *) all;
    Kept *kept = calloc(1, sizeof(Kept) + size);
    CHECK(kept);
    kept->next = atomic_exchange(&all, kept);
    return kept->bytes;
}

// ---- Protobuf ----

typedef struct {
    uint8_t *data;
    size_t size;
    size_t capacity;
} Proto;

static void put_raw(Proto *proto, const void *data, size_t size) {
    if (size == 0) {
        return;
    }
    if (proto->size + size > proto->capacity) {
        proto->capacity = 2 * (proto->size + size) + 32;
        uint8_t *grown = test_memory(proto->capacity);
        proto->data = proto->data ? memcpy(grown, proto->data, proto->size) : grown;
    }
    memcpy(proto->data + proto->size, data, size);
    proto->size += size;
}

static void put_varint(Proto *proto, uint64_t value) {
    for (; value >= 0x80; value >>= 7) {
        put_raw(proto, &(uint8_t){(uint8_t)(value | 0x80)}, 1);
    }
    put_raw(proto, &(uint8_t){(uint8_t)value}, 1);
}

static void put_int(Proto *proto, int field, int64_t value) {
    put_varint(proto, (uint64_t)field << 3);
    put_varint(proto, (uint64_t)value);
}

static void put_float(Proto *proto, int field, float value) {
    put_varint(proto, (uint64_t)field << 3 | 5);
    put_raw(proto, &value, sizeof value);
}

static void put_bytes(Proto *proto, int field, const void *data, size_t size) {
    put_varint(proto, (uint64_t)field << 3 | 2);
    put_varint(proto, size);
    put_raw(proto, data, size);
}

static void put_text(Proto *proto, int field, const char *text) {
    put_bytes(proto, field, text, strlen(text));
}

static void put_proto(Proto *proto, int field, Proto inner) {
    put_bytes(proto, field, inner.data, inner.size);
}

static Proto wrapped(int field, Proto inner) {
    Proto outer = {0};
    put_proto(&outer, field, inner);
    return outer;
}

// ---- Tokens ----

typedef struct {
    const char *at;
    Random random;
    Proto model;
    bool has_opset;
} Parser;

static char peek(Parser *parser) {
    while (isspace((unsigned char)*parser->at)) {
        parser->at++;
    }
    return *parser->at;
}

static bool accept(Parser *parser, char symbol) {
    bool is_there = peek(parser) == symbol;
    parser->at += is_there;
    return is_there;
}

static void expect(Parser *parser, char symbol) {
    CHECK_THAT(accept(parser, symbol), "expected '%c' at: %.40s", symbol, parser->at);
}

static bool is_word_character(char c) {
    return c && (isalnum((unsigned char)c) || strchr("_.:+-?/", c));
}

// A name, a number or a quoted string. The word "_" is the empty name.
static const char *word(Parser *parser) {
    bool is_quoted = accept(parser, '"');
    size_t length = is_quoted ? strcspn(parser->at, "\"") : 0;
    while (!is_quoted && is_word_character(parser->at[length])) {
        length++;
    }
    CHECK_THAT(length > 0 || is_quoted, "expected a word at: %.40s", parser->at);
    char *text = memcpy(test_memory(length + 1), parser->at, length);
    parser->at += length + is_quoted;
    return strcmp(text, "_") == 0 ? "" : text;
}

static bool accept_word(Parser *parser, const char *keyword) {
    size_t length = strlen(keyword);
    bool is_there = peek(parser) && strncmp(parser->at, keyword, length) == 0 &&
                    !is_word_character(parser->at[length]);
    parser->at += is_there ? length : 0;
    return is_there;
}

static bool is_integer(const char *text) {
    char *end = NULL;
    (void)strtoll(text, &end, 10);
    return *text && !*end;
}

// ---- Values ----

static DType parse_type(Parser *parser) {
    const char *name = word(parser);
    int type = 1;
    while (type < DTYPE_COUNT && strcmp(dtype_name((DType)type), name) != 0) {
        type++;
    }
    CHECK_THAT(type < DTYPE_COUNT, "'%s' is not a type", name);
    return (DType)type;
}

static void parse_element(const char *text, DType type, void *element) {
    if (type == WEFT_STRING) {
        *(String *)element = (String){text, strlen(text)};
    } else if (is_integer(text)) {
        convert(WEFT_INT64, &(int64_t){strtoll(text, NULL, 10)}, type, element, 1);
    } else {
        convert(WEFT_FLOAT64, &(double){strtod(text, NULL)}, type, element, 1);
    }
}

// Floats from -1 to 1; small integers that are not negative.
static void random_element(Random *random, DType type, void *element) {
    double value = random_float(random, -1, 1);
    if (!dtype_in(type, T_FLOAT | T_SMALL_FLOAT)) {
        value = random_int(random, 0, dtype_size(type) == 1 && type != WEFT_BOOL ? 100 : 1);
    }
    convert(WEFT_FLOAT64, &value, type, element, 1);
}

static weft_value parse_value(Parser *parser) {
    DType type = parse_type(parser);
    Shape *shape = test_memory(sizeof(Shape));
    expect(parser, '[');
    while (!accept(parser, ']')) {
        shape->dims[shape->rank++] = strtoll(word(parser), NULL, 10);
        accept(parser, ',');
    }
    size_t size = dtype_size(type);
    char *data = test_memory(shape_count(shape) * size);
    bool is_given = accept(parser, '=');
    const char *text = NULL;
    for (size_t i = 0; i < shape_count(shape); i++) {
        if (!is_given) {
            random_element(&parser->random, type, data + i * size);
            continue;
        }
        bool is_filling = text && (peek(parser) == ';' || !peek(parser));
        text = is_filling ? text : word(parser);
        parse_element(text, type, data + i * size);
    }
    return (weft_value){WEFT_TENSOR, type, shape->rank, shape->dims, data};
}

static Proto tensor_proto(const char *name, weft_value value) {
    Proto proto = {0};
    size_t count = 1;
    for (int axis = 0; axis < value.rank; axis++) {
        put_int(&proto, 1, value.dims[axis]);
        count *= (size_t)value.dims[axis];
    }
    put_int(&proto, 2, value.type);
    put_text(&proto, 8, name);
    if (value.type == WEFT_STRING) {
        for (size_t i = 0; i < count; i++) {
            put_text(&proto, 6, ((const String *)value.data)[i].data);
        }
        return proto;
    }
    size_t bits = (size_t)dtype_bits(value.type);
    if (bits < 8) {
        pack_bits(value.type, value.data, (void *)value.data, count);
    }
    put_bytes(&proto, 9, value.data, (count * bits + 7) / 8);
    return proto;
}

static Proto parse_declared_type(Parser *parser) {
    if (accept_word(parser, "sequence")) {
        return wrapped(4, wrapped(1, parse_declared_type(parser)));
    }
    if (accept_word(parser, "optional")) {
        return wrapped(9, wrapped(1, parse_declared_type(parser)));
    }
    Proto tensor = {0};
    put_int(&tensor, 1, parse_type(parser));
    if (accept(parser, '[')) {
        Proto shape = {0};
        while (!accept(parser, ']')) {
            const char *size = word(parser);
            Proto dim = {0};
            if (is_integer(size)) {
                put_int(&dim, 1, strtoll(size, NULL, 10));
            } else if (*size != '?') {
                put_text(&dim, 2, size);
            }
            put_proto(&shape, 1, dim);
            accept(parser, ',');
        }
        put_proto(&tensor, 2, shape);
    }
    return wrapped(1, tensor);
}

// ---- Graphs ----

// The field numbers of a GraphProto, or of a FunctionProto.
typedef struct {
    int node;
    int input;
    int output;
    bool is_function;
} Layout;

static const Layout graph_layout = {1, 11, 12, false};
static const Layout function_layout = {7, 4, 5, true};

static Proto parse_statements(Parser *parser, const Layout *layout);

// Puts one item in the field of its kind, `offset` further on for a list, and gives the kind.
static int parse_item(Parser *parser, Proto *attribute, int offset) {
    bool is_string = peek(parser) == '"';
    const char *text = word(parser);
    if (is_string) {
        put_text(attribute, 4 + offset, text);
        return 3 + offset;
    }
    if (is_integer(text)) {
        put_int(attribute, 3 + offset, strtoll(text, NULL, 10));
        return 2 + offset;
    }
    put_float(attribute, 2 + offset, strtof(text, NULL));
    return 1 + offset;
}

static Proto parse_attribute(Parser *parser) {
    Proto attribute = {0};
    int kind = 7;
    put_text(&attribute, 1, word(parser));
    expect(parser, '=');
    if (accept(parser, '@')) {
        put_text(&attribute, 21, word(parser));
    } else if (accept(parser, '{')) {
        put_proto(&attribute, 6, parse_statements(parser, &graph_layout));
        kind = 5;
    } else if (accept_word(parser, "tensor")) {
        put_proto(&attribute, 5, tensor_proto("", parse_value(parser)));
        kind = 4;
    } else if (accept(parser, '[')) {
        for (; !accept(parser, ']'); accept(parser, ',')) {
            kind = parse_item(parser, &attribute, 5);
        }
    } else {
        kind = parse_item(parser, &attribute, 0);
    }
    put_int(&attribute, 20, kind);
    return attribute;
}

static void put_qualified(Proto *proto, int name_field, int domain_field, const char *type) {
    const char *colon = strchr(type, ':');
    put_text(proto, name_field, colon ? colon + 1 : type);
    put_bytes(proto, domain_field, type, colon ? (size_t)(colon - type) : 0);
}

static Proto parse_node(Parser *parser) {
    Proto node = {0};
    do {
        put_text(&node, 2, word(parser));
    } while (accept(parser, ','));
    expect(parser, '=');
    put_qualified(&node, 4, 7, word(parser));
    expect(parser, '(');
    for (; !accept(parser, ')'); accept(parser, ',')) {
        put_text(&node, 1, word(parser));
    }
    while (peek(parser) != ';') {
        put_proto(&node, 5, parse_attribute(parser));
    }
    return node;
}

static void parse_port(Parser *parser, const Layout *layout, int field, Proto *graph) {
    if (layout->is_function) {
        put_text(graph, field, word(parser));
        return;
    }
    Proto port = {0};
    put_text(&port, 1, word(parser));
    if (peek(parser) != ';') {
        put_proto(&port, 2, parse_declared_type(parser));
    }
    put_proto(graph, field, port);
}

static Proto opset_proto(const char *domain, int64_t version) {
    Proto opset = {0};
    put_text(&opset, 1, domain);
    put_int(&opset, 2, version);
    return opset;
}

static void parse_opset(Parser *parser, const Layout *layout, Proto *graph) {
    const char *domain = isdigit((unsigned char)peek(parser)) ? "" : word(parser);
    Proto opset = opset_proto(domain, strtoll(word(parser), NULL, 10));
    if (layout->is_function) {
        put_proto(graph, 9, opset);
    } else {
        put_proto(&parser->model, 8, opset);
        parser->has_opset |= !*domain;
    }
}

static Proto parse_sparse_tensor(Parser *parser) {
    Proto sparse = {0};
    const char *name = word(parser);
    put_proto(&sparse, 1, tensor_proto(name, parse_value(parser)));
    expect(parser, '@');
    put_proto(&sparse, 2, tensor_proto("", parse_value(parser)));
    expect(parser, '@');
    while (peek(parser) != ';') {
        put_int(&sparse, 3, strtoll(word(parser), NULL, 10));
    }
    return sparse;
}

static void parse_function(Parser *parser) {
    const char *type = word(parser);
    expect(parser, '{');
    Proto function = parse_statements(parser, &function_layout);
    put_qualified(&function, 1, 10, type);
    put_proto(&parser->model, 25, function);
}

static Proto parse_statements(Parser *parser, const Layout *layout) {
    Proto graph = {0};
    while (peek(parser) && !accept(parser, '}')) {
        if (accept_word(parser, "function")) {
            parse_function(parser);
            continue;
        }
        if (accept_word(parser, "opset")) {
            parse_opset(parser, layout, &graph);
        } else if (accept_word(parser, "sparse")) {
            put_proto(&graph, 15, parse_sparse_tensor(parser));
        } else if (accept_word(parser, "input")) {
            parse_port(parser, layout, layout->input, &graph);
        } else if (accept_word(parser, "output")) {
            parse_port(parser, layout, layout->output, &graph);
        } else if (accept_word(parser, "const")) {
            const char *name = word(parser);
            put_proto(&graph, 5, tensor_proto(name, parse_value(parser)));
        } else {
            put_proto(&graph, layout->node, parse_node(parser));
        }
        expect(parser, ';');
    }
    return graph;
}

Bytes encode_model(const char *text) {
    Parser parser = {.at = text, .random = {1}};
    put_int(&parser.model, 1, 10);
    Proto graph = parse_statements(&parser, &graph_layout);
    put_proto(&parser.model, 7, graph);
    if (!parser.has_opset) {
        put_proto(&parser.model, 8, opset_proto("", 21));
    }
    return (Bytes){parser.model.data, parser.model.size};
}

weft_value value_of(const char *text) {
    static atomic_uint seed;
    Parser parser = {.at = text, .random = {++seed}};
    weft_value value = parse_value(&parser);
    CHECK_THAT(!peek(&parser), "too many elements in: %s", text);
    return value;
}

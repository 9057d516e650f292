// Well-formed model files with odd contents. The mutator parses a model, changes its attributes,
// shapes, types, indices, opsets or wiring, and writes it back with every length and size right.
#include <math.h>
#include <string.h>

#include "base/convert.h"
#include "base/table.h"
#include "exercise.h"
#include "onnx/memory_source.h"
#include "onnx/wire.h"
#include "ops/core/operator.h"
#include "support/check.h"

typedef enum {
    LEAF,
    MODEL,
    OPSET,
    GRAPH,
    NODE,
    ATTRIBUTE,
    TENSOR,
    PORT,
    TYPE,
    TENSOR_TYPE,
    DIMS,
    DIM
} Kind;

static const struct {
    Kind parent;
    uint64_t tag;
    Kind child;
} nesting[] = {
    {MODEL, BYTES(7), GRAPH},      {MODEL, BYTES(8), OPSET},      {GRAPH, BYTES(1), NODE},
    {GRAPH, BYTES(5), TENSOR},     {GRAPH, BYTES(11), PORT},      {NODE, BYTES(5), ATTRIBUTE},
    {ATTRIBUTE, BYTES(5), TENSOR}, {ATTRIBUTE, BYTES(6), GRAPH},  {PORT, BYTES(2), TYPE},
    {TYPE, BYTES(1), TENSOR_TYPE}, {TENSOR_TYPE, BYTES(2), DIMS}, {DIMS, BYTES(1), DIM},
};

// One field. A message's fields are its children; other bytes are `data`.
typedef struct Item {
    Kind kind;
    uint64_t tag;
    uint64_t number;
    uint8_t *data;
    size_t size;
    int copies; // How often it is written: 0 deletes it.
    struct Item *parent;
    struct Item *first;
    struct Item *next;
} Item;

enum { MOST_ITEMS = 8192, LARGEST_TENSOR = 4096, DEEPEST = 24 };

typedef struct {
    Item items[MOST_ITEMS];
    size_t count;
    uint8_t *bytes;
    Random random;
    Arena arena;
} Tree;

static Kind child_kind(Kind parent, uint64_t tag) {
    for (size_t i = 0; i < COUNT_OF(nesting); i++) {
        if (nesting[i].parent == parent && nesting[i].tag == tag) {
            return nesting[i].child;
        }
    }
    return LEAF;
}

static void parse(Tree *tree, Item *parent, Message message, int depth) {
    Item **link = &parent->first;
    for (Field field; tree->count < MOST_ITEMS && next_field(&message, &field);) {
        Item *item = &tree->items[tree->count++];
        *item = (Item){.kind = depth < DEEPEST ? child_kind(parent->kind, field.tag) : LEAF,
                       .tag = field.tag,
                       .number = field.number,
                       .data = tree->bytes + field.bytes.at,
                       .size = message_size(field.bytes),
                       .copies = 1,
                       .parent = parent};
        *link = item;
        link = &item->next;
        if (item->kind != LEAF) {
            parse(tree, item, field.bytes, depth + 1);
        }
    }
}

static int64_t odd_integer(Random *random, int64_t old) {
    static const int64_t edges[] = {255,
                                    256,
                                    65536,
                                    INT32_MAX,
                                    INT32_MIN,
                                    (int64_t)1 << 31,
                                    (int64_t)1 << 32,
                                    ((int64_t)1 << 32) + 1,
                                    (int64_t)1 << 62,
                                    INT64_MAX,
                                    INT64_MIN};
    switch (random_int(random, 0, 3)) {
    case 0:
        return edges[random_bits(random) % COUNT_OF(edges)];
    case 1:
        return (int64_t)((uint64_t)old + (uint64_t)(int64_t)random_int(random, -1, 1));
    case 2:
        return random_int(random, -4, 33);
    default:
        return random_int(random, -1, 2);
    }
}

static float odd_float(Random *random) {
    static const float edges[] = {0,    -1,     0.3F,     2,         1e-42F, 1e-9F,
                                  3e9F, -1e30F, INFINITY, -INFINITY, NAN};
    return edges[random_bits(random) % COUNT_OF(edges)];
}

static Item *find_child(const Item *parent, uint64_t tag) {
    Item *item = parent->first;
    while (item && item->tag != tag) {
        item = item->next;
    }
    return item;
}

static DType tensor_type(const Item *tensor) {
    const Item *number = find_child(tensor, VARINT(2));
    DType type = WEFT_UINT8;
    bool is_numeric =
        number && dtype_from_number((int64_t)number->number, &type) == OK && type != WEFT_STRING;
    return is_numeric ? type : WEFT_UINT8;
}

// Repeats or cuts a tensor's raw data to fit its shape and type.
static void refit_tensor(Tree *tree, const Item *tensor) {
    Item *raw = find_child(tensor, BYTES(9));
    uint64_t bits = (uint64_t)dtype_bits(tensor_type(tensor));
    for (const Item *item = tensor->first; item; item = item->next) {
        for (int copy = 0; item->tag == VARINT(1) && copy < item->copies; copy++) {
            bits = size_product(bits, item->number);
        }
    }
    if (raw && bits / 8 <= LARGEST_TENSOR) {
        size_t size = divide_up(bits, 8);
        uint8_t *data = arena_alloc(&tree->arena, size, 1);
        for (size_t i = 0; raw->size > 0 && i < size; i++) {
            data[i] = raw->data[i % raw->size];
        }
        raw->data = data;
        raw->size = size;
    }
}

static void mutate_element(Random *random, const Item *raw) {
    DType type = tensor_type(raw->parent);
    size_t count = raw->size / dtype_size(type);
    uint64_t element = 0;
    if (dtype_in(type, T_FLOAT)) {
        convert(WEFT_FLOAT32, &(float){odd_float(random)}, type, &element, 1);
    } else {
        element = (uint64_t)odd_integer(random, 0);
    }
    if (count > 0) {
        memcpy(raw->data + random_bits(random) % count * dtype_size(type), &element,
               dtype_size(type));
    }
}

static void rename_operator(Random *random, Item *type) {
    // The reader takes a qualified name for an operator's type as well.
    type->data = (uint8_t *)operator_name(1 + (random_bits(random) % (OPERATOR_ID_COUNT - 1)));
    type->size = strlen((const char *)type->data);
}

// Takes the text of another field like it: so an input is rewired, or an attribute renamed.
static void borrow_text(Tree *tree, Item *item) {
    for (int attempt = 0; attempt < 64; attempt++) {
        const Item *other = &tree->items[1 + random_bits(&tree->random) % (tree->count - 1)];
        if (other->kind == LEAF && other->size > 0 && other->parent->kind == item->parent->kind &&
            other->tag <= MAX(item->tag, BYTES(2))) {
            item->data = other->data;
            item->size = random_int(&tree->random, 0, 7) ? other->size : 0;
            return;
        }
    }
}

static void mutate(Tree *tree, Item *item) {
    Random *random = &tree->random;
    Kind owner = item->parent->kind;
    if (item->kind != LEAF || random_int(random, 0, 5) == 0) {
        item->copies = 2 * random_int(random, 0, 1);
    } else if ((item->tag & 7) == 0) {
        item->number = (uint64_t)odd_integer(random, (int64_t)item->number);
    } else if ((item->tag & 7) == 5) {
        memcpy(&item->number, &(float){odd_float(random)}, sizeof(float));
    } else if (owner == TENSOR && item->tag == BYTES(9)) {
        mutate_element(random, item);
    } else if (owner == NODE && item->tag == BYTES(4)) {
        rename_operator(random, item);
    } else if (owner == NODE || owner == ATTRIBUTE) {
        borrow_text(tree, item);
    }
    if (owner == TENSOR) {
        refit_tensor(tree, item->parent);
    }
}

// With no `out`, these only count.
static size_t write_varint(uint8_t *out, size_t at, uint64_t value, size_t least_bytes) {
    for (size_t count = 1;; count++, value >>= 7) {
        bool has_more = value >= 0x80 || count < least_bytes;
        if (out) {
            out[at] = (uint8_t)((value & 0x7F) | (has_more ? 0x80 : 0));
        }
        at++;
        if (!has_more) {
            return at;
        }
    }
}

static size_t write_raw(uint8_t *out, size_t at, const void *data, size_t size) {
    if (out && size > 0) {
        memcpy(out + at, data, size);
    }
    return at + size;
}

static size_t write_fields(const Item *parent, uint8_t *out, size_t at) {
    // A length of fixed width can be filled in afterwards.
    enum { LENGTH_BYTES = 3 };
    for (const Item *item = parent->first; item; item = item->next) {
        for (int copy = 0; copy < item->copies; copy++) {
            at = write_varint(out, at, item->tag, 1);
            if (item->kind != LEAF) {
                size_t end = write_fields(item, out, at + LENGTH_BYTES);
                write_varint(out, at, end - at - LENGTH_BYTES, LENGTH_BYTES);
                at = end;
            } else if ((item->tag & 7) == 0) {
                at = write_varint(out, at, item->number, 1);
            } else if ((item->tag & 7) == 2) {
                at = write_raw(out, write_varint(out, at, item->size, 1), item->data, item->size);
            } else {
                at = write_raw(out, at, &item->number, (item->tag & 7) == 5 ? 4 : 8);
            }
        }
    }
    return at;
}

// Most fields are names. Numbers are where the faults are, so they are drawn more often.
static Item *pick_item(Tree *tree) {
    Item *item = NULL;
    for (int attempt = 0; attempt < 3 && (!item || (item->tag & 7) == 2); attempt++) {
        item = &tree->items[1 + random_bits(&tree->random) % (tree->count - 1)];
        attempt += item->parent->kind == TENSOR && item->tag == BYTES(9) ? 3 : 0;
    }
    return item;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed) {
    static Tree tree;
    static Wire wire;
    tree.count = 1;
    tree.random = (Random){seed};
    tree.items[0] = (Item){.kind = MODEL};
    tree.bytes = arena_copy(&tree.arena, bytes, size);
    weft_source source = memory_source(tree.bytes, size);
    parse(&tree, &tree.items[0], wire_open(&wire, &source), 0);
    for (int changes = random_int(&tree.random, 1, 2); tree.count > 1 && changes > 0; changes--) {
        mutate(&tree, pick_item(&tree));
    }
    if (tree.count > 1 && write_fields(&tree.items[0], NULL, 0) <= most) {
        size = write_fields(&tree.items[0], bytes, 0);
    }
    arena_free(&tree.arena);
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    uint64_t before = mem_use().allocations;
    exercise_model(bytes, size, NULL);
    uint64_t allocations = mem_use().allocations - before;
    exercise_model(bytes, size, "all");
    // Once more, with one of the first attempt's allocations failing.
    mem_fail_after((int64_t)(hash_bytes(bytes, size) % allocations));
    exercise_model(bytes, size, NULL);
    mem_fail_after(-1);
    return 0;
}

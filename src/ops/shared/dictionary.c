#include "ops/shared/dictionary.h"

#include <math.h>
#include <string.h>

#include "base/table.h"

typedef struct DictionarySlot {
    uint64_t bits;
    const char *text;
    uint32_t successor; // The value plus one, so that a zeroed slot is empty.
} DictionarySlot;

Key string_key(String string) {
    return (Key){string.size ? string.data : "", string.size};
}

Key pair_key(uint32_t first, uint32_t second) {
    return (Key){.bits = (uint64_t)first << 32 | second};
}

Key element_key(const Tensor *tensor, size_t index) {
    if (tensor->type == WEFT_STRING) {
        return string_key(((const String *)tensor->data)[index]);
    }
    if (!dtype_in(tensor->type, T_FLOAT)) {
        return (Key){.bits = (uint64_t)tensor_int(tensor, index)};
    }
    double value = tensor_float(tensor, index);
    Key key = {.bits = isnan(value) ? UINT64_MAX : 0};
    if (value < 0 || value > 0) {
        memcpy(&key.bits, &value, sizeof value);
    }
    return key;
}

Status dictionary_create(Arena *arena, size_t capacity, Dictionary *dictionary) {
    uint64_t count = 1;
    while (count <= (uint64_t)capacity + capacity / 2) {
        count *= 2;
    }
    dictionary->mask = (size_t)(count - 1);
    TRY_ALLOC(dictionary->slots = arena_alloc(arena, count, sizeof(DictionarySlot)));
    return OK;
}

// Floats differ in their high bits and integers in their low ones, and both must reach the slot.
static uint32_t hash_number(uint64_t bits) {
    uint64_t product = (bits ^ bits >> 31) * 0x9E3779B97F4A7C15U;
    return (uint32_t)(product >> 32 ^ product >> 47);
}

// The slot that holds `key`, or the empty one where it belongs.
static DictionarySlot *probe(const Dictionary *dictionary, Key key) {
    size_t index = key.text ? hash_bytes(key.text, (size_t)key.bits) : hash_number(key.bits);
    for (;; index++) {
        DictionarySlot *slot = &dictionary->slots[index & dictionary->mask];
        if (!slot->successor || (slot->bits == key.bits && !slot->text == !key.text &&
                                 (!key.text || !memcmp(slot->text, key.text, (size_t)key.bits)))) {
            return slot;
        }
    }
}

void dictionary_put(Dictionary *dictionary, Key key, int32_t value) {
    *probe(dictionary, key) = (DictionarySlot){key.bits, key.text, (uint32_t)value + 1};
}

int32_t dictionary_find(const Dictionary *dictionary, Key key) {
    return (int32_t)(probe(dictionary, key)->successor - 1);
}

Status dictionary_of(Arena *arena, const Tensor *keys, Dictionary *dictionary) {
    size_t count = tensor_count(keys);
    TRY(dictionary_create(arena, count, dictionary));
    for (size_t i = 0; i < count; i++) {
        dictionary_put(dictionary, element_key(keys, i), (int32_t)i);
    }
    return OK;
}

static bool has_ending(const char *name, const char *endings) {
    for (;;) {
        size_t size = strcspn(endings, "|");
        if (size == strlen(name) && !strncmp(name, endings, size)) {
            return true;
        }
        if (!endings[size]) {
            return false;
        }
        endings += size + 1;
    }
}

static Status list_from(const Attribute *attribute, Tensor *list) {
    static const uint8_t types[ATTRIBUTE_OTHER + 1] = {
        [ATTRIBUTE_FLOAT] = WEFT_FLOAT32, [ATTRIBUTE_FLOATS] = WEFT_FLOAT32,
        [ATTRIBUTE_INT] = WEFT_INT64,     [ATTRIBUTE_INTS] = WEFT_INT64,
        [ATTRIBUTE_STRING] = WEFT_STRING, [ATTRIBUTE_STRINGS] = WEFT_STRING,
    };
    size_t count = attribute->count;
    list->type = types[attribute->kind];
    list->data = (void *)attribute->items;
    if (attribute->tensor) {
        TRY(constant_load(attribute->tensor));
        count = tensor_count(&attribute->tensor->tensor);
        list->type = attribute->tensor->tensor.type;
        list->data = attribute->tensor->tensor.data;
    }
    REQUIRE(list->type, "attribute '%s' is not a list", attribute->name);
    list->kind = count ? WEFT_TENSOR : WEFT_NONE;
    list->shape.dims[0] = (int64_t)count;
    return OK;
}

Status attribute_list(Node *node, const char *stem, const char *endings, Tensor *list) {
    const Tensor absent = {.type = WEFT_FLOAT32, .shape.rank = 1, .buffer = &constant_buffer};
    size_t stem_size = strlen(stem);
    *list = absent;
    for (const Attribute *attribute = node->attributes; attribute; attribute = attribute->next) {
        Tensor found = absent;
        if (!strncmp(attribute->name, stem, stem_size) &&
            has_ending(attribute->name + stem_size, endings)) {
            TRY(list_from(attribute, &found));
        }
        if (is_present(&found)) {
            REQUIRE(!is_present(list), "it has more than one attribute %s(%s)", stem, endings);
            *list = found;
        }
    }
    return OK;
}

Status required_list(Node *node, const char *stem, const char *endings, TypeSet types,
                     Tensor *list) {
    TRY(attribute_list(node, stem, endings, list));
    REQUIRE(is_present(list), "it needs an attribute %s(%s) that is not empty", stem, endings);
    REQUIRE(dtype_in(list->type, types), "attribute %s(%s) cannot hold %s", stem, endings,
            dtype_name(list->type));
    return OK;
}

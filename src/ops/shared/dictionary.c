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

TypeSet comparable_types(DType type) {
    if (type == WEFT_STRING) {
        return T_STRING;
    }
    return dtype_in(type, T_FLOAT) ? T_FLOAT : T_INTEGER;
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

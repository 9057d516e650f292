#include "base/table.h"

#include <string.h>

#include "base/memory.h"

typedef struct TableEntry {
    const void *key;
    size_t size;
    uint32_t hash;
    void *value;
} TableEntry;

uint32_t hash_bytes(const void *bytes, size_t size) {
    // FNV-1a, with the high bits folded in because tables use the low ones.
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < size; i++) {
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 16777619U;
    }
    return hash ^ hash >> 15;
}

// The entry that holds `wanted`'s key, or the empty one where it belongs.
static TableEntry *probe(const Table *table, const TableEntry *wanted) {
    for (size_t index = wanted->hash;; index++) {
        TableEntry *entry = &table->entries[index & (table->capacity - 1)];
        if (!entry->value || (entry->hash == wanted->hash && entry->size == wanted->size &&
                              (!entry->size || !memcmp(entry->key, wanted->key, entry->size)))) {
            return entry;
        }
    }
}

static Status grow(Table *table) {
    Table grown = {.capacity = MAX(table->capacity * 2, 16), .count = table->count};
    TRY_ALLOC(grown.entries = mem_zeroed(grown.capacity, sizeof(TableEntry)));
    for (size_t i = 0; i < table->capacity; i++) {
        if (table->entries[i].value) {
            *probe(&grown, &table->entries[i]) = table->entries[i];
        }
    }
    mem_free(table->entries);
    *table = grown;
    return OK;
}

void *table_get(const Table *table, const void *key, size_t size) {
    TableEntry wanted = {.key = key, .size = size, .hash = hash_bytes(key, size)};
    return table->count ? probe(table, &wanted)->value : NULL;
}

Status table_put(Table *table, const void *key, size_t size, void *value) {
    if (table->count >= table->capacity / 4 * 3) {
        TRY(grow(table));
    }
    TableEntry wanted = {.key = key, .size = size, .hash = hash_bytes(key, size), .value = value};
    TableEntry *entry = probe(table, &wanted);
    table->count += !entry->value;
    *entry = wanted;
    return OK;
}

void table_free(Table *table) {
    mem_free(table->entries);
    *table = (Table){0};
}

#include "base/table.h"

#include <string.h>

#include "base/limits.h"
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

static size_t room_for_entries(size_t capacity) {
    return capacity / 4 * 3;
}

// A slot has its entry's number, from 1, in its low bits, and the rest of the entry's hash above.
// So a search reads little memory: a few slots, and only the entry that it is looking for.
static TableEntry *entry_of(const Table *table, uint32_t slot) {
    return &table->entries[(slot & (table->capacity - 1)) - 1];
}

// The slot of `wanted`'s key, or the empty one where it belongs, or NULL if that is too far.
static uint32_t *probe(const Table *table, const TableEntry *wanted) {
    for (uint32_t step = 0; step < MAX_COLLISIONS; step++) {
        uint32_t *slot = &table->slots[(wanted->hash + step) & (table->capacity - 1)];
        if (!*slot) {
            return slot;
        }
        const TableEntry *entry = entry_of(table, *slot);
        if ((*slot ^ wanted->hash) < table->capacity && entry->size == wanted->size &&
            (!entry->size || !memcmp(entry->key, wanted->key, entry->size))) {
            return slot;
        }
    }
    return NULL;
}

Status too_many_collisions(void) {
    return invalid("keys that collide in a hash table are past the limit of %d", MAX_COLLISIONS);
}

static Status place(Table *table, const TableEntry *entry) {
    uint32_t *slot = probe(table, entry);
    if (!slot) {
        return too_many_collisions();
    }
    if (!*slot) {
        *slot = (uint32_t)((entry->hash & ~(table->capacity - 1)) | ++table->count);
    }
    *entry_of(table, *slot) = *entry;
    return OK;
}

static Status grow(Table *table) {
    Table grown = {.capacity = MAX(table->capacity * 2, 16)};
    grown.slots = mem_zeroed(grown.capacity, sizeof(uint32_t));
    grown.entries = mem_alloc(room_for_entries(grown.capacity), sizeof(TableEntry));
    Status status = grown.slots && grown.entries ? OK : WEFT_OUT_OF_MEMORY;
    for (size_t i = 0; status == OK && i < table->count; i++) {
        status = place(&grown, &table->entries[i]);
    }
    table_free(status == OK ? table : &grown);
    if (status == OK) {
        *table = grown;
    }
    return status;
}

void *table_get(const Table *table, const void *key, size_t size) {
    if (table->count == 0) {
        return NULL;
    }
    const uint32_t *slot = probe(table, &(TableEntry){key, size, hash_bytes(key, size), NULL});
    return slot && *slot ? entry_of(table, *slot)->value : NULL;
}

Status table_put(Table *table, const void *key, size_t size, void *value) {
    if (table->count >= room_for_entries(table->capacity)) {
        TRY(grow(table));
    }
    return place(table, &(TableEntry){key, size, hash_bytes(key, size), value});
}

void table_free(Table *table) {
    mem_free(table->slots);
    mem_free(table->entries);
    *table = (Table){0};
}

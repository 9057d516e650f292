// A hash table from byte strings to pointers. It borrows its keys, and never shrinks.
#pragma once

#include "base/status.h"

// Zero-initialized is empty.
typedef struct {
    uint32_t *slots;
    struct TableEntry *entries; // In the order in which they came.
    size_t capacity;            // Of the slots.
    size_t count;
} Table;

uint32_t hash_bytes(const void *bytes, size_t size);
// The refusal of keys that were made to collide, which would take quadratic time.
Status too_many_collisions(void);

// The value stored under a key, or NULL.
void *table_get(const Table *table, const void *key, size_t size);
// Stores a value that is not NULL, replacing any other under the key.
Status table_put(Table *table, const void *key, size_t size, void *value);
void table_free(Table *table);

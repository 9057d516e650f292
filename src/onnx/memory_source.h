// A source over bytes that the caller keeps until it is closed.
#pragma once

#include <string.h>

#include "weft.h"

static inline weft_status read_memory(void *bytes, uint64_t offset, size_t length,
                                      void *destination) {
    memcpy(destination, (const char *)bytes + offset, length);
    return WEFT_OK;
}

static inline weft_source memory_source(const void *bytes, size_t size) {
    return (weft_source){.size = size, .read = read_memory, .user = (void *)bytes};
}

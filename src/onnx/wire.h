// The protobuf wire format, read through a small window so that a file is never held whole.
//
// A Wire remembers its first failure, after which every message looks finished. So a reader loops
// over fields without checking, and returns `wire->status` before it trusts what it has gathered.
#pragma once

#include "base/dtype.h"
#include "base/memory.h"

typedef struct {
    const weft_source *source;
    Status status;
    uint64_t window_start;
    size_t window_size;
    uint8_t window[16384];
} Wire;

// The bytes of a message, string or packed list that are still to be read.
typedef struct {
    Wire *wire;
    uint64_t at;
    uint64_t end;
} Message;

// A field's number and wire type together, as the file has them. Switching on the tag means that a
// field of an unexpected type is skipped as unknown, which is what protobuf prescribes.
#define VARINT(number) ((number) << 3)
#define FIXED64(number) ((number) << 3 | 1)
#define BYTES(number) ((number) << 3 | 2)
#define FIXED32(number) ((number) << 3 | 5)

typedef struct {
    uint64_t tag;
    uint64_t number; // The bits of a varint or a fixed-width field.
    Message bytes;   // The contents of a length-delimited one.
} Field;

Message wire_open(Wire *wire, const weft_source *source);
bool next_field(Message *message, Field *field);
// Skips to the next field that has this tag.
bool next_tagged(Message *message, uint64_t tag, Field *field);
// The last field that has this tag. If there is none, `field` is empty.
bool find_field(Message message, uint64_t tag, Field *field);
size_t count_fields(Message message, uint64_t tag);

// The items of a repeated number, whether they are packed, separate or both.
typedef struct {
    Message rest;
    Message packed;
    uint64_t tag; // Of a separate item.
} Numbers;

Numbers numbers_in(Message message, uint64_t tag);
bool next_number(Numbers *numbers, uint64_t *bits);
size_t count_numbers(Numbers numbers);

static inline uint64_t message_size(Message message) {
    return message.end - message.at;
}

Status read_bytes(Message bytes, void *destination);
// A terminated copy.
Status read_string(Message bytes, Arena *arena, String *string);
// The same for a name, which must not hold a zero byte.
Status read_name(Message bytes, Arena *arena, const char **name);
// The name in the field that has this tag, or "" if there is none.
Status find_name(Message message, uint64_t tag, Arena *arena, const char **name);

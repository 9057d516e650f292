// Cuts every string of a tensor into pieces, for StringSplit and Tokenizer.
#pragma once

#include "ops/core/call.h"

// The pieces of one string. They borrow its characters.
typedef struct {
    String *items;
    size_t count;
} Pieces;

void add_piece(Pieces *pieces, String text, size_t begin, size_t end);

typedef struct {
    // It adds at most one piece more than the string has bytes.
    void (*cut)(const Call *call, void *work, String text, Pieces *pieces);
    void *work;
    String padding;
    bool has_marks; // Whether pieces stand between the control characters STX and ETX.
} Cutter;

// Makes output 0, which is input 0 with one more axis, as long as the most pieces of any string.
// `counts` may be NULL, or gets each string's number of pieces.
Status cut_strings(Call *call, const Cutter *cutter, int64_t *counts);

// A string attribute, which may hold null characters. It is empty if absent.
String string_attribute(struct Node *node, const char *name);

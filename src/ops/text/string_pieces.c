#include "ops/text/string_pieces.h"

#include "graph/graph.h"

void add_piece(Pieces *pieces, String text, size_t begin, size_t end) {
    pieces->items[pieces->count++] = (String){begin < end ? text.data + begin : "", end - begin};
}

static void fill_row(const Cutter *cutter, const Pieces *pieces, String *items, size_t width) {
    const String marks = {"\x02\x03", 2};
    Pieces row = {items, 0};
    if (cutter->has_marks) {
        add_piece(&row, marks, 0, 1);
    }
    for (size_t i = 0; i < pieces->count; i++) {
        items[row.count++] = pieces->items[i];
    }
    if (cutter->has_marks) {
        add_piece(&row, marks, 1, 2);
    }
    while (row.count < width) {
        add_piece(&row, cutter->padding, 0, cutter->padding.size);
    }
}

Status cut_strings(Call *call, const Cutter *cutter, int64_t *counts) {
    const String *texts = call->in[0]->data;
    size_t count = tensor_count(call->in[0]);
    uint64_t most = count;
    for (size_t i = 0; i < count; i++) {
        most += texts[i].size;
    }
    Pieces *cuts = call_temporary(call, count, sizeof(Pieces));
    String *unused = call_temporary(call, most, sizeof(String));
    TRY_ALLOC(cuts && unused);
    size_t width = 0;
    for (size_t i = 0; i < count; i++) {
        cuts[i] = (Pieces){unused, 0};
        cutter->cut(call, cutter->work, texts[i], &cuts[i]);
        unused += cuts[i].count;
        width = MAX(width, cuts[i].count);
        if (counts) {
            counts[i] = (int64_t)cuts[i].count;
        }
    }
    width += width && cutter->has_marks ? 2 : 0;

    Shape shape = call->in[0]->shape;
    TRY(check_rank_limit(shape.rank + 1));
    shape.dims[shape.rank++] = (int64_t)width;
    TRY(create_output(call, 0, WEFT_STRING, &shape));
    for (size_t i = 0; i < count && width > 0; i++) {
        fill_row(cutter, &cuts[i], (String *)call->out[0]->data + i * width, width);
    }
    return OK;
}

String string_attribute(struct Node *node, const char *name) {
    if (!node_string(node, name, NULL)) {
        return (String){"", 0};
    }
    return *(const String *)attribute_find(node->attributes, name)->items;
}

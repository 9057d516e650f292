#include "ops/shared/pieces.h"

#include "graph/graph.h"

void add_piece(Pieces *pieces, String text, size_t begin, size_t end) {
    if (pieces->items) {
        pieces->items[pieces->count] = (String){begin < end ? text.data + begin : "", end - begin};
    }
    pieces->count++;
}

Status cut_strings(Call *call, const Cutter *cutter, int64_t *counts) {
    const String marks = {"\x02\x03", 2};
    const String *texts = call->in[0]->data;
    size_t count = tensor_count(call->in[0]);
    size_t width = 0;
    for (size_t i = 0; i < count; i++) {
        Pieces pieces = {0};
        cutter->cut(call, cutter->work, texts[i], &pieces);
        width = MAX(width, pieces.count);
        if (counts) {
            counts[i] = (int64_t)pieces.count;
        }
    }
    width += width && cutter->has_marks ? marks.size : 0;

    Shape shape = call->in[0]->shape;
    TRY(check_rank_limit(shape.rank + 1));
    shape.dims[shape.rank++] = (int64_t)width;
    TRY(create_output(call, 0, WEFT_STRING, &shape));
    for (size_t i = 0; i < count && width > 0; i++) {
        Pieces pieces = {.items = (String *)call->out[0]->data + i * width};
        if (cutter->has_marks) {
            add_piece(&pieces, marks, 0, 1);
        }
        cutter->cut(call, cutter->work, texts[i], &pieces);
        if (cutter->has_marks) {
            add_piece(&pieces, marks, 1, 2);
        }
        while (pieces.count < width) {
            add_piece(&pieces, cutter->padding, 0, cutter->padding.size);
        }
    }
    return OK;
}

String string_attribute(struct Node *node, const char *name) {
    if (!node_string(node, name, NULL)) {
        return (String){"", 0};
    }
    return *(const String *)attribute_find(node->attributes, name)->items;
}

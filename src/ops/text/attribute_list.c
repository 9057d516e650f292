#include "ops/text/attribute_list.h"

#include <string.h>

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

#include "value.h"

#include "base/convert.h"

#include <inttypes.h>

enum { SHOWN_STRING_BYTES = 60 };

size_t value_count(const weft_value *value) {
    size_t count = 1;
    for (int axis = 0; axis < value->rank; axis++) {
        count *= (size_t)value->dims[axis];
    }
    return count;
}

static const void *element_at(const weft_value *value, size_t index) {
    return (const char *)value->data + index * dtype_size(value->type);
}

double value_number(const weft_value *value, size_t index) {
    double number = 0;
    convert(value->type, element_at(value, index), WEFT_FLOAT64, &number, 1);
    return number;
}

void describe_value(Text *text, const weft_value *value) {
    switch (value->kind) {
    case WEFT_NONE:
        text_add(text, "none");
        break;
    case WEFT_SEQUENCE:
        text_add(text, "sequence of %zu", value_count(value));
        break;
    case WEFT_MAP:
        text_add(text, "map of %zu", value_count(value->data));
        break;
    case WEFT_TENSOR:
        text_add(text, "%s [", dtype_name(value->type));
        for (int axis = 0; axis < value->rank; axis++) {
            text_add(text, "%s%" PRId64, axis ? "," : "", value->dims[axis]);
        }
        text_add(text, "]");
    }
}

static void describe_string(Text *text, const String *string) {
    size_t shown = MIN(string->size, SHOWN_STRING_BYTES);
    while (shown > 0 && shown < string->size && (string->data[shown] & 0xC0) == 0x80) {
        shown--;
    }
    text_add(text, "\"%.*s%s\"", (int)shown, shown ? string->data : "",
             shown < string->size ? "..." : "");
}

void describe_element(Text *text, const weft_value *value, size_t index, int digits) {
    const void *element = element_at(value, index);
    if (value->type == WEFT_STRING) {
        describe_string(text, element);
    } else if (value->type == WEFT_BOOL) {
        text_add(text, "%s", *(const uint8_t *)element ? "true" : "false");
    } else if (value->type == WEFT_INT64) {
        text_add(text, "%" PRId64, *(const int64_t *)element);
    } else if (value->type == WEFT_UINT64) {
        text_add(text, "%" PRIu64, *(const uint64_t *)element);
    } else if (dtype_in(value->type, T_INTEGER)) {
        text_add(text, "%.0f", value_number(value, index));
    } else {
        text_add(text, "%.*g", digits, value_number(value, index));
    }
}

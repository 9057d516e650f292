#include "compare.h"

#include "value.h"

#include <math.h>
#include <string.h>

enum { FLOAT32_DIGITS = 9 };

static double bound_at(Tolerance tolerance, size_t index, double expected) {
    return tolerance.bounds ? value_number(tolerance.bounds, index)
                            : tolerance.absolute + tolerance.relative * fabs(expected);
}

static bool elements_agree(const weft_value *actual, size_t actual_index,
                           const weft_value *expected, size_t index, Tolerance tolerance) {
    if (expected->type == WEFT_STRING) {
        String a = ((const String *)actual->data)[actual_index];
        String b = ((const String *)expected->data)[index];
        return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
    }
    if (!dtype_in(expected->type, T_FLOAT | T_SMALL_FLOAT)) {
        size_t size = dtype_size(expected->type);
        return memcmp((const char *)actual->data + actual_index * size,
                      (const char *)expected->data + index * size, size) == 0;
    }
    double a = value_number(actual, actual_index);
    double b = value_number(expected, index);
    if (!isfinite(b)) {
        return a == b || (isnan(a) && isnan(b));
    }
    return fabs(a - b) <= bound_at(tolerance, index, b);
}

static Status fail_with(Text *text) {
    Status status = text->status == OK ? invalid("%s", text_chars(text)) : text->status;
    text_free(text);
    return status;
}

static double largest_magnitude(const weft_value *tensor) {
    size_t count = dtype_in(tensor->type, T_FLOAT | T_SMALL_FLOAT) ? value_count(tensor) : 0;
    double largest = 0;
    for (size_t i = 0; i < count; i++) {
        double magnitude = fabs(value_number(tensor, i));
        largest = isfinite(magnitude) ? fmax(largest, magnitude) : largest;
    }
    return largest;
}

static Status compare_elements(const weft_value *actual, const weft_value *expected,
                               Tolerance tolerance) {
    size_t count = value_count(expected);
    tolerance.absolute += tolerance.of_largest * largest_magnitude(expected);
    size_t misses = 0;
    size_t first = 0;
    for (size_t i = 0; i < count; i++) {
        if (!elements_agree(actual, i, expected, i, tolerance) && misses++ == 0) {
            first = i;
        }
    }
    if (misses == 0) {
        return OK;
    }
    Text text = {0};
    text_add(&text, "element %zu is ", first);
    describe_element(&text, actual, first, FLOAT32_DIGITS);
    text_add(&text, ", not ");
    describe_element(&text, expected, first, FLOAT32_DIGITS);
    if (tolerance.bounds && dtype_in(expected->type, T_FLOAT | T_SMALL_FLOAT)) {
        text_add(&text, " within %.3g", value_number(tolerance.bounds, first));
    }
    text_add(&text, " (%zu of %zu differ)", misses, count);
    return fail_with(&text);
}

static bool shapes_agree(const weft_value *a, const weft_value *b) {
    if (a->kind != b->kind || a->kind == WEFT_NONE) {
        return a->kind == b->kind;
    }
    return a->rank == b->rank &&
           (a->rank == 0 || memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims) == 0);
}

static bool forms_agree(const weft_value *a, const weft_value *b) {
    return shapes_agree(a, b) && (a->kind != WEFT_TENSOR || a->type == b->type);
}

Status check_bounds(const weft_value *bounds, const weft_value *expected) {
    REQUIRE(expected->kind == WEFT_TENSOR || expected->kind == WEFT_SEQUENCE,
            "only tensors and sequences of them can have tolerances");
    REQUIRE(shapes_agree(bounds, expected), "its shape is not that of the expected output");
    size_t count = value_count(bounds);
    if (bounds->kind == WEFT_SEQUENCE) {
        const weft_value *items = bounds->data;
        const weft_value *expected_items = expected->data;
        for (size_t i = 0; i < count; i++) {
            TRY(check_bounds(&items[i], &expected_items[i]));
        }
        return OK;
    }
    REQUIRE(dtype_in(bounds->type, T_FLOAT), "it holds %s, not floats", dtype_name(bounds->type));
    for (size_t i = 0; i < count; i++) {
        REQUIRE(value_number(bounds, i) >= 0, "element %zu is not a number of 0 or more", i);
    }
    return OK;
}

// A map has no order, so each expected key is looked for among the actual ones.
static Status compare_maps(const weft_value *actual, const weft_value *expected,
                           Tolerance tolerance) {
    REQUIRE(forms_agree(&actual[0], &expected[0]) && forms_agree(&actual[1], &expected[1]),
            "the map has %zu %s keys, not %zu %s keys, or values of another type",
            value_count(actual), dtype_name(actual->type), value_count(expected),
            dtype_name(expected->type));
    size_t count = value_count(expected);
    for (size_t i = 0; i < count; i++) {
        bool is_found = false;
        for (size_t step = 0; step < count && !is_found; step++) {
            size_t j = (i + step) % count;
            is_found = elements_agree(&actual[0], j, &expected[0], i, tolerance) &&
                       elements_agree(&actual[1], j, &expected[1], i, tolerance);
        }
        REQUIRE(is_found, "the map lacks the expected entry %zu, or has another value there", i);
    }
    return OK;
}

Status compare_values(const weft_value *actual, const weft_value *expected, Tolerance tolerance) {
    if (!forms_agree(actual, expected)) {
        Text text = {0};
        text_add(&text, "it is ");
        describe_value(&text, actual);
        text_add(&text, ", not ");
        describe_value(&text, expected);
        return fail_with(&text);
    }
    if (expected->kind == WEFT_TENSOR) {
        return compare_elements(actual, expected, tolerance);
    }
    const weft_value *actual_items = actual->data;
    const weft_value *expected_items = expected->data;
    if (expected->kind == WEFT_MAP) {
        return compare_maps(actual_items, expected_items, tolerance);
    }
    const weft_value *item_bounds = tolerance.bounds ? tolerance.bounds->data : NULL;
    for (size_t i = 0; expected->kind == WEFT_SEQUENCE && i < value_count(expected); i++) {
        tolerance.bounds = item_bounds ? &item_bounds[i] : NULL;
        Status status = compare_values(&actual_items[i], &expected_items[i], tolerance);
        if (status != OK) {
            prefix_error("item %zu: ", i);
            return status;
        }
    }
    return OK;
}

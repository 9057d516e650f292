// Any bytes are read as a .npy file or refused, and what is read survives being written and read.
#define _POSIX_C_SOURCE 200809L

#include "compare.h"
#include "npy.h"
#include "support/check.h"

#include <stdlib.h>

static void check_round_trip(const weft_value *tensor, Arena *arena) {
    char *bytes = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&bytes, &size);
    CHECK(file);
    Status status = npy_write(file, tensor);
    CHECK_EQUAL(fclose(file), 0);
    if (status == OK) {
        weft_value copy;
        CHECK_THAT(npy_parse(bytes, size, arena, &copy) == OK, "%s", weft_error());
        CHECK_THAT(compare_values(&copy, tensor, (Tolerance){0}) == OK, "%s", weft_error());
    } else {
        CHECK_CONTAINS(weft_error(), "not UTF-8");
    }
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Arena arena = {0};
    weft_value tensor;
    if (npy_parse(bytes, size, &arena, &tensor) == OK) {
        check_round_trip(&tensor, &arena);
    }
    arena_free(&arena);
    return 0;
}

#include "ops/sort/sort_keys.h"

#include "kernels/elementwise/cast_loops.h"
#include "kernels/sort/rank.h"
#include "ops/elementwise/arithmetic.h"

void convert_to_keys(DType type, const void *elements, uint64_t *keys, size_t count) {
    DType wide = wide_type(type);
    cast_elements(type, elements, wide, keys, count);
    for (size_t i = 0; i < count && wide == WEFT_FLOAT64; i++) {
        keys[i] = float_key((WideElement){.natural = keys[i]}.real);
    }
    for (size_t i = 0; i < count && wide == WEFT_INT64; i++) {
        keys[i] ^= (uint64_t)1 << 63;
    }
}

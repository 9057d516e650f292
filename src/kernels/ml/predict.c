#include "kernels/ml/predict.h"

#include "kernels/simd/simd.h"

void trees_descend(const Branch *branches, const double *const rows[TREE_LANES],
                   uint32_t at[TREE_LANES]) {
    uint32_t places[TREE_LANES];
    memcpy(places, at, sizeof places);
    for (uint32_t moves = 1; moves;) {
        moves = 0;
        SIMD_UNROLL
        for (int lane = 0; lane < TREE_LANES; lane++) {
            const Branch *branch = &branches[places[lane]];
            uint32_t next = branch->next + (rows[lane][branch->feature] <= branch->threshold);
            moves |= next ^ places[lane];
            places[lane] = next;
            // Otherwise the compiler joins the lanes in vectors, and each waits for the slowest.
            SIMD_OPAQUE(places[lane]);
            SIMD_OPAQUE(moves);
        }
    }
    memcpy(at, places, sizeof places);
}

void f32_squared_distances(const float *point, const float *vectors, size_t count, size_t size,
                           float *distances) {
    for (size_t i = 0; i < count; i++, vectors += size) {
        f32x4 sums = {0};
        SIMD_NO_UNROLL
        for (size_t k = 0; k < size; k += 4) {
            f32x4 gap =
                f32x4_load_partial(point + k, size - k) - f32x4_load_partial(vectors + k, size - k);
            sums = f32x4_madd(gap, gap, sums);
        }
        distances[i] = f32x4_sum_lanes(sums);
    }
}

// A run is as many values as are tested for zeros at once.
enum { RUN = 16, MOST_NONZEROS = 1024 };

SIMD_INLINE bool is_zero_run(const float *values) {
    i32x4 bits = {0};
    SIMD_UNROLL
    for (size_t k = 0; k < RUN; k += 4) {
        bits |= (i32x4)f32x4_load(values + k);
    }
    return !i32x4_any(bits);
}

// Lists where the values are not zero. Past about one in a run, a dense product is the quicker.
static bool find_nonzeros(const float *values, size_t size, uint32_t *places, size_t *count) {
    size_t found = 0;
    for (size_t first = 0; first < size; first += RUN) {
        size_t end = size - first < RUN ? size : first + RUN;
        if (end - first == RUN && is_zero_run(values + first)) {
            continue;
        }
        if (found >= RUN + first / RUN || found > MOST_NONZEROS - RUN) {
            return false;
        }
        SIMD_NO_UNROLL
        for (size_t k = first; k < end; k++) {
            places[found] = (uint32_t)k;
            found += values[k] != 0;
        }
    }
    *count = found;
    return true;
}

bool f32_sparse_products(const float *point, const float *vectors, size_t count, size_t size,
                         float *products) {
    uint32_t places[MOST_NONZEROS];
    size_t found = 0;
    if (!find_nonzeros(point, size, places, &found)) {
        return false;
    }
    for (size_t i = 0; i < count; i++, vectors += size) {
        float sum = 0;
        SIMD_NO_UNROLL
        for (size_t k = 0; k < found; k++) {
            sum += point[places[k]] * vectors[places[k]];
        }
        products[i] = sum;
    }
    return true;
}

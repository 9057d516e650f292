#include "kernels/predict.h"

#include "kernels/simd.h"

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

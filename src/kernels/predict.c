#include "kernels/predict.h"

#include "kernels/simd.h"

void trees_descend(const Branch *branches, const double *const rows[TREE_LANES],
                   uint32_t at[TREE_LANES]) {
    for (uint32_t moves = 1; moves;) {
        moves = 0;
        SIMD_UNROLL
        for (int lane = 0; lane < TREE_LANES; lane++) {
            const Branch *branch = &branches[at[lane]];
            uint32_t next = branch->next + (rows[lane][branch->feature] <= branch->threshold);
            moves |= next ^ at[lane];
            at[lane] = next;
        }
    }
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

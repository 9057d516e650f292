#include "kernels/blend.h"

#include "kernels/simd.h"

SIMD_INLINE float blend_one(const float *from, const Tap *taps, size_t tap_count, size_t width) {
    float sum = 0;
    for (size_t t = 0; t < tap_count; t++) {
        if (taps[t].pixel >= 0) {
            sum += from[(size_t)taps[t].pixel * width] * taps[t].weight;
        }
    }
    return sum;
}

SIMD_INLINE void blend_vectors(float *to, const float *from, const Tap *taps, size_t tap_count,
                               size_t width, size_t vectors) {
    f32x4 sums[4] = {0};
    SIMD_NO_UNROLL
    for (size_t t = 0; t < tap_count; t++) {
        if (taps[t].pixel < 0) {
            continue;
        }
        const float *pixel = from + (size_t)taps[t].pixel * width;
        f32x4 weight = f32x4_load_splat(&taps[t].weight);
        SIMD_UNROLL
        for (size_t v = 0; v < vectors; v++) {
            sums[v] = f32x4_madd(f32x4_load(pixel + 4 * v), weight, sums[v]);
        }
    }
    SIMD_UNROLL
    for (size_t v = 0; v < vectors; v++) {
        f32x4_store(to + 4 * v, sums[v]);
    }
}

static SIMD_NOINLINE void blend_wide(float *to, const float *from, const Tap *taps, size_t count,
                                     size_t tap_count, size_t width) {
    for (size_t i = 0; i < count; i++, to += width, taps += tap_count) {
        size_t at = 0;
        for (; at + 16 <= width; at += 16) {
            blend_vectors(to + at, from + at, taps, tap_count, width, 4);
        }
        for (; at < width; at += 4) {
            // The last vector steps back over its neighbour.
            size_t start = at + 4 <= width ? at : width - 4;
            blend_vectors(to + start, from + start, taps, tap_count, width, 1);
        }
    }
}

void f32_blend(float *to, const float *from, const Tap *taps, size_t count, size_t tap_count,
               size_t width) {
    if (width >= 4) {
        blend_wide(to, from, taps, count, tap_count, width);
    } else if (width == 1 && tap_count == 2) {
        for (size_t i = 0; i < count; i++) {
            to[i] = blend_one(from, taps + 2 * i, 2, 1);
        }
    } else {
        for (size_t i = 0; i < count; i++, taps += tap_count) {
            SIMD_NO_UNROLL
            for (size_t channel = 0; channel < width; channel++) {
                *to++ = blend_one(from + channel, taps, tap_count, width);
            }
        }
    }
}

void f32_merge_weighted(float *to, const float *from, float weight, size_t width,
                        bool keeps_larger) {
    f32x4 weights = f32x4_splat(weight);
    for (size_t at = 0; at < width; at += 4) {
        f32x4 term = f32x4_load_partial(from + at, width - at) * weights;
        f32x4 held = f32x4_load_partial(to + at, width - at);
        f32x4_store_partial(to + at, keeps_larger ? f32x4_pmax(held, term) : held + term,
                            width - at);
    }
}

// Lays out the weights of the n-bit matrix product.
#include "kernels/nbits/nbits_layout.h"

#include <float.h>

#include "base/status.h"

static size_t block_offset(const NBitsLayout *layout, size_t column, size_t index) {
    return ((column / NBITS_PANEL_WIDTH * layout->blocks) + index) * nbits_block_bytes(layout);
}

// Exchanges the bits under `mask` with those `distance` above them.
static uint32_t swap_bits(uint32_t word, uint32_t mask, uint32_t distance) {
    uint32_t difference = (word ^ (word >> distance)) & mask;
    return word ^ difference ^ (difference << distance);
}

// Moves a word's even codes to its low half, and its odd codes to its high half.
static uint32_t part_codes(uint32_t word, uint32_t bits) {
    word = bits <= 2 ? swap_bits(word, 0x0C0C0C0C, 2) : word;
    word = bits <= 4 ? swap_bits(word, 0x00F000F0, 4) : word;
    return swap_bits(word, 0x0000FF00, 8);
}

void nbits_put(const NBitsLayout *layout, uint8_t *pack, size_t column, size_t index,
               const NBitsBlock *block) {
    size_t lane = column % NBITS_PANEL_WIDTH;
    uint8_t *target = pack + block_offset(layout, column, index);
    memcpy(target + (lane * sizeof(float)), &block->scale, sizeof(float));
    target += NBITS_SCALES_SIZE;
    const uint8_t *codes = block->codes;
    SIMD_NO_UNROLL for (size_t left = nbits_codes_size(layout); left > 0; left -= NBITS_STEP_SIZE) {
        uint32_t lanes;
        memcpy(&lanes, codes, sizeof lanes);
        codes += sizeof lanes;
        lanes = part_codes(lanes, layout->bits);
        memcpy(target + (lane * sizeof lanes), &lanes, sizeof lanes);
        target += NBITS_STEP_SIZE;
    }
    if (layout->has_zeros) {
        target[lane] = block->zero;
    }
}

void nbits_dequantize(const NBitsLayout *layout, const uint8_t *pack, size_t column, size_t depth,
                      float *weights) {
    size_t lane = column % NBITS_PANEL_WIDTH;
    uint32_t bits = layout->bits;
    for (size_t first = 0; first < depth; first += layout->block_size) {
        const uint8_t *block = pack + block_offset(layout, column, first / layout->block_size);
        const uint8_t *codes = block + NBITS_SCALES_SIZE;
        float scale;
        memcpy(&scale, block + (lane * sizeof scale), sizeof scale);
        int32_t zero = layout->has_zeros ? codes[nbits_codes_size(layout) + lane] : 1 << (bits - 1);
        SIMD_NO_UNROLL for (size_t k = 0; k < layout->block_size && first + k < depth; k++) {
            size_t bit = k / 2 * bits;
            uint32_t lanes;
            memcpy(&lanes, codes + (bit / 16 * NBITS_STEP_SIZE) + (lane * sizeof lanes),
                   sizeof lanes);
            uint32_t code = (lanes >> ((k % 2 * 16) + (bit % 16))) & ((1U << bits) - 1);
            weights[first + k] = (float)((int32_t)code - zero) * scale;
        }
    }
}

void nbits_decode_blocks(const NBitsLayout *layout, const uint8_t *block, size_t count,
                         float *weights) {
    NBitsLayout own = *layout;
    i16x8 mask = i16x8_constant((1 << own.bits) - 1);
    SIMD_NO_UNROLL for (; count > 0; count--, block += nbits_block_bytes(&own)) {
        const uint8_t *codes = block + NBITS_SCALES_SIZE;
        const uint8_t *end = codes + nbits_codes_size(&own);
        i16x8 zeros[2];
        nbits_load_zero_pairs(&own, end, zeros);
        f32x4 scales[2] = {(f32x4)u8x16_load(block), (f32x4)u8x16_load(block + sizeof(f32x4))};
        SIMD_NO_UNROLL for (; codes != end; codes += NBITS_STEP_SIZE) {
            SIMD_NO_UNROLL for (uint32_t shift = 0; shift < 16; shift += own.bits) {
                SIMD_UNROLL for (size_t half = 0; half < 2; half++) {
                    u16x8 lanes = (u16x8)u8x16_load(codes + (half * sizeof lanes));
                    u32x4 pairs = (u32x4)(((i16x8)(lanes >> shift) & mask) - zeros[half]);
                    f32x4_store(weights + (4 * half),
                                f32x4_from_i32x4((i32x4)(pairs << 16) >> 16) * scales[half]);
                    f32x4_store(weights + NBITS_PANEL_WIDTH + (4 * half),
                                f32x4_from_i32x4((i32x4)pairs >> 16) * scales[half]);
                }
                weights += (size_t)2 * NBITS_PANEL_WIDTH;
                SIMD_OPAQUE(weights);
            }
        }
    }
}

// Over the weights of four columns.
typedef struct {
    f32x4 magnitudes;
    f32x4 squares;
    i32x4 zeros;
} Moments;

SIMD_INLINE void add_moments(Moments *moments, f32x4 weights) {
    moments->magnitudes += f32x4_abs(weights);
    moments->squares += weights * weights;
    moments->zeros -= weights == 0;
}

// Normal weights in four bits have a fifth of zeros, and count as 0.6 of their number when each is
// weighed by its size.
static bool are_even(const Moments *moments, float depth) {
    f32x4 norm = f32x4_sqrt(moments->squares);
    i32x4 is_dense = f32x4_from_i32x4(moments->zeros) <= 0.45F * depth;
    i32x4 is_spread = moments->magnitudes >= sqrtf(0.2F * depth) * norm;
    i32x4 is_measured = (norm > 0) & (norm <= FLT_MAX);
    return !i32x4_any(~(is_dense & is_spread & is_measured) & (moments->magnitudes != 0));
}

bool nbits_panel_is_even(const NBitsLayout *layout, const uint8_t *panel, size_t depth) {
    float weights[NBITS_LARGEST_BLOCK * NBITS_PANEL_WIDTH];
    Moments low = {0};
    Moments high = {0};
    for (size_t first = 0; first < depth; first += layout->block_size) {
        nbits_decode_blocks(layout, panel, 1, weights);
        panel += nbits_block_bytes(layout);
        size_t count = MIN(layout->block_size, depth - first);
        SIMD_NO_UNROLL for (size_t k = 0; k < count; k++) {
            add_moments(&low, f32x4_load(weights + (k * NBITS_PANEL_WIDTH)));
            add_moments(&high, f32x4_load(weights + (k * NBITS_PANEL_WIDTH) + 4));
        }
    }
    return are_even(&low, (float)depth) && are_even(&high, (float)depth);
}

#include "kernels/int8_sums.h"

#include "kernels/byte_lanes.h"
#include "kernels/gemm_rows.h"

void int8_start_sums(Int8Sums *sums, const Int8Block *block, float a_scale) {
    float c_scale = block->target == INT8_TO_BYTES ? block->output.coding.scale : 1.0F;
    sums->stride = (block->columns + INT8_COLUMN_GROUP - 1) / INT8_COLUMN_GROUP * GROUP_VECTORS;
    sums->groups = block->groups + (block->first_column / INT8_COLUMN_GROUP);
    SIMD_NO_UNROLL for (size_t vector = 0; vector < sums->stride; vector++) {
        const Int8Columns *group = &sums->groups[vector / GROUP_VECTORS];
        size_t lane = vector % GROUP_VECTORS * 4;
        sums->initial[vector] = (u32x4)i32x4_load(group->integer_bias + lane);
        sums->scales[vector] = a_scale * f32x4_load(group->scale + lane) / c_scale;
        sums->biases[vector] = f32x4_load(group->bias + lane) / c_scale;
    }
}

// Each step rounds as the separate operators would: the next layer's quantization would magnify
// the last bit that a fused multiply-add changes.
static SIMD_NOINLINE void store_floats(const Int8Sums *sums, const Int8Block *block, size_t offset,
                                       size_t rows) {
    float *c = (float *)block->c + offset;
    const float *addend = block->addend ? block->addend + offset : NULL;
    size_t c_stride = block->c_stride;
    size_t columns = block->columns;
    size_t stride = sums->stride;
    SIMD_NO_UNROLL for (size_t column = 0; column < columns; column += 4) {
        f32x4 bias = sums->biases[column / 4];
        f32x4 scale = sums->scales[column / 4];
        const u32x4 *sum = &sums->at[column / 4];
        SIMD_NO_UNROLL for (size_t row = 0, at = column; row < rows; row++, at += c_stride) {
            f32x4 value = (f32x4_from_i32x4((i32x4)sum[row * stride]) * scale) + bias;
            if (addend) {
                value += f32x4_load_partial(addend + at, columns - column);
            }
            f32x4_store_partial(c + at, value, columns - column);
        }
    }
    if (block->activation.kind != ACTIVATION_NONE) {
        f32_activate_rows(&block->activation, c, c_stride, rows, columns);
    }
}

static SIMD_NOINLINE void store_codes(const Int8Sums *sums, const Int8Block *block, size_t offset,
                                      size_t rows) {
    ByteOutput output = block->output;
    size_t c_stride = block->c_stride;
    size_t columns = block->columns;
    size_t stride = sums->stride;
    uint8_t *c = (uint8_t *)block->c + offset;
    SIMD_NO_UNROLL for (size_t column = 0; column < columns; column += BYTE_LANES) {
        f32x4 scales[GROUP_VECTORS];
        f32x4 biases[GROUP_VECTORS];
        memcpy(scales, &sums->scales[column / 4], sizeof scales);
        memcpy(biases, &sums->biases[column / 4], sizeof biases);
        SIMD_NO_UNROLL for (size_t row = 0; row < rows; row++) {
            const u32x4 *group = &sums->at[(row * stride) + (column / 4)];
            SIMD_OPAQUE(group);
            f32x4 values[GROUP_VECTORS];
            SIMD_UNROLL for (size_t part = 0; part < GROUP_VECTORS; part++) {
                values[part] =
                    f32x4_madd(f32x4_from_i32x4((i32x4)group[part]), scales[part], biases[part]);
            }
            store_bytes(c + (row * c_stride) + column, round_to_output(values, output),
                        columns - column);
        }
    }
}

void int8_store_sums(const Int8Sums *sums, const Int8Block *block, size_t first_row, size_t rows) {
    size_t offset = (first_row * block->c_stride) + block->first_column;
    if (block->target == INT8_TO_BYTES) {
        store_codes(sums, block, offset, rows);
    } else if (block->target == INT8_TO_FLOATS) {
        store_floats(sums, block, offset, rows);
    } else {
        SIMD_NO_UNROLL for (size_t row = 0; row < rows; row++) {
            memcpy((int32_t *)block->c + offset + (row * block->c_stride),
                   &sums->at[row * sums->stride], block->columns * sizeof(int32_t));
        }
    }
}

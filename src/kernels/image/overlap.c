#include "kernels/image/overlap.h"

#include "kernels/simd/simd.h"

bool f32_box_overlaps(const float box[BOX_FIELDS], const float *groups, size_t group_count,
                      float threshold) {
    f32x4 own[BOX_FIELDS];
    SIMD_UNROLL
    for (size_t field = 0; field < BOX_FIELDS; field++) {
        own[field] = f32x4_splat(box[field]);
    }
    for (size_t group = 0; group < group_count; group++) {
        f32x4 other[BOX_FIELDS];
        SIMD_UNROLL
        for (size_t field = 0; field < BOX_FIELDS; field++) {
            other[field] = f32x4_load(groups + (group * BOX_FIELDS + field) * BOX_GROUP);
        }
        f32x4 height = f32x4_pmin(other[BOX_BOTTOM], own[BOX_BOTTOM]) -
                       f32x4_pmax(other[BOX_TOP], own[BOX_TOP]);
        f32x4 width = f32x4_pmin(other[BOX_RIGHT], own[BOX_RIGHT]) -
                      f32x4_pmax(other[BOX_LEFT], own[BOX_LEFT]);
        f32x4 shared = height * width;
        f32x4 ratio = shared / (own[BOX_AREA] + other[BOX_AREA] - shared);
        if (i32x4_any((height > 0.0F) & (width > 0.0F) & (ratio > threshold))) {
            return true;
        }
    }
    return false;
}

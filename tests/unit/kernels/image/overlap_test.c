// The overlap of boxes, with the other box in each place of a group.
#include "kernels/image/overlap.h"

#include "support/check.h"

// A 2x2 box meets another that is moved by 1: they share 2 of 6.
static void test_overlap(size_t place) {
    const float box[BOX_FIELDS] = {-1, -1, 1, 1, 4};
    const float moved[BOX_FIELDS] = {0, -1, 2, 1, 4};
    const float apart[BOX_FIELDS] = {2, 2, 4, 4, 4};
    float groups[2][BOX_FIELDS][BOX_GROUP] = {0};
    for (size_t field = 0; field < BOX_FIELDS; field++) {
        groups[place / BOX_GROUP][field][place % BOX_GROUP] = moved[field];
    }
    CHECK(f32_box_overlaps(box, &groups[0][0][0], 2, 0.33F));
    CHECK(!f32_box_overlaps(box, &groups[0][0][0], 2, 0.34F));
    CHECK(!f32_box_overlaps(apart, &groups[0][0][0], 2, 0));
}

int main(void) {
    for (size_t place = 0; place < 2 * (size_t)BOX_GROUP; place++) {
        test_overlap(place);
    }
    return 0;
}

// The test of non-maximum suppression: one box against those that are kept. It is pure, and safe on
// any thread.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Boxes in groups of four, each group laid out as four tops, four lefts, four bottoms, four rights
// and four areas. Unused places in the last group are zero.
enum { BOX_TOP, BOX_LEFT, BOX_BOTTOM, BOX_RIGHT, BOX_AREA, BOX_FIELDS };
enum { BOX_GROUP = 4 };

// Whether the intersection over union of `box` and any other is above `threshold`, which is not
// negative.
bool f32_box_overlaps(const float box[BOX_FIELDS], const float *groups, size_t group_count,
                      float threshold);

// Strided views, and the one copy that every movement operator is made of.
//
// A view says where elements lie relative to the start of some memory. It holds no address, so
// `reshape` can build one for `run` to use. Elements are moved by their size alone, whatever their
// type. The copies are work, as in ops/core/work.h, so a task must use kernels/movement/move.h
// instead.
#pragma once

#include "ops/core/call.h"

// Tile and its like split every axis in two.
enum { MAX_VIEW_RANK = 2 * MAX_RANK };

// Offsets and strides count elements. Like every index into a checked shape, they fit 32 bits.
typedef struct {
    int32_t count;
    int32_t stride; // It may be zero or negative.
} ViewAxis;

typedef struct {
    int rank;
    int32_t offset;
    size_t element_size;
    ViewAxis axes[MAX_VIEW_RANK];
} View;

// All of a row-major tensor. The shape must have passed shape_check.
View view_dense(DType type, const Shape *shape);
View view_of(const Tensor *tensor);

// Adds an innermost axis.
void view_add_axis(View *view, int64_t count, int64_t stride);
// Keeps `count` positions along `axis`, from `start` on and `step` apart. They must all exist.
void view_slice(View *view, int axis, int64_t start, int64_t count, int64_t step);
// Axis i becomes what axis order[i] was.
void view_permute(View *view, const int *order);
// Stretches the view to a checked shape that it broadcasts to.
void view_broadcast(View *view, const Shape *shape);

// Copies between views that have the same counts. They may share memory, but no elements.
Status strided_copy(const Call *call, void *to, const View *to_view, const void *from,
                    const View *from_view);
// Copies a view's elements out to dense memory, and in from it.
Status view_read(const Call *call, void *to, const void *from, const View *view);
Status view_write(const Call *call, void *to, const View *view, const void *from);
// Sets each of the view's elements to `*element`.
Status view_fill(const Call *call, void *to, const View *view, const void *element);

// The same for all of a tensor.
Status fill_tensor(const Call *call, const Tensor *tensor, const void *element);

// The zero of any type: for a string, the empty one.
const void *zero_element(DType type);

// ---- For operators whose output is a view of input 0 ----

// Sets an output to the view's elements, in `shape`: as input 0's own memory if they are dense in
// it. The descriptor needs OP_MAY_VIEW.
Status set_output_from_view(Call *call, int index, const Shape *shape, const View *view);
// A `run` hook for an operator whose plan is the View of its one output.
Status run_view(Call *call);

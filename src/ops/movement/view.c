#include "ops/movement/view.h"

View view_dense(DType type, const Shape *shape) {
    View view = {.rank = shape->rank, .element_size = dtype_size(type)};
    int32_t stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        view.axes[axis] = (ViewAxis){(int32_t)shape->dims[axis], stride};
        stride *= view.axes[axis].count;
    }
    return view;
}

View view_of(const Tensor *tensor) {
    return view_dense(tensor->type, &tensor->shape);
}

void view_add_axis(View *view, int64_t count, int64_t stride) {
    view->axes[view->rank++] = (ViewAxis){(int32_t)count, (int32_t)stride};
}

void view_slice(View *view, int axis, int64_t start, int64_t count, int64_t step) {
    ViewAxis *sliced = &view->axes[axis];
    // A start or a step that is never used may be far out of range.
    if (count > 0) {
        view->offset += (int32_t)start * sliced->stride;
    }
    if (count > 1) {
        sliced->stride *= (int32_t)step;
    }
    sliced->count = (int32_t)count;
}

void view_permute(View *view, const int *order) {
    View original = *view;
    for (int axis = 0; axis < view->rank; axis++) {
        view->axes[axis] = original.axes[order[axis]];
    }
}

void view_broadcast(View *view, const Shape *shape) {
    int added = shape->rank - view->rank;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        bool is_kept = axis >= added && view->axes[axis - added].count != 1;
        int32_t stride = is_kept ? view->axes[axis - added].stride : 0;
        view->axes[axis] = (ViewAxis){(int32_t)shape->dims[axis], stride};
    }
    view->rank = shape->rank;
}

// Whether the elements lie side by side, in order.
static bool view_is_dense(const View *view) {
    int32_t expected = 1;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        if (view->axes[axis].count != 1 && view->axes[axis].stride != expected) {
            return false;
        }
        expected *= view->axes[axis].count;
    }
    return true;
}

// The view's counts over memory that is dense if `first_stride` is 1, and one element if it is 0.
static View view_packed(const View *view, int32_t first_stride) {
    View packed = *view;
    packed.offset = 0;
    int32_t stride = first_stride;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        packed.axes[axis].stride = stride;
        stride *= view->axes[axis].count;
    }
    return packed;
}

Status view_read(const Call *call, void *to, const void *from, const View *view) {
    View dense = view_packed(view, 1);
    return strided_copy(call, to, &dense, from, view);
}

Status view_write(const Call *call, void *to, const View *view, const void *from) {
    View dense = view_packed(view, 1);
    return strided_copy(call, to, view, from, &dense);
}

Status view_fill(const Call *call, void *to, const View *view, const void *element) {
    View repeated = view_packed(view, 0);
    return strided_copy(call, to, view, element, &repeated);
}

Status fill_tensor(const Call *call, const Tensor *tensor, const void *element) {
    View all = view_of(tensor);
    return view_fill(call, tensor->data, &all, element);
}

const void *zero_element(DType type) {
    static const String empty = {"", 0};
    static const uint64_t zero = 0;
    return type == WEFT_STRING ? (const void *)&empty : &zero;
}

Status set_output_from_view(Call *call, int index, const Shape *shape, const View *view) {
    TRY(shape_check(shape, call->in[0]->type));
    if (shape_count(shape) > 0 && view_is_dense(view)) {
        return set_output_view(call, index, shape, (size_t)view->offset * view->element_size);
    }
    return set_output(call, index, call->in[0]->type, shape);
}

Status run_view(Call *call) {
    return view_read(call, call->out[0]->data, call->in[0]->data, call->plan);
}

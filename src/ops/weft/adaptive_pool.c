// AdaptiveAvgPool, and the gradient of AveragePool.
#include <math.h>
#include <string.h>

#include "kernels/reduce/reduce_loops.h"
#include "ops/core/elements.h"
#include "ops/core/work.h"
#include "ops/product/adapters.h"
#include "ops/weft/affine_codes.h"

static size_t length_of(Segment segment) {
    return segment.end - segment.begin;
}

// ---- AdaptiveAvgPool ----

enum { CHANNELS_FIRST, CHANNELS_LAST };

typedef struct {
    const int64_t *size;
    bool is_channels_last;
} Adaptive;

// Either layout is [planes, height, width, inner].
typedef struct {
    InputAdapter input;
    size_t planes;
    size_t height;
    size_t width;
    size_t inner;
    size_t sums_offset;
} AdaptivePlan;

static Status adaptive_prepare(Setup *setup) {
    Node *node = setup->node;
    Ints size = node_ints(node, "output_size");
    REQUIRE(size.count == 2, "output_size must have 2 values, not %zu", size.count);
    REQUIRE(size.values[0] >= 1 && size.values[1] >= 1, "output_size cannot be [%lld,%lld]",
            (long long)size.values[0], (long long)size.values[1]);
    *(Adaptive *)setup->op = (Adaptive){
        size.values, node_flag(node, CHANNELS_LAST_ATTRIBUTE, node->op->variant == CHANNELS_LAST)};
    return OK;
}

static Status adaptive_reshape(Call *call) {
    const Adaptive *op = call->op;
    AdaptivePlan *plan = call->plan;
    Shape shape = call->in[0]->shape;
    int first = op->is_channels_last ? 1 : 2;
    TRY(check_rank(call, 0, 4, 4));
    REQUIRE(shape_span(&shape, first, first + 2) > 0, "the images of %s are empty",
            shape_text(&shape).text);
    REQUIRE(call->input_count == (call->in[0]->type == WEFT_INT8 ? 5 : 1),
            "an input of %s cannot come with %d scales and zero points",
            dtype_name(call->in[0]->type), call->input_count - 1);
    *plan = (AdaptivePlan){.planes = shape_span(&shape, 0, first),
                           .height = (size_t)shape.dims[first],
                           .width = (size_t)shape.dims[first + 1],
                           .inner = shape_span(&shape, first + 2, 4)};
    memcpy(&shape.dims[first], op->size, 2 * sizeof(int64_t));
    TRY(plan_input(call, 0, WEFT_FLOAT32, false, &plan->input));
    TRY(reserve_scratch(call, plan->inner, sizeof(float), &plan->sums_offset));
    return set_output(call, 0, call->in[0]->type, &shape);
}

static Segment adaptive_window(uint64_t cell, uint64_t cells, uint64_t size) {
    return (Segment){(uint32_t)(cell * size / cells),
                     (uint32_t)(((cell + 1) * size + cells - 1) / cells)};
}

static void sum_window(const AdaptivePlan *plan, const float *plane, Segment rows, Segment columns,
                       float *sums) {
    memset(sums, 0, plan->inner * sizeof(float));
    for (size_t row = rows.begin; row < rows.end; row++) {
        const float *first = plane + (row * plan->width + columns.begin) * plan->inner;
        if (plan->inner == 1) {
            *sums += f32_fold_row(FOLD_SUM, first, length_of(columns), 0);
        } else {
            f32_fold_columns(FOLD_SUM, first, plan->inner, length_of(columns), plan->inner, NULL,
                             sums);
        }
    }
}

static Status average_cells(const Call *call, void *job, size_t begin, size_t end) {
    const Adaptive *op = call->op;
    const AdaptivePlan *plan = call->plan;
    bool is_quantized = call->in[0]->type == WEFT_INT8;
    Affine x = {0};
    Affine y = {0};
    if (is_quantized) {
        TRY(affine_from_inputs(call, 1, WEFT_INT8, &x));
        TRY(affine_from_inputs(call, 3, WEFT_INT8, &y));
    }
    const float *input = job;
    float *sums = scratch_at(call, plan->sums_offset);
    size_t height = (size_t)op->size[0];
    size_t width = (size_t)op->size[1];
    for (size_t cell = begin; cell < end; cell++) {
        Segment rows = adaptive_window(cell / width % height, height, plan->height);
        Segment columns = adaptive_window(cell % width, width, plan->width);
        float area = (float)(length_of(rows) * length_of(columns));
        size_t plane = cell / (height * width) * plan->height * plan->width * plan->inner;
        sum_window(plan, input + plane, rows, columns, sums);
        for (size_t i = 0; i < plan->inner; i++) {
            if (is_quantized) {
                float mean = (sums[i] - area * (float)x.zero) * (x.scale / y.scale) / area;
                sums[i] = (float)saturate_to(WEFT_INT8, roundf(mean + (float)y.zero));
            } else {
                sums[i] /= area;
            }
        }
        store_floats(call->out[0], cell * plan->inner, plan->inner, sums);
    }
    return OK;
}

static Status adaptive_run(Call *call) {
    const Adaptive *op = call->op;
    const AdaptivePlan *plan = call->plan;
    size_t height = (size_t)op->size[0];
    size_t width = (size_t)op->size[1];
    const void *input = NULL;
    TRY(adapt_input(call, &plan->input, &input));
    uint64_t pixels = (uint64_t)divide_up(plan->height, height) * divide_up(plan->width, width);
    return work_in_order(call, plan->planes * height * width, (pixels + 4) * (plan->inner + 64),
                         average_cells, (void *)input);
}

// ---- AvgPoolGrad. Two dimensions are three, of which the first has size 1. ----

enum { SPATIAL = 3 };

typedef struct {
    int64_t kernel;
    int64_t stride;
    int64_t pads[2];
} PoolAxis;

typedef struct {
    int rank;
    PoolAxis axes[SPATIAL];
    bool counts_padding;
} PoolGradient;

static Status gradient_prepare(Setup *setup) {
    PoolGradient *op = setup->op;
    Ints kernel = node_ints(setup->node, "kernel_shape");
    Ints strides = node_ints(setup->node, "strides");
    Ints pads = node_ints(setup->node, "pads");
    size_t rank = kernel.count;
    REQUIRE((rank == 2 || rank == 3) && (!strides.count || strides.count == rank) &&
                (!pads.count || pads.count == 2 * rank),
            "a kernel_shape of %zu values, %zu strides and %zu pads are not for 2 or 3 dimensions",
            rank, strides.count, pads.count);
    op->rank = (int)rank;
    op->counts_padding = node_flag(setup->node, "count_include_pad", false);
    op->axes[0] = (PoolAxis){.kernel = 1, .stride = 1};
    for (size_t i = 0; i < rank; i++) {
        PoolAxis *axis = &op->axes[SPATIAL - rank + i];
        *axis =
            (PoolAxis){kernel.values[i],
                       strides.count ? strides.values[i] : 1,
                       {pads.count ? pads.values[i] : 0, pads.count ? pads.values[rank + i] : 0}};
        int64_t bits = axis->kernel | axis->stride | axis->pads[0] | axis->pads[1];
        REQUIRE(axis->kernel && axis->stride && (uint64_t)bits <= MAX_ELEMENTS,
                "a kernel of %lld cannot have stride %lld and pads %lld and %lld",
                (long long)axis->kernel, (long long)axis->stride, (long long)axis->pads[0],
                (long long)axis->pads[1]);
    }
    return OK;
}

static Status gradient_reshape(Call *call) {
    const PoolGradient *op = call->op;
    IntList dims;
    Shape shape;
    TRY(read_ints(call, 1, (Ints){0}, &dims));
    REQUIRE(dims.count == op->rank + 2, "x_shape must have %d values, not %d", op->rank + 2,
            dims.count);
    TRY(shape_from_dims(&shape, dims.count, dims.values));
    TRY(set_output(call, 0, WEFT_FLOAT32, &shape));
    for (int i = 0; i < op->rank; i++) {
        const PoolAxis *axis = &op->axes[SPATIAL - op->rank + i];
        int64_t room = shape.dims[2 + i] + axis->pads[0] + axis->pads[1] - axis->kernel;
        shape.dims[2 + i] = room < 0 ? 0 : room / axis->stride + 1;
    }
    return check_shape(call, 0, &shape);
}

static int64_t spatial_size(const Tensor *tensor, int axis) {
    int index = tensor->shape.rank - SPATIAL + axis;
    return index < 2 ? 1 : tensor->shape.dims[index];
}

static void add_to_window(const Tensor *output, size_t plane, const Segment *window, float share) {
    size_t depth = (size_t)spatial_size(output, 0);
    size_t height = (size_t)spatial_size(output, 1);
    size_t width = (size_t)spatial_size(output, 2);
    for (size_t z = window[0].begin; z < window[0].end; z++) {
        for (size_t y = window[1].begin; y < window[1].end; y++) {
            float *row = (float *)output->data + ((plane * depth + z) * height + y) * width;
            for (size_t x = window[2].begin; x < window[2].end; x++) {
                row[x] += share;
            }
        }
    }
}

static Status spread_cells(const Call *call, void *job, size_t first, size_t stop) {
    (void)job;
    const PoolGradient *op = call->op;
    const Tensor *output = call->out[0];
    const float *gradients = call->in[0]->data;
    for (size_t cell = first; cell < stop; cell++) {
        Segment window[SPATIAL];
        double divisor = 1;
        size_t rest = cell;
        for (int i = SPATIAL - 1; i >= 0; i--) {
            const PoolAxis *axis = &op->axes[i];
            size_t cells = (size_t)spatial_size(call->in[0], i);
            int64_t size = spatial_size(output, i);
            int64_t start = (int64_t)(rest % cells) * axis->stride - axis->pads[0];
            int64_t begin = MIN(MAX(start, 0), size);
            int64_t end = MIN(MAX(start + axis->kernel, 0), size);
            window[i] = (Segment){(uint32_t)begin, (uint32_t)end};
            divisor *= (double)(op->counts_padding ? axis->kernel : end - begin);
            rest /= cells;
        }
        REQUIRE(divisor > 0, "the window of output cell %zu holds only padding", cell);
        add_to_window(output, rest, window, (float)(gradients[cell] / divisor));
    }
    return OK;
}

static Status gradient_run(Call *call) {
    const PoolGradient *op = call->op;
    const Tensor *output = call->out[0];
    uint64_t window = 1;
    for (int i = 0; i < SPATIAL; i++) {
        window *= (uint64_t)MIN(op->axes[i].kernel, spatial_size(output, i));
    }
    TRY(work_fill(call, output->data, 0, tensor_bytes(output)));
    return work_in_order(call, tensor_count(call->in[0]), (window + 128) * 4, spread_cells, NULL);
}

#define ADAPTIVE(layout)                                                                 \
    .inputs = {1, 5}, .variant = (layout), .op_size = sizeof(Adaptive),                  \
    .plan_size = sizeof(AdaptivePlan), .types = T_REAL | T_I8, .infer = infer_same_rank, \
    .prepare = adaptive_prepare, .reshape = adaptive_reshape, .run = adaptive_run

const Operator weft_pooling_operators[] = {
    WEFT(AdaptiveAvgPool, ADAPTIVE(CHANNELS_FIRST)),
    BARE(AdaptiveAvgPool, ADAPTIVE(CHANNELS_LAST)),
    WEFT(AvgPoolGrad, .inputs = {2, 2}, .shape_inputs = INPUT(1), .op_size = sizeof(PoolGradient),
         .types = T_F32, .infer = infer_same_rank, .prepare = gradient_prepare,
         .reshape = gradient_reshape, .run = gradient_run),
    {0},
};

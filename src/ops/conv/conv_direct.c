// A convolution as one matrix product over the padded image, and the parts that other methods
// borrow.
#include "base/memory.h"
#include "ops/conv/conv.h"

Gemm conv_group_product(const ConvPlan *plan, size_t rows, size_t columns) {
    size_t depth = (size_t)plan->window.channels / plan->groups;
    return (Gemm){
        .type = WEFT_FLOAT32,
        .rows = rows,
        .columns = columns,
        .depth = depth,
        .a_row_stride = (size_t)plan->window.channels,
        .a_depth_stride = 1,
        .b_is_packed = true,
        .b_is_half = plan->weights_are_half,
        .c_stride = plan->groups * columns,
        .batch_rank = 1,
        .batch = {{plan->groups, depth, (size_t)packed_group_count(&plan->layout), columns,
                   columns}},
    };
}

Status conv_plan_padded_image(Call *call, const Window *window, size_t *padded) {
    uint64_t pixels = window_has_padding(window) ? window_padded_pixels(window) : 0;
    return reserve_scratch(call, size_product(pixels, (uint64_t)window->channels), sizeof(float),
                           padded);
}

// Each output pixel is a row of the product, which the indirection tables find in the padded image.
static Status plan_product(Call *call, ConvPlan *plan) {
    const Window *window = &plan->window;
    Indirection indirection;
    TRY(window_indirection(call, window, plan->groups == 1, &indirection));
    TRY(conv_plan_padded_image(call, window, &plan->direct.padded));
    Gemm *gemm = &plan->direct.gemm;
    *gemm = conv_group_product(plan, (size_t)window->batch * window_output_pixels(window),
                               plan->filters / plan->groups);
    gemm->depth *= indirection.run_pixels;
    gemm->a_row_stride = indirection.row_stride;
    gemm->row_offsets = indirection.row_offsets;
    gemm->tap_offsets = indirection.tap_offsets;
    gemm->taps = indirection.taps;
    return gemm_plan(call, gemm);
}

Status conv_pad_image(const Call *call, const Window *window, size_t padded, const void **image) {
    if (window_has_padding(window)) {
        float *copy = scratch_at(call, padded);
        TRY(window_pad(call, window, *image, (size_t)window->channels * sizeof(float), 0, copy));
        *image = copy;
    }
    return OK;
}

static Status run_product(const Call *call, const ConvPlan *plan, const ConvOperands *operands) {
    GemmOperands product = {
        .a = operands->image,
        .b = operands->weights.data,
        .c = operands->epilogue.output,
        .scale = 1,
        .bias = operands->bias,
        .addend = operands->epilogue.addend,
        .activation = operands->epilogue.activation,
    };
    TRY(conv_pad_image(call, &plan->window, plan->direct.padded, &product.a));
    return gemm_run(call, &plan->direct.gemm, &product);
}

const ConvMethod conv_by_product = {plan_product, run_product};

#include "ops/product/weights.h"

#include "base/convert.h"
#include "base/memory.h"
#include "kernels/movement/move.h"
#include "ops/core/work.h"

// Source rows are read about this many elements at a time.
enum { CHUNK_ELEMENTS = 1 << 16 };

// The key of a pack. Every field is as wide as a pointer, so there is no padding.
typedef struct {
    WeightLayout layout;
    size_t is_half;
} Format;

static size_t row_length(const WeightLayout *layout) {
    return layout->channels * layout->taps;
}

static size_t chunk_rows(const WeightLayout *layout) {
    size_t rows = divide_up(CHUNK_ELEMENTS, MAX(row_length(layout), 1));
    return MIN(round_up(rows, F32_PANEL_WIDTH), layout->rows);
}

uint64_t packed_group_count(const WeightLayout *layout) {
    size_t depth = layout->rows_are_depth ? layout->rows : row_length(layout);
    size_t columns = layout->rows_are_depth ? row_length(layout) : layout->rows;
    return (uint64_t)round_up(columns, F32_PANEL_WIDTH) * depth;
}

// A chunk of rows, and behind it one row as it is read or one panel before it is narrowed.
static uint64_t buffer_count(const WeightLayout *layout) {
    if (layout->rows == 0) {
        return 0;
    }
    uint64_t panel_depth = layout->rows_are_depth ? chunk_rows(layout) : row_length(layout);
    return ((uint64_t)chunk_rows(layout) * row_length(layout)) +
           MAX(panel_depth * F32_PANEL_WIDTH, row_length(layout));
}

static void scale_row(const WeightLayout *layout, size_t row, float *values) {
    const float *scales = layout->scales->tensor.data;
    size_t step = layout->rows_are_depth;
    scales += step ? row / layout->rows * layout->channels : row;
    for (size_t tap = 0; tap < layout->taps; tap++) {
        for (size_t channel = 0; channel < layout->channels; channel++) {
            *values++ *= scales[channel * step];
        }
    }
}

// Reads rows, numbered across the groups, as [taps, channels].
static Status read_rows(const Constant *source, const WeightLayout *layout, size_t first,
                        size_t count, float *rows) {
    size_t length = row_length(layout);
    ptrdiff_t size = sizeof(float);
    // With one row to spare, each can be transposed into the place of the one before.
    size_t shift = layout->taps > 1 ? length : 0;
    TRY(constant_read_as(source, first * length, count * length, WEFT_FLOAT32, rows + shift));
    for (size_t i = 0; i < count; i++) {
        float *row = rows + (i * length);
        if (shift) {
            transpose_runs((char *)row, (ptrdiff_t)layout->channels * size, (char *)(row + shift),
                           (ptrdiff_t)layout->taps * size, layout->taps, layout->channels,
                           sizeof(float));
        }
        if (layout->scales) {
            scale_row(layout, first + i, row);
        }
    }
    return OK;
}

// Packs `count` rows of a group, from its row `first` on. The group starts at element `start`.
static void pack_rows(const Format *format, float *rows, size_t first, size_t count, size_t start,
                      void *packed) {
    const WeightLayout *layout = &format->layout;
    size_t length = row_length(layout);
    bool rows_are_depth = layout->rows_are_depth;
    size_t depth = rows_are_depth ? count : length;
    size_t columns = rows_are_depth ? length : count;
    size_t depth_stride = rows_are_depth ? length : 1;
    size_t column_stride = rows_are_depth ? 1 : length;
    for (size_t column = 0; column < columns; column += F32_PANEL_WIDTH) {
        size_t at = start + (rows_are_depth ? (column * layout->rows) + (first * F32_PANEL_WIDTH)
                                            : (first + column) * length);
        float *panel = format->is_half ? rows + (count * length) : (float *)packed + at;
        f32_pack(panel, rows + (column * column_stride), depth,
                 MIN(columns - column, F32_PANEL_WIDTH), depth_stride, column_stride);
        if (format->is_half) {
            convert(WEFT_FLOAT32, panel, WEFT_FLOAT16, (uint16_t *)packed + at,
                    depth * F32_PANEL_WIDTH);
        }
    }
}

typedef struct {
    const Constant *source;
    const Format *format;
    float *buffer;
    void *packed;
} Packing;

static size_t group_chunks(const WeightLayout *layout) {
    return packed_group_count(layout) ? divide_up(layout->rows, chunk_rows(layout)) : 0;
}

// Chunks are numbered across the groups. At load there is no call.
static Status pack_chunks(const Call *call, void *job, size_t begin, size_t end) {
    (void)call;
    const Packing *packing = job;
    const WeightLayout *layout = &packing->format->layout;
    for (size_t index = begin; index < end; index++) {
        size_t group = index / group_chunks(layout);
        size_t first = index % group_chunks(layout) * chunk_rows(layout);
        size_t count = MIN(chunk_rows(layout), layout->rows - first);
        TRY(read_rows(packing->source, layout, (group * layout->rows) + first, count,
                      packing->buffer));
        pack_rows(packing->format, packing->buffer, first, count,
                  group * (size_t)packed_group_count(layout), packing->packed);
    }
    return OK;
}

static Status fill_pack(const Constant *source, const void *key, void *packed) {
    const Format *format = key;
    float *buffer = mem_alloc(buffer_count(&format->layout), sizeof(float));
    TRY_ALLOC(buffer);
    Status status = pack_chunks(NULL, &(Packing){source, format, buffer, packed}, 0,
                                format->layout.groups * group_chunks(&format->layout));
    mem_free(buffer);
    return status;
}

Status pack_weights(Setup *setup, int index, const WeightLayout *layout, PackedWeights *packed) {
    // Scaled weights would have to be rounded again to stay 16-bit.
    bool is_half =
        node_constant(setup->node, index)->tensor.type == WEFT_FLOAT16 && !layout->scales;
    packed->type = is_half ? WEFT_FLOAT16 : WEFT_FLOAT32;
    Format key = {*layout, is_half};
    PackFormat format = {
        .fill = fill_pack,
        .key = &key,
        .key_size = sizeof key,
        .size = size_product(packed_group_count(layout), layout->groups * dtype_size(packed->type)),
    };
    return pack_input(setup, index, &format, &packed->data);
}

uint64_t late_pack_count(const WeightLayout *layout) {
    return (packed_group_count(layout) * layout->groups) + buffer_count(layout);
}

Status pack_late_weights(const Call *call, const Tensor *weights, const WeightLayout *layout,
                         float *memory) {
    float *buffer = memory + ((size_t)packed_group_count(layout) * layout->groups);
    Packing packing = {&(Constant){.tensor = *weights}, &(Format){*layout, false}, buffer, memory};
    return work_in_order(call, layout->groups * group_chunks(layout), buffer_count(layout) * 16,
                         pack_chunks, &packing);
}

const float *widened_weights(const PackedWeights *packed, size_t first, size_t count,
                             float *buffer) {
    if (packed->type == WEFT_FLOAT32) {
        return (const float *)packed->data + first;
    }
    f32_widen_f16(buffer, (const uint16_t *)packed->data + first, count);
    return buffer;
}

Status check_weights_type(const Call *call, int index, DType operand) {
    DType type = call->in[index]->type;
    bool is_narrow = operand == WEFT_FLOAT32 && type == WEFT_FLOAT16;
    const Value *weights = node_input(call->node, index);
    bool is_stored = weights->constant || weights->is_transposed_constant;
    REQUIRE(type == operand || (is_narrow && is_stored), "input %d is %s, but input 0 is %s", index,
            dtype_name(type), dtype_name(operand));
    return OK;
}

void infer_product_type(Node *node) {
    DType type = input_fact(node, 1)->type;
    infer_type(node, 0, type && type != WEFT_FLOAT16 ? type : input_fact(node, 0)->type);
}

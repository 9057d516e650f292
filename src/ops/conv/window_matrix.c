// A convolution's input as a matrix: the padded copy, and the offsets of rows and taps in it.
#include <string.h>

#include "ops/conv/window.h"
#include "ops/core/work.h"

static size_t padded_extent(const WindowAxis *axis) {
    return (size_t)axis->input + (size_t)axis->pad_begin + (size_t)axis->pad_end;
}

bool window_has_padding(const Window *window) {
    for (int i = 0; i < window->rank; i++) {
        if (window->axes[i].pad_begin || window->axes[i].pad_end) {
            return true;
        }
    }
    return false;
}

uint64_t window_padded_pixels(const Window *window) {
    uint64_t pixels = (uint64_t)window->batch;
    for (int i = 0; i < window->rank; i++) {
        pixels = size_product(pixels, padded_extent(&window->axes[i]));
    }
    return pixels;
}

typedef struct {
    const Window *window;
    const char *image;
    char *padded;
    size_t pixel_bytes;
    uint8_t fill;
} PadJob;

// The first pixel of the image's row that lies in row `row` of the copy, or NULL for padding.
static const char *source_row(const PadJob *job, size_t row) {
    const Window *window = job->window;
    size_t step = (size_t)window->axes[window->rank - 1].input * job->pixel_bytes;
    size_t offset = 0;
    for (int i = window->rank - 2; i >= 0; i--) {
        const WindowAxis *axis = &window->axes[i];
        size_t position = (row % padded_extent(axis)) - (size_t)axis->pad_begin;
        if (position >= (size_t)axis->input) {
            return NULL;
        }
        row /= padded_extent(axis);
        offset += position * step;
        step *= (size_t)axis->input;
    }
    return job->image + offset + (row * step);
}

static void pad_pixels(void *context, size_t begin, size_t end, int worker) {
    (void)worker;
    const PadJob *job = context;
    const WindowAxis *axis = &job->window->axes[job->window->rank - 1];
    size_t width = padded_extent(axis);
    size_t left = (size_t)axis->pad_begin;
    size_t right = left + (size_t)axis->input;
    while (begin < end) {
        size_t x = begin % width;
        const char *row = x >= left && x < right ? source_row(job, begin / width) : NULL;
        size_t stop = x < left ? left : width;
        size_t count = MIN((row ? right : stop) - x, end - begin);
        char *target = job->padded + (begin * job->pixel_bytes);
        if (row) {
            memcpy(target, row + ((x - left) * job->pixel_bytes), count * job->pixel_bytes);
        } else {
            memset(target, job->fill, count * job->pixel_bytes);
        }
        begin += count;
    }
}

Status window_pad(const Call *call, const Window *window, const void *image, size_t pixel_bytes,
                  uint8_t fill, void *padded) {
    PadJob job = {window, image, padded, pixel_bytes, fill};
    size_t pixels = pixel_bytes ? (size_t)window_padded_pixels(window) : 0;
    return work_ranges(call, pixels, pixel_bytes, pad_pixels, &job);
}

// A table of the offsets of a grid of positions, in row-major order.
typedef struct {
    uint32_t counts[MAX_SPATIAL_RANK + 1];
    uint32_t steps[MAX_SPATIAL_RANK + 1];
    uint32_t rank;
} Grid;

static uint64_t grid_bytes(const void *key) {
    const Grid *grid = key;
    uint64_t bytes = sizeof(uint32_t);
    for (uint32_t i = 0; i < grid->rank; i++) {
        bytes *= grid->counts[i];
    }
    return bytes;
}

// The axes are listed from the innermost outward.
static Status fill_grid(const void *key, void *table) {
    const Grid *grid = key;
    uint32_t *offsets = table;
    size_t done = 1;
    offsets[0] = 0;
    for (uint32_t i = 0; i < grid->rank; i++) {
        size_t total = done * grid->counts[i];
        for (size_t at = done; at < total; at++) {
            offsets[at] = offsets[at - done] + grid->steps[i];
        }
        done = total;
    }
    return OK;
}

// Axes that continue one another merge, so evenly spaced positions end up as a single axis.
static void add_grid_axis(Grid *grid, int32_t count, uint32_t step) {
    uint32_t last = grid->rank - 1;
    if (count == 1) {
        return;
    }
    if (grid->rank && grid->counts[last] * grid->steps[last] == step) {
        grid->counts[last] *= (uint32_t)count;
        return;
    }
    grid->counts[grid->rank] = (uint32_t)count;
    grid->steps[grid->rank++] = step;
}

static Status grid_table(Call *call, const Grid *grid, const uint32_t **offsets) {
    static const TableKind kind = {grid_bytes, fill_grid};
    const void *table = NULL;
    TRY(call_table(call, &kind, grid, sizeof *grid, &table));
    *offsets = table;
    return OK;
}

Status window_indirection(Call *call, const Window *window, bool may_join_taps,
                          Indirection *indirection) {
    static const uint32_t only_tap = 0;
    REQUIRE(size_product(window_padded_pixels(window), (uint64_t)window->channels) <= MAX_ELEMENTS,
            "the padded input would have more than %d elements", INT32_MAX);
    *indirection = (Indirection){.tap_offsets = &only_tap, .taps = 1, .run_pixels = 1};
    if (!window->batch || !window->channels || !window_output_pixels(window)) {
        return OK;
    }
    Grid rows = {0};
    Grid taps = {0};
    uint32_t step = (uint32_t)window->channels;
    for (int i = window->rank - 1; i >= 0; i--) {
        const WindowAxis *axis = &window->axes[i];
        uint32_t tap_step = step * (uint32_t)axis->dilation;
        if (may_join_taps && !taps.rank &&
            tap_step == indirection->run_pixels * (size_t)window->channels) {
            indirection->run_pixels *= (size_t)axis->kernel;
        } else {
            add_grid_axis(&taps, axis->kernel, tap_step);
            indirection->taps *= (size_t)axis->kernel;
        }
        add_grid_axis(&rows, axis->output, step * (uint32_t)axis->stride);
        step *= (uint32_t)padded_extent(axis);
    }
    add_grid_axis(&rows, window->batch, step);
    indirection->row_stride = rows.steps[0];
    if (rows.rank > 1) {
        TRY(grid_table(call, &rows, &indirection->row_offsets));
    }
    return taps.rank ? grid_table(call, &taps, &indirection->tap_offsets) : OK;
}

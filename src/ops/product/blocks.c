#include "ops/product/blocks.h"

#include "ops/core/work.h"

enum {
    COLUMN_UNIT = 16,
    // Multiply-adds: a task this large hides the cost of starting it.
    SMALLEST_TASK = 1 << 16,
};

// The size, a multiple of `unit`, of the fewest even blocks of about `limit` that cover `extent`.
static size_t even_block(size_t extent, size_t limit, size_t unit) {
    return round_up(divide_up(extent, divide_up(extent, MAX(limit, 1))), unit);
}

// The tiles for one and two rows span up to four panels.
static size_t column_unit(const ProductSize *product) {
    if (product->needs_whole_rows) {
        return product->columns;
    }
    return product->rows <= 2 ? 2 * COLUMN_UNIT : COLUMN_UNIT;
}

static BlockSize fit_cache(const ProductSize *product, const ProductConfig *config) {
    size_t depth = MAX(product->depth, 1);
    size_t unit = column_unit(product);
    size_t columns = product->column_bytes ? config->block_bytes / product->column_bytes : SIZE_MAX;
    columns = even_block(product->columns, MAX(columns, unit), unit);
    size_t rows = product->row_bytes ? config->block_bytes / product->row_bytes : SIZE_MAX;
    rows = MIN(MAX(rows, (size_t)2 * config->fewest_rows), config->most_rows);
    rows = even_block(product->rows, MAX(rows, SMALLEST_TASK / depth / columns), config->tile_rows);
    rows = MIN(rows, product->rows);
    size_t longest = work_items_per_task((uint64_t)rows * depth);
    return (BlockSize){rows,
                       columns > longest ? even_block(product->columns, longest, unit) : columns};
}

static bool is_worth_halving(const ProductSize *product, BlockSize block, size_t wanted_tasks) {
    uint64_t tasks = (uint64_t)product->matrices * divide_up(product->rows, block.rows) *
                     divide_up(product->columns, block.columns);
    // A lone row is bound by memory, and takes as long as several.
    uint64_t cost = (uint64_t)MAX(block.rows, 4) * block.columns * product->depth;
    return tasks < wanted_tasks && cost >= (uint64_t)2 * SMALLEST_TASK;
}

BlockSize choose_blocks(const ProductSize *product) {
    const ProductConfig *config = product_config(product->kind);
    size_t unit = column_unit(product);
    size_t wanted = thread_count() > 1 ? (size_t)thread_count() * config->tasks_per_thread : 1;
    BlockSize block = fit_cache(product, config);
    while (is_worth_halving(product, block, wanted)) {
        bool may_cut_rows = block.rows >= (size_t)2 * config->fewest_rows;
        if (may_cut_rows && (block.rows >= block.columns || block.columns <= unit)) {
            block.rows = even_block(product->rows, divide_up(block.rows, 2), config->tile_rows);
        } else if (block.columns > unit) {
            block.columns = even_block(product->columns, divide_up(block.columns, 2), unit);
        } else {
            break;
        }
    }
    return block;
}

// The tiles and cache blocks that suit the engine and the processor, chosen at run time.
//
// Every configuration gives the same bits, from the same packs and in the same scratch. So the
// choice may change at any moment, even during a product, and a wrong one costs only time. All of
// this is safe on any thread.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The products of Winograd's method are float32 ones whose rows are tiles, at all points at once.
typedef enum {
    PRODUCT_F32,
    PRODUCT_WINOGRAD,
    PRODUCT_INT8,
    PRODUCT_NBITS,
    PRODUCT_KINDS
} ProductKind;

// What one kind of matrix product keeps in registers, and in the second-level cache.
typedef struct {
    uint8_t tile_rows;
    uint8_t tile_panels; // Of eight columns each.
    // B comes from memory once for each block of rows, and is perhaps packed or widened as often.
    uint16_t fewest_rows;
    uint16_t most_rows;
    uint16_t tasks_per_thread; // With this many, threads finish at nearly the same time.
    uint32_t block_bytes;      // Of the operand that stays while the other passes by.
} ProductConfig;

// How the main float32 tile gets a value of A into all the lanes of a vector.
typedef enum {
    FACTORS_ONE_BY_ONE, // With a load for each.
    FACTORS_IN_QUADS,   // With one load for four values, and a shuffle for each.
    FACTORS_SPREAD,     // From a copy in which each value fills a vector.
} FactorSource;

typedef struct {
    const char *name;
    // There are registers for twice as many vectors: V8 uses 28 on ARM, and can join two in one on
    // x86. The loops that are short of registers then take their vectors in pairs.
    bool has_pairs;
    FactorSource factors;
    ProductConfig products[PRODUCT_KINDS];
} KernelConfig;

typedef enum {
    KERNELS_128_BIT,
    KERNELS_256_BIT,
    KERNELS_ARM,
    KERNELS_CRANELIFT, // Only the WASI build has these.
} KernelChoice;

// The configurations of this build are those below this count.
extern const int kernel_choice_count;

const KernelConfig *kernel_config(void);

static inline const ProductConfig *product_config(ProductKind kind) {
    return &kernel_config()->products[kind];
}

const KernelConfig *kernel_config_of(KernelChoice choice);
void kernel_config_choose(KernelChoice choice);

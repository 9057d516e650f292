#include "kernels/config/kernel_config.h"

#include <stdatomic.h>

#include "kernels/simd/simd.h"

enum { KB = 1 << 10 };

// clang-format off
#define PRODUCTS(f32_rows, panels, f32_block) {                     \
    [PRODUCT_F32]      = {f32_rows, panels, 15, 240, 12, f32_block}, \
    [PRODUCT_WINOGRAD] = {f32_rows, panels, 12, 60, 8, 384 * KB},    \
    [PRODUCT_INT8]     = {5, panels, 10, 320, 4, 128 * KB},          \
    [PRODUCT_NBITS]    = {5, panels, 30, 1000, 4, 256 * KB}}
// clang-format on

// On x86, V8 has 15 vector registers: twelve sums, two vectors of B and one of A use them all.
// Without a fused multiply-add the product takes one, as it does in the integer tiles.
enum { X86_ROWS = 5 + SIMD_FUSED_MADD };

static const KernelConfig configs[] = {
    [KERNELS_128_BIT] = {"128-bit", .products = PRODUCTS(X86_ROWS, 1, 128 * KB)},
    [KERNELS_256_BIT] = {"256-bit", .has_pairs = true, .products = PRODUCTS(X86_ROWS, 2, 128 * KB)},
    [KERNELS_ARM] = {"arm", .has_pairs = true, .factors = FACTORS_IN_QUADS,
                     .products = PRODUCTS(4, 2, 128 * KB)},
    // A is spread once for each block of columns, so those are wider.
    [KERNELS_CRANELIFT] = {"cranelift", .factors = FACTORS_SPREAD,
                           .products = PRODUCTS(4, 1, 384 * KB)},
};

const int kernel_choice_count = KERNELS_CRANELIFT + SIMD_FOR_CRANELIFT;

static _Atomic(const KernelConfig *) chosen;

// WebAssembly leaves the sign of a new NaN to the processor. It is set on x86, and clear on ARM.
static bool is_arm(void) {
    static const volatile float zero = 0;
    return !signbit(zero * INFINITY);
}

static KernelChoice first_choice(void) {
    if (SIMD_FOR_CRANELIFT) {
        return KERNELS_CRANELIFT;
    }
    return is_arm() ? KERNELS_ARM : KERNELS_128_BIT;
}

const KernelConfig *kernel_config(void) {
    const KernelConfig *config = atomic_load_explicit(&chosen, memory_order_relaxed);
    return config ? config : &configs[first_choice()];
}

const KernelConfig *kernel_config_of(KernelChoice choice) {
    return &configs[choice];
}

void kernel_config_choose(KernelChoice choice) {
    atomic_store_explicit(&chosen, &configs[choice], memory_order_relaxed);
}

// Transcendental functions on four floats, for kernels to inline. Private to src/kernels.
//
// Each is within 1e-6 of the true value, relative to it, and is right for infinities and NaN. A
// lane's result depends on that lane alone. Wasm cannot flush denormals, which stall many CPUs, so
// results that would be denormal are zero unless a function says otherwise. The coefficients come
// from scripts/fit_approximations.py. Everything here is pure and safe on any thread.
#pragma once

#include "kernels/simd/simd.h"

// The sum of coefficients[i] * x^i.
SIMD_INLINE f32x4 f32x4_polynomial(f32x4 x, const float *coefficients, int count) {
    f32x4 sum = f32x4_constant(coefficients[count - 1]);
    SIMD_UNROLL for (int i = count - 2; i >= 0; i--) {
        sum = f32x4_madd(sum, x, f32x4_constant(coefficients[i]));
    }
    return sum;
}

#define F32X4_POLYNOMIAL(x, ...)                        \
    f32x4_polynomial((x), (const float[]){__VA_ARGS__}, \
                     (int)(sizeof((const float[]){__VA_ARGS__}) / sizeof(float)))

SIMD_INLINE f32x4 f32x4_clamp_to(f32x4 x, float low, float high) {
    return f32x4_clamp(x, f32x4_constant(low), f32x4_constant(high));
}

SIMD_INLINE f32x4 f32x4_keep(i32x4 mask, f32x4 x) {
    return (f32x4)(mask & (i32x4)x);
}

// Exponentials -------------------------------------------------------------------------------

// Writes exp(x) as fraction * 2^n, and gives the fraction. `*power` holds n + 127 in its low bits.
SIMD_INLINE f32x4 f32x4_exp_parts(f32x4 x, u32x4 *power) {
    // A float this large has no fractional bits, so adding it rounds to an integer.
    f32x4 rounder = f32x4_constant(0x1.8p23F + 127);
    f32x4 shifted = f32x4_madd(x, f32x4_constant(1.442695F), rounder);
    f32x4 n = shifted - rounder;
    *power = (u32x4)shifted;
    // ln 2 comes in two pieces, of which the first is short enough for an exact product.
    f32x4 rest = f32x4_nmadd(n, f32x4_constant(0x1.62e4p-1F), x);
    rest = f32x4_nmadd(n, f32x4_constant(0x1.7f7d1cp-20F), rest);
    return F32X4_POLYNOMIAL(rest, 1.0F, 0.9999997F, 0.4999915F, 0.16667637F, 0.041897964F,
                            0.008290308F);
}

// For x from -88 to 89. The first 0.3 of that range gives zero, and the last 0.6 infinity.
SIMD_INLINE f32x4 f32x4_exp_bounded(f32x4 x) {
    u32x4 power;
    f32x4 fraction = f32x4_exp_parts(x, &power);
    return fraction * (f32x4)(power << 23);
}

// For x up to 88, as in a softmax.
SIMD_INLINE f32x4 f32x4_exp_flushed(f32x4 x) {
    f32x4 least = f32x4_constant(-87.3365F);
    return f32x4_keep(~(x < least), f32x4_exp_bounded(f32x4_pmax(x, least)));
}

// For any x. It gives denormals where they are the true result.
SIMD_INLINE f32x4 f32x4_exp(f32x4 x) {
    u32x4 power;
    f32x4 fraction = f32x4_exp_parts(f32x4_clamp_to(x, -104.0F, 89.0F), &power);
    fraction = f32x4_keep(~(x < f32x4_constant(-104.0F)), fraction);
    // 2^n may be out of range, so it is applied in halves.
    u32x4 half = (power + 127) >> 1;
    return fraction * (f32x4)(half << 23) * (f32x4)((power + 127 - half) << 23);
}

// numerator / (1 + exp(x)), which is how every sigmoid is computed.
SIMD_INLINE f32x4 f32x4_over_one_plus_exp(f32x4 numerator, f32x4 x) {
    return numerator / (f32x4_exp_bounded(f32x4_clamp_to(x, -30.0F, 89.0F)) + f32x4_constant(1.0F));
}

SIMD_INLINE f32x4 f32x4_sigmoid(f32x4 x) {
    return f32x4_over_one_plus_exp(f32x4_constant(1.0F), -x);
}

// Ratios of polynomials ----------------------------------------------------------------------
//
// Past the range that it was fitted on, each ratio climbs above one. So with the argument cut off
// a little further out and the result cut off at one, large arguments give exactly one.

SIMD_INLINE f32x4 f32x4_tanh(f32x4 x) {
    x = f32x4_clamp_to(x, -12.0F, 12.0F);
    f32x4 square = x * x;
    f32x4 upper =
        F32X4_POLYNOMIAL(square, 1.0F, 0.13383982F, 0.0034989982F, 2.0661297e-05F, 1.3419866e-08F);
    f32x4 lower =
        F32X4_POLYNOMIAL(square, 1.0F, 0.46717304F, 0.025890214F, 0.0003291042F, 7.804748e-07F);
    return f32x4_clamp_to(x * upper / lower, -1.0F, 1.0F);
}

SIMD_INLINE f32x4 f32x4_erf(f32x4 x) {
    x = f32x4_clamp_to(x, -5.0F, 5.0F);
    f32x4 square = x * x;
    f32x4 upper = F32X4_POLYNOMIAL(square, 1.1283792F, 0.19293566F, 0.05301953F, 0.0038564333F,
                                   0.00028382457F, 1.9898782e-06F);
    f32x4 lower = F32X4_POLYNOMIAL(square, 1.0F, 0.5043176F, 0.11509641F, 0.015153968F,
                                   0.0011787631F, 3.7413054e-05F);
    return f32x4_clamp_to(x * upper / lower, -1.0F, 1.0F);
}

// Logarithms ---------------------------------------------------------------------------------

// log(1 + x) for x from -1/2 to 1, as 2 atanh(x / (2 + x)).
SIMD_INLINE f32x4 f32x4_log1p_bounded(f32x4 x) {
    f32x4 ratio = x / (x + f32x4_constant(2.0F));
    return ratio *
           F32X4_POLYNOMIAL(ratio * ratio, 2.0F, 0.6666642F, 0.40021527F, 0.28001803F, 0.28011996F);
}

SIMD_INLINE f32x4 f32x4_log(f32x4 x) {
    // The bits of a denormal, read as an integer, are its value times 2^149.
    i32x4 is_denormal = x < f32x4_constant(0x1p-126F);
    u32x4 bits = (u32x4)f32x4_select(is_denormal, f32x4_from_i32x4((i32x4)x), x);
    // The fraction is taken from 3/4 to 3/2, so that nothing cancels near one.
    i32x4 exponent = (i32x4)(bits - (u32x4)f32x4_constant(0.75F)) >> 23;
    f32x4 fraction = (f32x4)(bits - ((u32x4)exponent << 23));
    f32x4 power = f32x4_from_i32x4(exponent) - f32x4_keep(is_denormal, f32x4_constant(149.0F));
    // Float32's ln 2 comes in two pieces whose products are exact, so only the last sum rounds
    // much. Models that count digits or octaves take the floor of this over another logarithm.
    f32x4 result = f32x4_madd(power, f32x4_constant(0x1.8p-20F),
                              f32x4_log1p_bounded(fraction - f32x4_constant(1.0F)));
    result = f32x4_madd(power, f32x4_constant(0x1.62e4p-1F), result);
    result = f32x4_select(x < f32x4_constant(INFINITY), result, x);
    result = f32x4_select(x == 0.0F, f32x4_constant(-INFINITY), result);
    return f32x4_select(x < 0.0F, f32x4_constant(NAN), result);
}

// Trigonometry -------------------------------------------------------------------------------

// The largest argument of f32x4_sin_shifted.
#define F32_SIN_LIMIT 6000.0F

// sin(x + half_turns * pi), where `half_turns` is 0 for the sine and 0.5 for the cosine.
SIMD_INLINE f32x4 f32x4_sin_shifted(f32x4 x, f32x4 half_turns) {
    f32x4 rounder = f32x4_constant(0x1.8p23F);
    f32x4 shifted = f32x4_madd(x, f32x4_constant(0.31830987F), half_turns) + rounder;
    f32x4 n = shifted - rounder - half_turns;
    // Pi comes in four pieces. The first three have 12 bits each, so their products are exact.
    f32x4 rest = f32x4_nmadd(n, f32x4_constant(0x1.92p1F), x);
    rest = f32x4_nmadd(n, f32x4_constant(0x1.fb4p-11F), rest);
    rest = f32x4_nmadd(n, f32x4_constant(0x1.444p-23F), rest);
    rest = f32x4_nmadd(n, f32x4_constant(0x1.68c234p-38F), rest);
    // The last coefficient is raised until the peaks pass one, so cutting them off makes them
    // exact.
    f32x4 sine = rest * F32X4_POLYNOMIAL(rest * rest, 1.0F, -0.1666666F, 0.008333056F,
                                         -0.00019808847F, 2.6040236e-06F + 5e-9F);
    sine = f32x4_clamp_to(sine, -1.0F, 1.0F);
    return (f32x4)((u32x4)sine ^ ((u32x4)shifted << 31));
}

// Activations --------------------------------------------------------------------------------

// Like the formula itself, this has an absolute error where x is far below zero.
SIMD_INLINE f32x4 f32x4_gelu(f32x4 x) {
    f32x4 half = x * f32x4_constant(0.5F);
    return f32x4_madd(half, f32x4_erf(x * f32x4_constant(0.70710677F)), half);
}

// (1 + tanh(u)) / 2 is sigmoid(2u).
SIMD_INLINE f32x4 f32x4_gelu_tanh(f32x4 x) {
    return f32x4_over_one_plus_exp(x, x * F32X4_POLYNOMIAL(x * x, -1.5957692F, -0.07135482F));
}

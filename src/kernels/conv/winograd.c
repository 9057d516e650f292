// Winograd's transforms, one axis at a time.
//
// Filter and data are taken as polynomials and evaluated at 0, at pairs of points +p and -p, and at
// infinity, in that order. The even and odd parts are shared within a pair, which halves the work.
// The pairs' points multiply to 1: so placed, six points err a fifth as much as the usual 1 and 2.
#include "kernels/conv/winograd.h"

#include "kernels/config/kernel_config.h"
#include "kernels/gemm/f32_gemm_rows.h"
#include "kernels/simd/pairs.h"

enum {
    MAX_PAIRS = (WINOGRAD_MAX_AXIS_POINTS - 2) / 2,
    MAX_OUTPUTS = WINOGRAD_MAX_AXIS_POINTS - 1,
    // The channels that pass through both axes at once, so that the first's results stay close.
    CHUNK = 96,
};

// In terms of y = x * x, whose roots are the pairs' squares. Polynomials are listed from the
// constant term up, without the leading 1. Whole vectors load in one instruction.
typedef struct {
    f32x4 point;
    f32x4 square;
    f32x4 other_roots[MAX_PAIRS - 1]; // The product of (y - square) over the other pairs.
} Pair;

typedef struct {
    f32x4 all_roots[MAX_PAIRS - 1]; // The product over all pairs, without its constant term.
    Pair pairs[MAX_PAIRS];
    // For output j and each pair: its point^j, over the value that normalizes its product.
    f32x4 outputs[MAX_OUTPUTS * MAX_PAIRS];
} Points;

#define ALL(value) {(float)(value), (float)(value), (float)(value), (float)(value)}
#define SQUARE(p) ((p) * (p))
#define CUBE(p) ((p) * (p) * (p))
#define EACH_POWER(row) \
    {row(ONE), row(SAME), row(SQUARE), row(CUBE), row(FOURTH), row(FIFTH), row(SIXTH)}
#define ONE(p) 1
#define SAME(p) (p)
#define FOURTH(p) SQUARE(SQUARE(p))
#define FIFTH(p) (SQUARE(p) * CUBE(p))
#define SIXTH(p) SQUARE(CUBE(p))

#define ROOT_TWO 1.4142135623730951
#define PAIR_OF_TWO(p, q)         \
    {                             \
        ALL(p), ALL(SQUARE(p)), { \
            ALL(-SQUARE(q))       \
        }                         \
    }
#define FACTOR_OF_TWO(power, p, q) ALL(power(p) / (2 * SQUARE(p) * (SQUARE(p) - SQUARE(q))))
#define FACTORS_OF_TWO(power)                                                                   \
    FACTOR_OF_TWO(power, 1 / ROOT_TWO, ROOT_TWO), FACTOR_OF_TWO(power, ROOT_TWO, 1 / ROOT_TWO), \
        ALL(0)

static const Points six_points = {
    {ALL(-2.5)},
    {PAIR_OF_TWO(1 / ROOT_TWO, ROOT_TWO), PAIR_OF_TWO(ROOT_TWO, 1 / ROOT_TWO)},
    EACH_POWER(FACTORS_OF_TWO),
};

#define NEAR 0.55
#define FAR (1 / NEAR)
#define SUM_OF_SQUARES (SQUARE(NEAR) + 1 + SQUARE(FAR))
#define PAIR_OF_THREE(p, q, r)                                  \
    {                                                           \
        ALL(p), ALL(SQUARE(p)), {                               \
            ALL(SQUARE((q) * (r))), ALL(-SQUARE(q) - SQUARE(r)) \
        }                                                       \
    }
#define FACTOR_OF_THREE(power, p, q, r) \
    ALL(power(p) / (2 * SQUARE(p) * (SQUARE(p) - SQUARE(q)) * (SQUARE(p) - SQUARE(r))))
#define FACTORS_OF_THREE(power)                                                     \
    FACTOR_OF_THREE(power, NEAR, 1.0, FAR), FACTOR_OF_THREE(power, 1.0, NEAR, FAR), \
        FACTOR_OF_THREE(power, FAR, NEAR, 1.0)

static const Points eight_points = {
    {ALL(SUM_OF_SQUARES), ALL(-SUM_OF_SQUARES)},
    {PAIR_OF_THREE(NEAR, 1.0, FAR), PAIR_OF_THREE(1.0, NEAR, FAR), PAIR_OF_THREE(FAR, NEAR, 1.0)},
    EACH_POWER(FACTORS_OF_THREE),
};

// Position i of line j starts at data[i * step + j * line_step].
typedef struct {
    float *data;
    size_t step;
    size_t line_step;
} Lines;

// One transform along an axis, of `count` channels, a multiple of four, on each of `lines`.
typedef struct {
    // An argument so that constants are loaded: V8 would build a literal anew on every turn.
    const Points *set;
    Lines source;
    Lines target;
    size_t lines;
    size_t count;
    bool has_pairs; // As in the kernels' configuration.

    // For the pass that finishes the output.
    const float *bias;
    Lines addend;
    float low;
    float high;
} Pass;

typedef void PassKernel(const Pass *pass);

// Each body below is for one vector of channels or for two, as `width` says.

// Stepping one pointer along takes fewer registers than a pointer for each position.
SIMD_INLINE f32x8 load_next(size_t width, const float **source, size_t step) {
    f32x8 value = f32x8_load_some(width, *source);
    *source += step;
    SIMD_OPAQUE(*source);
    return value;
}

SIMD_INLINE void store_next(size_t width, float **target, size_t step, f32x8 value) {
    f32x8_store_some(width, *target, value);
    *target += step;
    SIMD_OPAQUE(*target);
}

SIMD_INLINE f32x8 constant(size_t width, const f32x4 *value) {
    return f32x8_both(width == 2 ? f32x4_load_splat((const float *)value) : *value);
}

SIMD_INLINE void load_all(size_t width, f32x8 *values, size_t count, const float *source,
                          size_t step) {
    SIMD_UNROLL for (size_t i = 0; i + 1 < count; i++) {
        values[i] = load_next(width, &source, step);
    }
    values[count - 1] = f32x8_load_some(width, source);
}

SIMD_INLINE void store_pair(size_t width, float **target, size_t step, f32x8 point, f32x8 even,
                            f32x8 odd) {
    store_next(width, target, step, f32x8_madd(point, odd, even));
    store_next(width, target, step, f32x8_nmadd(point, odd, even));
}

// terms[2 * degree] + the sum of coefficients[i] * terms[2 * i].
SIMD_INLINE f32x8 combine(size_t width, const f32x8 *terms, const f32x4 *coefficients,
                          size_t degree) {
    f32x8 sum = terms[2 * degree];
    SIMD_UNROLL for (size_t i = 0; i < degree; i++) {
        sum = f32x8_madd(constant(width, &coefficients[i]), terms[2 * i], sum);
    }
    return sum;
}

// The same for the product over all pairs, whose constant term is 1 or -1.
SIMD_INLINE f32x8 combine_all(size_t width, const f32x8 *terms, const f32x4 *coefficients,
                              size_t pairs) {
    f32x8 rest = combine(width, terms + 2, coefficients, pairs - 1);
    return pairs % 2 ? rest - terms[0] : rest + terms[0];
}

SIMD_INLINE void input_vectors(size_t width, size_t pairs, const Pass *pass, const float *source,
                               float *target) {
    f32x8 data[WINOGRAD_MAX_AXIS_POINTS];
    load_all(width, data, (2 * pairs) + 2, source, pass->source.step);
    f32x8 at_infinity = combine_all(width, data + 1, pass->set->all_roots, pairs);
    store_next(width, &target, pass->target.step,
               combine_all(width, data, pass->set->all_roots, pairs));
    SIMD_UNROLL for (size_t k = 0; k < pairs; k++) {
        const Pair *pair = &pass->set->pairs[k];
        store_pair(width, &target, pass->target.step, constant(width, &pair->point),
                   combine(width, data + 2, pair->other_roots, pairs - 1),
                   combine(width, data + 1, pair->other_roots, pairs - 1));
    }
    f32x8_store_some(width, target, at_infinity);
}

SIMD_INLINE void weights_vectors(size_t width, size_t pairs, size_t taps, const Pass *pass,
                                 const float *source, float *target) {
    f32x8 weights[WINOGRAD_MAX_AXIS_TAPS];
    load_all(width, weights, taps, source, pass->source.step);
    store_next(width, &target, pass->target.step, weights[0]);
    SIMD_UNROLL for (size_t k = 0; k < pairs; k++) {
        const Pair *pair = &pass->set->pairs[k];
        f32x8 square = constant(width, &pair->square);
        f32x8 parts[2];
        SIMD_UNROLL for (size_t i = taps; i > 0; i--) {
            f32x8 *part = &parts[(i - 1) % 2];
            *part = i + 2 > taps ? weights[i - 1] : f32x8_madd(square, *part, weights[i - 1]);
        }
        store_pair(width, &target, pass->target.step, constant(width, &pair->point), parts[0],
                   parts[1]);
    }
    f32x8_store_some(width, target, weights[taps - 1]);
}

// What the pass that finishes the output applies.
typedef struct {
    f32x8 bias;
    f32x4 low;
    f32x4 high;
    const float *addend;
} Finish;

// Stores each output. `finish` may be NULL.
SIMD_INLINE void output_vectors(size_t width, size_t pairs, size_t outputs, const Pass *pass,
                                const float *source, float *target, Finish *finish) {
    f32x8 parts[2][MAX_PAIRS];
    f32x8 origin = load_next(width, &source, pass->source.step);
    SIMD_UNROLL for (size_t k = 0; k < pairs; k++) {
        f32x8 plus = load_next(width, &source, pass->source.step);
        f32x8 minus = load_next(width, &source, pass->source.step);
        parts[0][k] = plus + minus;
        parts[1][k] = plus - minus;
    }
    SIMD_UNROLL for (size_t j = 0; j < outputs; j++) {
        const f32x4 *factors = &pass->set->outputs[j * MAX_PAIRS];
        f32x8 sum = finish ? f32x8_madd(constant(width, factors), parts[j % 2][0], finish->bias)
                           : constant(width, factors) * parts[j % 2][0];
        SIMD_UNROLL for (size_t k = 1; k < pairs; k++) {
            sum = f32x8_madd(constant(width, &factors[k]), parts[j % 2][k], sum);
        }
        if (j == 0) {
            sum = pairs % 2 ? sum - origin : sum + origin;
        } else if (j == outputs - 1) {
            sum += f32x8_load_some(width, source);
        }
        if (finish) {
            sum += load_next(width, &finish->addend, pass->addend.step);
            sum = f32x8_clamp(sum, finish->low, finish->high);
        }
        store_next(width, &target, pass->target.step, sum);
    }
}

// Both axes of a 3x3 filter at once, to 6x6 points. Layers with few tiles spend much of their time
// here, and this stores a third less than two passes do.
SIMD_INLINE void square_filter_vectors(size_t width, const Pass *pass, const float *source,
                                       float *target) {
    f32x8 taps[3][3];
    SIMD_UNROLL for (size_t row = 0; row < 3; row++) {
        load_all(width, taps[row], 3, source + (row * pass->source.line_step), pass->source.step);
    }
    const Pair *pairs = pass->set->pairs;
    f32x8 points[2] = {constant(width, &pairs[0].point), constant(width, &pairs[1].point)};
    f32x8 squares[2] = {constant(width, &pairs[0].square), constant(width, &pairs[1].square)};
    SIMD_UNROLL for (size_t row = 0; row < 6; row++) {
        f32x8 line[3];
        SIMD_UNROLL for (size_t j = 0; j < 3; j++) {
            size_t k = row > 2;
            f32x8 even = f32x8_madd(squares[k], taps[2][j], taps[0][j]);
            line[j] = row % 2 ? f32x8_madd(points[k], taps[1][j], even)
                              : f32x8_nmadd(points[k], taps[1][j], even);
            line[j] = row == 0 || row == 5 ? taps[row / 2][j] : line[j];
        }
        store_next(width, &target, pass->target.step, line[0]);
        SIMD_UNROLL for (size_t k = 0; k < 2; k++) {
            store_pair(width, &target, pass->target.step, points[k],
                       f32x8_madd(squares[k], line[2], line[0]), line[1]);
        }
        store_next(width, &target, pass->target.step, line[2]);
    }
}

typedef enum { INPUT, WEIGHTS, OUTPUT, FINISH, SQUARE_FILTER, PASS_KINDS } PassKind;

SIMD_INLINE void sweep(size_t width, PassKind kind, size_t outputs, size_t taps, Pass pass) {
    size_t pairs = (outputs + taps - 3) / 2;
    // The few constants of six points' input can stay in registers. Others are loaded as needed.
    bool keeps_constants = width == 1 && pairs == 2 && kind <= WEIGHTS;
    Points kept;
    if (keeps_constants) {
        kept.all_roots[0] = pass.set->all_roots[0];
        kept.pairs[0] = pass.set->pairs[0];
        kept.pairs[1] = pass.set->pairs[1];
        pass.set = &kept;
    }
    Finish finish = {.low = f32x4_splat(pass.low), .high = f32x4_splat(pass.high)};
    SIMD_NO_UNROLL for (size_t line = 0; line < pass.lines; line++) {
        const float *source = pass.source.data + (line * pass.source.line_step);
        const float *end = source + pass.count;
        float *target = pass.target.data + (line * pass.target.line_step);
        const float *bias = pass.bias;
        const float *addend =
            kind == FINISH ? pass.addend.data + (line * pass.addend.line_step) : NULL;
        SIMD_NO_UNROLL while (source != end) {
            if (!keeps_constants) {
                SIMD_OPAQUE(pass.set);
            }
            if (kind == INPUT) {
                input_vectors(width, pairs, &pass, source, target);
            } else if (kind == WEIGHTS) {
                weights_vectors(width, pairs, taps, &pass, source, target);
            } else if (kind == OUTPUT) {
                output_vectors(width, pairs, outputs, &pass, source, target, NULL);
            } else if (kind == FINISH) {
                finish.bias = f32x8_load_some(width, bias);
                finish.addend = addend;
                output_vectors(width, pairs, outputs, &pass, source, target, &finish);
                bias += 4 * width;
                addend += 4 * width;
            } else {
                square_filter_vectors(width, &pass, source, target);
            }
            source += 4 * width;
            target += 4 * width;
            SIMD_OPAQUE(source);
            SIMD_OPAQUE(target);
        }
    }
}

#define DEFINE_PASS(name, kind, outputs, taps)              \
    static SIMD_NOINLINE void name##_x4(const Pass *pass) { \
        sweep(1, kind, outputs, taps, *pass);               \
    }                                                       \
    static SIMD_NOINLINE void name##_x8(const Pass *pass) { \
        sweep(2, kind, outputs, taps, *pass);               \
    }
#define DEFINE_FORM(outputs, taps)                                               \
    DEFINE_PASS(f32_winograd_weights_##outputs##_##taps, WEIGHTS, outputs, taps) \
    DEFINE_PASS(f32_winograd_output_##outputs##_##taps, OUTPUT, outputs, taps)   \
    DEFINE_PASS(f32_winograd_finish_##outputs##_##taps, FINISH, outputs, taps)
#define WIDTHS(name) {f32_winograd_##name##_x4, f32_winograd_##name##_x8}
#define PASSES(points, outputs, taps)                                                              \
    WIDTHS(input_##points), WIDTHS(weights_##outputs##_##taps), WIDTHS(output_##outputs##_##taps), \
        WIDTHS(finish_##outputs##_##taps)

DEFINE_PASS(f32_winograd_input_6, INPUT, 4, 3)
DEFINE_PASS(f32_winograd_input_8, INPUT, 6, 3)
DEFINE_PASS(f32_winograd_weights_3x3, SQUARE_FILTER, 4, 3)
DEFINE_FORM(4, 3)
DEFINE_FORM(7, 2)
DEFINE_FORM(6, 3)
DEFINE_FORM(5, 4)
DEFINE_FORM(4, 5)

const WinogradForm winograd_forms[WINOGRAD_FORM_COUNT] = {
    {1, 1, 1}, {6, 4, 3}, {8, 7, 2}, {8, 6, 3}, {8, 5, 4}, {8, 4, 5},
};

// That of six points, and then those of eight by their taps.
static PassKernel *const pass_kernels[WINOGRAD_MAX_AXIS_TAPS][PASS_KINDS][2] = {
    {PASSES(6, 4, 3), WIDTHS(weights_3x3)},
    {PASSES(8, 7, 2)},
    {PASSES(8, 6, 3)},
    {PASSES(8, 5, 4)},
    {PASSES(8, 4, 5)},
};

static void run_pass(PassKind kind, const WinogradForm *form, Pass *pass) {
    pass->set = form->points == 6 ? &six_points : &eight_points;
    bool takes_two = pass->count % 8 == 0 && pass->has_pairs;
    pass_kernels[form->points == 6 ? 0 : form->taps - 1][kind][takes_two](pass);
}

// Chunks are whole vectors, or whole pairs of them if those are faster. What is left over overlaps
// the chunk before.
static size_t next_chunk(const Pass *pass, size_t *first, size_t count) {
    size_t unit = pass->has_pairs && count >= 8 ? 8 : 4;
    if (count - *first < unit) {
        *first = count - unit;
    }
    return count - *first < CHUNK ? (count - *first) & -unit : CHUNK;
}

static const float zeros[CHUNK];

// Copies a block of `sizes` positions that is not all there, with zeros for what is missing.
static SIMD_NOINLINE void fill_out(float *block, const size_t sizes[2], const float *source,
                                   const WinogradSpan spans[2], size_t count) {
    SIMD_NO_UNROLL for (size_t i = 0; i < sizes[0]; i++) {
        SIMD_NO_UNROLL for (size_t j = 0; j < sizes[1]; j++, block += CHUNK) {
            const float *from = zeros;
            if (i >= spans[0].begin && i < spans[0].end && j >= spans[1].begin &&
                j < spans[1].end) {
                from = source + ((i - spans[0].begin) * spans[0].step) +
                       ((j - spans[1].begin) * spans[1].step);
            }
            SIMD_NO_UNROLL for (size_t at = 0; at < count; at += 4) {
                f32x4_store(block + at, f32x4_load(from + at));
                SIMD_OPAQUE(from);
            }
        }
    }
}

static SIMD_NOINLINE void transform_to_points(PassKind kind, const WinogradForm forms[2],
                                              const float *source, const WinogradSpan spans[2],
                                              size_t count, Lines points) {
    float block[WINOGRAD_MAX_POINTS * CHUNK];
    float between[WINOGRAD_MAX_POINTS * CHUNK];
    bool is_filter = kind == WEIGHTS;
    size_t sizes[2] = {is_filter ? forms[0].taps : forms[0].points,
                       is_filter ? forms[1].taps : forms[1].points};
    bool is_whole =
        spans[0].begin + sizes[0] == spans[0].end && spans[1].begin + sizes[1] == spans[1].end;
    Pass pass;
    pass.has_pairs = kernel_config()->has_pairs;
    for (size_t first = 0; first < count; first += pass.count) {
        pass.count = next_chunk(&pass, &first, count);
        Lines rows = {(float *)source + first, spans[0].step, spans[1].step};
        if (!is_whole) {
            fill_out(block, sizes, rows.data, spans, pass.count);
            rows = (Lines){block, sizes[1] * CHUNK, CHUNK};
        }
        if (forms[0].points > 1) {
            pass.source = rows;
            rows = forms[1].points > 1 ? (Lines){between, sizes[1] * CHUNK, CHUNK}
                                       : (Lines){points.data + first, points.step, 0};
            pass.target = rows;
            pass.lines = sizes[1];
            run_pass(kind, &forms[0], &pass);
        }
        if (forms[1].points > 1) {
            pass.source = (Lines){rows.data, rows.line_step, rows.step};
            pass.target = (Lines){points.data + first, points.step, points.line_step};
            pass.lines = forms[0].points;
            run_pass(kind, &forms[1], &pass);
        }
    }
}

void f32_winograd_input(const WinogradForm forms[2], const float *patch,
                        const WinogradSpan spans[2], size_t channels, float *points,
                        size_t point_stride) {
    transform_to_points(INPUT, forms, patch, spans, channels,
                        (Lines){points, point_stride, forms[1].points * point_stride});
}

void f32_winograd_weights(const WinogradForm forms[2], const float *taps,
                          const WinogradSpan spans[2], size_t count, float *points,
                          size_t point_stride) {
    if (f32_winograd_is_square(forms) && spans[0].end == 3 && spans[1].end == 3 && count % 4 == 0) {
        Pass pass = {.source = {(float *)taps, spans[1].step, spans[0].step},
                     .target = {points, point_stride, 0},
                     .lines = 1,
                     .count = count,
                     .has_pairs = kernel_config()->has_pairs};
        run_pass(SQUARE_FILTER, &forms[0], &pass);
        return;
    }
    transform_to_points(WEIGHTS, forms, taps, spans, count,
                        (Lines){points, point_stride, forms[1].points * point_stride});
}

// For a tile that the image's edge cuts short: its sums are made whole, and only some are kept.
static SIMD_NOINLINE void finish_part(const WinogradForm *form, Pass *pass, size_t outputs) {
    float block[WINOGRAD_MAX_POINTS * CHUNK];
    Lines target = pass->target;
    pass->target = (Lines){block, CHUNK, form->outputs * CHUNK};
    run_pass(OUTPUT, form, pass);
    for (size_t line = 0; line < pass->lines; line++) {
        for (size_t j = 0; j < outputs; j++) {
            const float *sums = block + (((line * form->outputs) + j) * CHUNK);
            const float *addend =
                pass->addend.data + (line * pass->addend.line_step) + (j * pass->addend.step);
            float *output = target.data + (line * target.line_step) + (j * target.step);
            SIMD_NO_UNROLL for (size_t at = 0; at < pass->count; at += 4) {
                f32x4 sum = f32x4_load(sums + at) + f32x4_load(pass->bias + at);
                f32x4_store(output + at,
                            f32x4_clamp(sum + f32x4_load(addend + at), f32x4_splat(pass->low),
                                        f32x4_splat(pass->high)));
            }
        }
    }
}

static void activate_tile(const WinogradTile *tile, size_t channels) {
    const WinogradSpan *spans = tile->spans;
    SIMD_NO_UNROLL for (size_t i = 0; i < spans[0].end; i++) {
        f32_activate_rows(&tile->activation, tile->output + (i * spans[0].step), spans[1].step,
                          spans[1].end, channels);
    }
}

void f32_winograd_output(const WinogradForm forms[2], const float *points, size_t point_stride,
                         size_t channels, const WinogradTile *tile) {
    float between[WINOGRAD_MAX_POINTS * CHUNK];
    bool clamps = tile->activation.kind == ACTIVATION_CLAMP;
    size_t last = forms[1].points > 1;
    size_t step = tile->spans[last].step;
    size_t line_step = tile->spans[1 - last].step;
    Pass pass;
    pass.has_pairs = kernel_config()->has_pairs;
    pass.low = clamps ? tile->activation.alpha : -INFINITY;
    pass.high = clamps ? tile->activation.beta : INFINITY;
    for (size_t first = 0; first < channels; first += pass.count) {
        pass.count = next_chunk(&pass, &first, channels);
        pass.bias = tile->bias ? tile->bias + first : zeros;
        pass.addend = tile->addend ? (Lines){(float *)tile->addend + first, step, line_step}
                                   : (Lines){(float *)zeros, 0, 0};
        pass.source = (Lines){(float *)points + first, point_stride, 0};
        if (forms[0].points > 1 && forms[1].points > 1) {
            pass.source = (Lines){pass.source.data, forms[1].points * point_stride, point_stride};
            pass.target = (Lines){between, forms[1].points * CHUNK, CHUNK};
            pass.lines = forms[1].points;
            run_pass(OUTPUT, &forms[0], &pass);
            pass.source = (Lines){between, CHUNK, forms[1].points * CHUNK};
        }
        pass.target = (Lines){tile->output + first, step, line_step};
        pass.lines = tile->spans[1 - last].end;
        size_t outputs = tile->spans[last].end;
        if (outputs == forms[last].outputs) {
            run_pass(FINISH, &forms[last], &pass);
        } else {
            finish_part(&forms[last], &pass, outputs);
        }
    }
    if (tile->activation.kind > ACTIVATION_CLAMP) {
        activate_tile(tile, channels);
    }
}

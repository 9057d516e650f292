// Winograd's transforms, one axis at a time.
//
// Filter and data are taken as polynomials and evaluated at 0, at pairs of points +p and -p, and at
// infinity, in that order. The even and odd parts are shared within a pair, which halves the work.
// The pairs' points multiply to 1: so placed, six points err a fifth as much as the usual 1 and 2.
#include "kernels/winograd.h"

#include "kernels/gemm_rows.h"
#include "kernels/simd.h"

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
    f32x4 outputs[MAX_OUTPUTS];       // point^j, over the value that normalizes its product.
} Pair;

typedef struct {
    f32x4 all_roots[MAX_PAIRS];
    Pair pairs[MAX_PAIRS];
} Points;

#define ALL(value) {(float)(value), (float)(value), (float)(value), (float)(value)}
#define SQUARE(p) ((p) * (p))
#define POWERS(p, first)                     \
    {ALL(first),                             \
     ALL((first) * (p)),                     \
     ALL((first) * SQUARE(p)),               \
     ALL((first) * SQUARE(p) * (p)),         \
     ALL((first) * SQUARE(SQUARE(p))),       \
     ALL((first) * SQUARE(SQUARE(p)) * (p)), \
     ALL((first) * SQUARE(SQUARE(p) * (p)))}
#define PAIR_OF_TWO(p, q) \
    {ALL(p),              \
     ALL(SQUARE(p)),      \
     {ALL(-SQUARE(q))},   \
     POWERS(p, 0.5 / SQUARE(p) / (SQUARE(p) - SQUARE(q)))}
#define PAIR_OF_THREE(p, q, r)                              \
    {ALL(p),                                                \
     ALL(SQUARE(p)),                                        \
     {ALL(SQUARE((q) * (r))), ALL(-SQUARE(q) - SQUARE(r))}, \
     POWERS(p, 0.5 / SQUARE(p) / (SQUARE(p) - SQUARE(q)) / (SQUARE(p) - SQUARE(r)))}
#define ROOT_TWO 1.4142135623730951
#define WIDE (1 / 0.55)
#define SUM_OF_SQUARES (SQUARE(1 / WIDE) + 1 + SQUARE(WIDE))

// By the number of pairs, from one up.
static const Points point_sets[MAX_PAIRS] = {
    {{ALL(-1)}, {{ALL(1), ALL(1), {ALL(0)}, POWERS(1.0, 0.5)}}},
    {{ALL(1), ALL(-2.5)},
     {PAIR_OF_TWO(1 / ROOT_TWO, ROOT_TWO), PAIR_OF_TWO(ROOT_TWO, 1 / ROOT_TWO)}},
    {{ALL(-1), ALL(SUM_OF_SQUARES), ALL(-SUM_OF_SQUARES)},
     {PAIR_OF_THREE(1 / WIDE, 1.0, WIDE), PAIR_OF_THREE(1.0, 1 / WIDE, WIDE),
      PAIR_OF_THREE(WIDE, 1 / WIDE, 1.0)}},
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

    // For the output.
    size_t outputs;
    float infinity; // 1 if those are all that the form has, and else 0.
    const float *bias;
    Lines addend;
    float low;
    float high;
} Pass;

// Returns zero, or NaN if it finished an output that is not finite.
typedef float PassKernel(const Pass *pass);

// Stepping one pointer along takes fewer registers than a pointer for each position.
SIMD_INLINE f32x4 load_next(const float **source, size_t step) {
    f32x4 value = f32x4_load(*source);
    *source += step;
    SIMD_OPAQUE(*source);
    return value;
}

SIMD_INLINE void store_next(float **target, size_t step, f32x4 value) {
    f32x4_store(*target, value);
    *target += step;
    SIMD_OPAQUE(*target);
}

SIMD_INLINE void load_all(f32x4 *values, size_t count, const float *source, size_t step) {
    SIMD_UNROLL for (size_t i = 0; i + 1 < count; i++) {
        values[i] = load_next(&source, step);
    }
    values[count - 1] = f32x4_load(source);
}

SIMD_INLINE void store_pair(float **target, size_t step, f32x4 point, f32x4 even, f32x4 odd) {
    store_next(target, step, f32x4_madd(point, odd, even));
    store_next(target, step, f32x4_nmadd(point, odd, even));
}

// terms[2 * degree] + the sum of coefficients[i] * terms[2 * i].
SIMD_INLINE f32x4 combine(const f32x4 *terms, const f32x4 *coefficients, size_t degree) {
    f32x4 sum = terms[2 * degree];
    SIMD_UNROLL for (size_t i = 0; i < degree; i++) {
        sum = f32x4_madd(coefficients[i], terms[2 * i], sum);
    }
    return sum;
}

SIMD_INLINE void input_vector(size_t pairs, const Pass *pass, const float *source, float *target) {
    f32x4 data[WINOGRAD_MAX_AXIS_POINTS];
    load_all(data, (2 * pairs) + 2, source, pass->source.step);
    f32x4 at_infinity = combine(data + 1, pass->set->all_roots, pairs);
    store_next(&target, pass->target.step, combine(data, pass->set->all_roots, pairs));
    SIMD_UNROLL for (size_t k = 0; k < pairs; k++) {
        const Pair *pair = &pass->set->pairs[k];
        store_pair(&target, pass->target.step, pair->point,
                   combine(data + 2, pair->other_roots, pairs - 1),
                   combine(data + 1, pair->other_roots, pairs - 1));
    }
    f32x4_store(target, at_infinity);
}

SIMD_INLINE void weights_vector(size_t pairs, size_t taps, const Pass *pass, const float *source,
                                float *target) {
    f32x4 weights[WINOGRAD_MAX_AXIS_TAPS];
    load_all(weights, taps, source, pass->source.step);
    store_next(&target, pass->target.step, weights[0]);
    SIMD_UNROLL for (size_t k = 0; k < pairs; k++) {
        const Pair *pair = &pass->set->pairs[k];
        f32x4 parts[2];
        SIMD_UNROLL for (size_t i = taps; i > 0; i--) {
            f32x4 *part = &parts[(i - 1) % 2];
            *part = i + 2 > taps ? weights[i - 1] : f32x4_madd(pair->square, *part, weights[i - 1]);
        }
        store_pair(&target, pass->target.step, pair->point, parts[0], parts[1]);
    }
    f32x4_store(target, weights[taps - 1]);
}

// Every point reaches the first output or the last, so only those two feed `poison`.
SIMD_INLINE void output_vector(size_t pairs, const Pass *pass, const float *source, float *target,
                               const float *bias, const float *addend, f32x4 *poison) {
    f32x4 points[WINOGRAD_MAX_AXIS_POINTS];
    f32x4 parts[2][MAX_PAIRS];
    load_all(points, (2 * pairs) + 2, source, pass->source.step);
    SIMD_UNROLL for (size_t k = 0; k < pairs; k++) {
        parts[0][k] = points[(2 * k) + 1] + points[(2 * k) + 2];
        parts[1][k] = points[(2 * k) + 1] - points[(2 * k) + 2];
    }
    SIMD_UNROLL for (size_t j = 0; j <= 2 * pairs; j++) {
        const Pair *pair = pass->set->pairs;
        f32x4 sum = poison ? f32x4_madd(pair[0].outputs[j], parts[j % 2][0], f32x4_load(bias))
                           : pair[0].outputs[j] * parts[j % 2][0];
        SIMD_UNROLL for (size_t k = 1; k < pairs; k++) {
            sum = f32x4_madd(pair[k].outputs[j], parts[j % 2][k], sum);
        }
        if (j == 0) {
            sum = pairs % 2 ? sum - points[0] : sum + points[0];
        }
        bool is_last = j == 2 * pairs || j + 1 == pass->outputs;
        if (is_last) {
            sum = f32x4_madd(f32x4_splat(pass->infinity), points[(2 * pairs) + 1], sum);
        }
        if (poison && (j == 0 || is_last)) {
            *poison += sum * f32x4_splat(0.0F);
        }
        if (poison) {
            sum += load_next(&addend, pass->addend.step);
            sum = f32x4_clamp(sum, f32x4_splat(pass->low), f32x4_splat(pass->high));
        }
        store_next(&target, pass->target.step, sum);
        if (is_last) {
            return;
        }
    }
}

// A filter's kind is its number of taps.
enum { INPUT = 0, OUTPUT = 1, FINISH = WINOGRAD_MAX_AXIS_TAPS + 1, PASS_KINDS };

SIMD_INLINE float sweep(size_t kind, size_t pairs, Pass pass) {
    f32x4 poison = f32x4_splat(0.0F);
    SIMD_NO_UNROLL for (size_t line = 0; line < pass.lines; line++) {
        const float *source = pass.source.data + (line * pass.source.line_step);
        const float *end = source + pass.count;
        float *target = pass.target.data + (line * pass.target.line_step);
        const float *bias = pass.bias;
        const float *addend = pass.addend.data + (line * pass.addend.line_step);
        SIMD_NO_UNROLL while (source != end) {
            SIMD_OPAQUE(pass.set);
            if (kind == INPUT) {
                input_vector(pairs, &pass, source, target);
            } else if (kind == OUTPUT || kind == FINISH) {
                output_vector(pairs, &pass, source, target, bias, addend,
                              kind == FINISH ? &poison : NULL);
            } else {
                weights_vector(pairs, kind, &pass, source, target);
            }
            source += 4;
            target += 4;
            bias += 4;
            addend += 4;
            SIMD_OPAQUE(source);
            SIMD_OPAQUE(target);
        }
    }
    return kind == FINISH ? f32x4_sum_lanes(poison) : 0;
}

#define DEFINE_PASS(name, kind, points)                                           \
    static SIMD_NOINLINE float f32_winograd_##name##_##points(const Pass *pass) { \
        return sweep(kind, ((points) - 2) / 2, *pass);                            \
    }
#define DEFINE_LONG_PASSES(name, kind) DEFINE_PASS(name, kind, 6) DEFINE_PASS(name, kind, 8)
#define DEFINE_PASSES(name, kind) DEFINE_PASS(name, kind, 4) DEFINE_LONG_PASSES(name, kind)

DEFINE_PASSES(input, INPUT)
DEFINE_PASSES(output, OUTPUT)
DEFINE_PASSES(finish, FINISH)
DEFINE_PASSES(two_taps, 2)
DEFINE_PASSES(three_taps, 3)
DEFINE_LONG_PASSES(four_taps, 4)
DEFINE_LONG_PASSES(five_taps, 5)

static PassKernel *const pass_kernels[PASS_KINDS][MAX_PAIRS] = {
    [INPUT] = {f32_winograd_input_4, f32_winograd_input_6, f32_winograd_input_8},
    [OUTPUT] = {f32_winograd_output_4, f32_winograd_output_6, f32_winograd_output_8},
    [FINISH] = {f32_winograd_finish_4, f32_winograd_finish_6, f32_winograd_finish_8},
    [2] = {f32_winograd_two_taps_4, f32_winograd_two_taps_6, f32_winograd_two_taps_8},
    [3] = {f32_winograd_three_taps_4, f32_winograd_three_taps_6, f32_winograd_three_taps_8},
    [4] = {NULL, f32_winograd_four_taps_6, f32_winograd_four_taps_8},
    [5] = {NULL, f32_winograd_five_taps_6, f32_winograd_five_taps_8},
};

static float run_pass(size_t kind, const WinogradForm *form, Pass *pass) {
    size_t index = (form->points / 2) - 2;
    pass->set = &point_sets[index];
    return pass_kernels[kind][index](pass);
}

// Chunks are whole vectors. What is left over is a vector that overlaps the chunk before.
static size_t next_chunk(size_t *first, size_t count) {
    if (count - *first < 4) {
        *first = count - 4;
    }
    return count - *first < CHUNK ? (count - *first) / 4 * 4 : CHUNK;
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

static SIMD_NOINLINE void transform_to_points(bool is_filter, const WinogradForm forms[2],
                                              const float *source, const WinogradSpan spans[2],
                                              size_t count, Lines points) {
    float block[WINOGRAD_MAX_POINTS * CHUNK];
    float between[WINOGRAD_MAX_POINTS * CHUNK];
    size_t sizes[2] = {is_filter ? forms[0].taps : forms[0].points,
                       is_filter ? forms[1].taps : forms[1].points};
    bool is_whole =
        spans[0].begin + sizes[0] == spans[0].end && spans[1].begin + sizes[1] == spans[1].end;
    Pass pass;
    pass.bias = zeros;
    pass.addend = (Lines){(float *)zeros, 0, 0};
    for (size_t first = 0; first < count; first += pass.count) {
        pass.count = next_chunk(&first, count);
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
            run_pass(is_filter ? sizes[0] : INPUT, &forms[0], &pass);
        }
        if (forms[1].points > 1) {
            pass.source = (Lines){rows.data, rows.line_step, rows.step};
            pass.target = (Lines){points.data + first, points.step, points.line_step};
            pass.lines = forms[0].points;
            run_pass(is_filter ? sizes[1] : INPUT, &forms[1], &pass);
        }
    }
}

void f32_winograd_input(const WinogradForm forms[2], const float *patch,
                        const WinogradSpan spans[2], size_t channels, float *points,
                        size_t point_stride) {
    transform_to_points(false, forms, patch, spans, channels,
                        (Lines){points, point_stride, forms[1].points * point_stride});
}

void f32_winograd_weights(const WinogradForm forms[2], const float *taps,
                          const WinogradSpan spans[2], size_t count, float *points,
                          size_t point_stride) {
    transform_to_points(true, forms, taps, spans, count,
                        (Lines){points, point_stride, forms[1].points * point_stride});
}

static void want_outputs(Pass *pass, const WinogradForm *form, const WinogradSpan *span) {
    pass->outputs = span->end;
    pass->infinity = span->end == form->outputs ? 1.0F : 0.0F;
}

static void activate_tile(const WinogradTile *tile, size_t channels) {
    const WinogradSpan *spans = tile->spans;
    SIMD_NO_UNROLL for (size_t i = 0; i < spans[0].end; i++) {
        f32_activate_rows(&tile->activation, tile->output + (i * spans[0].step), spans[1].step,
                          spans[1].end, channels);
    }
}

bool f32_winograd_output(const WinogradForm forms[2], const float *points, size_t point_stride,
                         size_t channels, const WinogradTile *tile) {
    float between[WINOGRAD_MAX_POINTS * CHUNK];
    bool clamps = tile->activation.kind == ACTIVATION_CLAMP;
    size_t last = forms[1].points > 1;
    size_t step = tile->spans[last].step;
    size_t line_step = tile->spans[1 - last].step;
    Pass pass;
    pass.low = clamps ? tile->activation.alpha : -INFINITY;
    pass.high = clamps ? tile->activation.beta : INFINITY;
    float poison = 0;
    for (size_t first = 0; first < channels; first += pass.count) {
        pass.count = next_chunk(&first, channels);
        pass.bias = tile->bias ? tile->bias + first : zeros;
        pass.addend = tile->addend ? (Lines){(float *)tile->addend + first, step, line_step}
                                   : (Lines){(float *)zeros, 0, 0};
        pass.source = (Lines){(float *)points + first, point_stride, 0};
        if (forms[0].points > 1 && forms[1].points > 1) {
            pass.source = (Lines){pass.source.data, forms[1].points * point_stride, point_stride};
            pass.target = (Lines){between, forms[1].points * CHUNK, CHUNK};
            pass.lines = forms[1].points;
            want_outputs(&pass, &forms[0], &tile->spans[0]);
            run_pass(OUTPUT, &forms[0], &pass);
            pass.source = (Lines){between, CHUNK, forms[1].points * CHUNK};
        }
        pass.target = (Lines){tile->output + first, step, line_step};
        pass.lines = tile->spans[1 - last].end;
        want_outputs(&pass, &forms[last], &tile->spans[last]);
        poison += run_pass(FINISH, &forms[last], &pass);
    }
    if (tile->activation.kind > ACTIVATION_CLAMP) {
        activate_tile(tile, channels);
    }
    return poison == 0;
}

// Winograd's transforms, one axis at a time.
//
// Filter and data are taken as polynomials and evaluated at 0, at pairs of points +p and -p, and at
// infinity, in that order. The even and odd parts are shared within a pair, which halves the work.
// The pairs' points multiply to 1: so placed, six points err a fifth as much as the usual 1 and 2.
#include "kernels/winograd.h"

#include "kernels/simd.h"

enum {
    MAX_PAIRS = (WINOGRAD_MAX_AXIS_POINTS - 2) / 2,
    MAX_OUTPUTS = WINOGRAD_MAX_AXIS_POINTS - 1,
    // The channels that pass through both axes at once, so that the first's results stay close.
    CHUNK = 96,
};

// In terms of y = x * x, whose roots are the pairs' squares. Polynomials are listed from the
// constant term up, without the leading 1.
typedef struct {
    float point;
    float square;
    float other_roots[MAX_PAIRS - 1]; // The product of (y - square) over the other pairs.
    float outputs[MAX_OUTPUTS];       // point^j, over the value that normalizes its product.
} Pair;

typedef struct {
    float all_roots[MAX_PAIRS];
    Pair pairs[MAX_PAIRS];
} Points;

#define SQUARE(p) ((p) * (p))
#define POWERS(p, first)                \
    {(first),                           \
     (first) * (p),                     \
     (first) * SQUARE(p),               \
     (first) * SQUARE(p) * (p),         \
     (first) * SQUARE(SQUARE(p)),       \
     (first) * SQUARE(SQUARE(p)) * (p), \
     (first) * SQUARE(SQUARE(p) * (p))}
#define PAIR_OF_TWO(p, q) \
    {p, SQUARE(p), {-SQUARE(q)}, POWERS(p, 0.5 / SQUARE(p) / (SQUARE(p) - SQUARE(q)))}
#define PAIR_OF_THREE(p, q, r)                    \
    {p,                                           \
     SQUARE(p),                                   \
     {SQUARE((q) * (r)), -SQUARE(q) - SQUARE(r)}, \
     POWERS(p, 0.5 / SQUARE(p) / (SQUARE(p) - SQUARE(q)) / (SQUARE(p) - SQUARE(r)))}
#define ROOT_TWO 1.4142135623730951
#define WIDE (1 / 0.55)
#define SUM_OF_SQUARES (SQUARE(1 / WIDE) + 1 + SQUARE(WIDE))

// By the number of pairs, from one up.
static const Points point_sets[MAX_PAIRS] = {
    {{-1}, {{1, 1, {0}, POWERS(1.0, 0.5)}}},
    {{1, -2.5F}, {PAIR_OF_TWO(1 / ROOT_TWO, ROOT_TWO), PAIR_OF_TWO(ROOT_TWO, 1 / ROOT_TWO)}},
    {{-1, SUM_OF_SQUARES, -SUM_OF_SQUARES},
     {PAIR_OF_THREE(1 / WIDE, 1.0, WIDE), PAIR_OF_THREE(1.0, 1 / WIDE, WIDE),
      PAIR_OF_THREE(WIDE, 1 / WIDE, 1.0)}},
};

static const float zeros[CHUNK];

// One pass along an axis. `set` is an argument so that its constants are loaded: V8 would build
// each literal from four instructions, every time round the loop.
typedef struct {
    const Points *set;
    const float *sources[WINOGRAD_MAX_AXIS_POINTS];
    float *target;
    size_t target_step;
    size_t count;

    // For the last pass of the output.
    const float *bias;
    const float *addend;
    size_t addend_step;
    float low;
    float high;

    size_t outputs; // That the form has.
    size_t wanted;  // Of them.
} Pass;

// Returns zero, or NaN if it finished an output that is not finite.
typedef float PassKernel(const Pass *pass);

// The last vector overlaps the one before, if need be.
#define FOR_EACH_VECTOR(at, count)                \
    SIMD_NO_UNROLL                                \
    for (size_t next = 0, at = 0; next < (count); \
         next += 4, at = next + 4 < (count) ? next : (count) - 4)

// terms[2 * degree] + the sum of coefficients[i] * terms[2 * i].
SIMD_INLINE f32x4 combine(const f32x4 *terms, const float *coefficients, size_t degree) {
    f32x4 sum = terms[2 * degree];
    SIMD_UNROLL for (size_t i = 0; i < degree; i++) {
        sum = f32x4_madd(f32x4_load_splat(coefficients + i), terms[2 * i], sum);
    }
    return sum;
}

SIMD_INLINE void store_next(float **target, size_t step, f32x4 value) {
    f32x4_store(*target, value);
    *target += step;
    SIMD_OPAQUE(*target);
}

SIMD_INLINE void store_pair(float **target, size_t step, const Pair *pair, f32x4 even, f32x4 odd) {
    f32x4 point = f32x4_load_splat(&pair->point);
    store_next(target, step, f32x4_madd(point, odd, even));
    store_next(target, step, f32x4_nmadd(point, odd, even));
}

SIMD_INLINE float input_pass(size_t pairs, Pass pass) {
    FOR_EACH_VECTOR(at, pass.count) {
        f32x4 data[WINOGRAD_MAX_AXIS_POINTS];
        SIMD_UNROLL for (size_t i = 0; i < (2 * pairs) + 2; i++) {
            data[i] = f32x4_load(pass.sources[i] + at);
        }
        float *target = pass.target + at;
        store_next(&target, pass.target_step, combine(data, pass.set->all_roots, pairs));
        SIMD_UNROLL for (size_t k = 0; k < pairs; k++) {
            const Pair *pair = &pass.set->pairs[k];
            store_pair(&target, pass.target_step, pair,
                       combine(data + 2, pair->other_roots, pairs - 1),
                       combine(data + 1, pair->other_roots, pairs - 1));
        }
        f32x4_store(target, combine(data + 1, pass.set->all_roots, pairs));
    }
    return 0;
}

// `taps` is odd, and the sources past the form's own taps are zeros. The last source is the form's
// last tap again, which is the value at infinity.
SIMD_INLINE float weights_pass(size_t pairs, size_t taps, Pass pass) {
    FOR_EACH_VECTOR(at, pass.count) {
        f32x4 weights[WINOGRAD_MAX_AXIS_TAPS];
        SIMD_UNROLL for (size_t i = 0; i < taps; i++) {
            weights[i] = f32x4_load(pass.sources[i] + at);
        }
        float *target = pass.target + at;
        store_next(&target, pass.target_step, weights[0]);
        SIMD_UNROLL for (size_t k = 0; k < pairs; k++) {
            f32x4 square = f32x4_load_splat(&pass.set->pairs[k].square);
            f32x4 parts[2] = {weights[taps - 1], weights[taps - 2]};
            SIMD_UNROLL for (size_t i = 2; i < taps; i++) {
                parts[i % 2] = f32x4_madd(square, parts[i % 2], weights[taps - 1 - i]);
            }
            store_pair(&target, pass.target_step, &pass.set->pairs[k], parts[0], parts[1]);
        }
        f32x4_store(target, f32x4_load(pass.sources[WINOGRAD_MAX_AXIS_POINTS - 1] + at));
    }
    return 0;
}

SIMD_INLINE float output_pass(size_t pairs, bool finishes, Pass pass) {
    f32x4 poison = f32x4_splat(0.0F);
    FOR_EACH_VECTOR(at, pass.count) {
        f32x4 parts[2][MAX_PAIRS];
        SIMD_UNROLL for (size_t k = 0; k < pairs; k++) {
            f32x4 plus = f32x4_load(pass.sources[(2 * k) + 1] + at);
            f32x4 minus = f32x4_load(pass.sources[(2 * k) + 2] + at);
            parts[0][k] = plus + minus;
            parts[1][k] = plus - minus;
        }
        f32x4 bias = finishes ? f32x4_load(pass.bias + at) : f32x4_splat(0.0F);
        float *target = pass.target + at;
        const float *addend = pass.addend + at;
        SIMD_UNROLL for (size_t j = 0; j <= 2 * pairs; j++) {
            f32x4 sum = bias;
            if (j == 0) {
                f32x4 origin = f32x4_load(pass.sources[0] + at);
                sum = pairs % 2 ? sum - origin : sum + origin;
            } else if (j + 1 == pass.outputs) {
                sum += f32x4_load(pass.sources[(2 * pairs) + 1] + at);
            }
            SIMD_UNROLL for (size_t k = 0; k < pairs; k++) {
                f32x4 factor = f32x4_load_splat(&pass.set->pairs[k].outputs[j]);
                sum = f32x4_madd(factor, parts[j % 2][k], sum);
            }
            if (finishes) {
                poison = (f32x4)((i32x4)poison | (i32x4)(sum * f32x4_splat(0.0F)));
                sum = f32x4_clamp(sum + f32x4_load(addend), f32x4_splat(pass.low),
                                  f32x4_splat(pass.high));
            }
            f32x4_store(target, sum);
            if (j + 1 == pass.wanted) {
                break;
            }
            target += pass.target_step;
            addend += pass.addend_step;
        }
    }
    return finishes ? f32x4_sum_lanes(poison) : 0;
}

#define DEFINE_PASS(name, body, ...)                    \
    static SIMD_NOINLINE float name(const Pass *pass) { \
        return body(__VA_ARGS__, *pass);                \
    }

DEFINE_PASS(f32_winograd_input_4, input_pass, 1)
DEFINE_PASS(f32_winograd_input_6, input_pass, 2)
DEFINE_PASS(f32_winograd_input_8, input_pass, 3)
DEFINE_PASS(f32_winograd_weights_4_of_3, weights_pass, 1, 3)
DEFINE_PASS(f32_winograd_weights_6_of_3, weights_pass, 2, 3)
DEFINE_PASS(f32_winograd_weights_8_of_3, weights_pass, 3, 3)
DEFINE_PASS(f32_winograd_weights_6_of_5, weights_pass, 2, 5)
DEFINE_PASS(f32_winograd_weights_8_of_5, weights_pass, 3, 5)
DEFINE_PASS(f32_winograd_output_4, output_pass, 1, false)
DEFINE_PASS(f32_winograd_output_6, output_pass, 2, false)
DEFINE_PASS(f32_winograd_output_8, output_pass, 3, false)
DEFINE_PASS(f32_winograd_finish_4, output_pass, 1, true)
DEFINE_PASS(f32_winograd_finish_6, output_pass, 2, true)
DEFINE_PASS(f32_winograd_finish_8, output_pass, 3, true)

typedef enum { INPUT, SHORT_FILTER, LONG_FILTER, OUTPUT, FINISH } PassKind;

static PassKernel *const pass_kernels[][MAX_PAIRS] = {
    [INPUT] = {f32_winograd_input_4, f32_winograd_input_6, f32_winograd_input_8},
    [SHORT_FILTER] = {f32_winograd_weights_4_of_3, f32_winograd_weights_6_of_3,
                      f32_winograd_weights_8_of_3},
    [LONG_FILTER] = {NULL, f32_winograd_weights_6_of_5, f32_winograd_weights_8_of_5},
    [OUTPUT] = {f32_winograd_output_4, f32_winograd_output_6, f32_winograd_output_8},
    [FINISH] = {f32_winograd_finish_4, f32_winograd_finish_6, f32_winograd_finish_8},
};

// Reads the positions of `span`, from `source` on.
static SIMD_NOINLINE void point_pass(Pass *pass, const WinogradForm *form, const float *source,
                                     const WinogradSpan *span) {
    SIMD_UNROLL for (size_t i = 0; i < WINOGRAD_MAX_AXIS_POINTS; i++) {
        pass->sources[i] = zeros;
    }
    SIMD_NO_UNROLL for (size_t i = span->begin; i < span->end; i++) {
        pass->sources[i] = source + ((i - span->begin) * span->step);
    }
    pass->set = &point_sets[(form->points / 2) - 2];
}

static float run_pass(PassKind kind, const WinogradForm *form, Pass *pass) {
    if (kind == SHORT_FILTER) {
        pass->sources[WINOGRAD_MAX_AXIS_POINTS - 1] = pass->sources[form->taps - 1];
        kind = form->taps > 3 ? LONG_FILTER : SHORT_FILTER;
    }
    return pass_kernels[kind][(form->points / 2) - 2](pass);
}

// Chunks are at least a vector long: a short last one starts inside the one before.
static size_t next_chunk(size_t *first, size_t count) {
    if (count - *first < 4) {
        *first = count - 4;
    }
    return count - *first < CHUNK ? count - *first : CHUNK;
}

static SIMD_NOINLINE void transform_to_points(PassKind kind, const WinogradForm forms[2],
                                              const float *source, const WinogradSpan spans[2],
                                              size_t count, float *points, size_t point_stride) {
    float between[WINOGRAD_MAX_POINTS * CHUNK];
    bool has_two_axes = forms[0].points > 1 && forms[1].points > 1;
    size_t last = forms[1].points > 1;
    WinogradSpan last_span = spans[last];
    if (spans[0].begin >= spans[0].end || spans[1].begin >= spans[1].end) {
        last_span.end = last_span.begin;
    }
    last_span.step = has_two_axes ? CHUNK : last_span.step;
    size_t row_size = forms[1].points * CHUNK;
    Pass pass;
    for (size_t first = 0; first < count; first += pass.count) {
        pass.count = next_chunk(&first, count);
        for (size_t j = 0; has_two_axes && last_span.begin + j < last_span.end; j++) {
            point_pass(&pass, &forms[0], source + first + (j * spans[1].step), &spans[0]);
            pass.target = between + (j * CHUNK);
            pass.target_step = row_size;
            run_pass(kind, &forms[0], &pass);
        }
        SIMD_NO_UNROLL for (size_t i = 0; i < (has_two_axes ? forms[0].points : 1); i++) {
            point_pass(&pass, &forms[last],
                       has_two_axes ? between + (i * row_size) : source + first, &last_span);
            pass.target = points + first + (i * forms[1].points * point_stride);
            pass.target_step = point_stride;
            run_pass(kind, &forms[last], &pass);
        }
    }
}

void f32_winograd_input(const WinogradForm forms[2], const float *patch,
                        const WinogradSpan spans[2], size_t channels, float *points,
                        size_t point_stride) {
    transform_to_points(INPUT, forms, patch, spans, channels, points, point_stride);
}

void f32_winograd_weights(const WinogradForm forms[2], const float *taps,
                          const WinogradSpan spans[2], size_t count, float *points,
                          size_t point_stride) {
    transform_to_points(SHORT_FILTER, forms, taps, spans, count, points, point_stride);
}

// The last pass, for one line of a tile that starts `offset` past the tile's own start.
static float finish_line(Pass *pass, const WinogradForm *form, const WinogradTile *tile,
                         const WinogradSpan *span, size_t offset) {
    pass->target = tile->output + offset;
    pass->target_step = span->step;
    pass->addend = tile->addend ? tile->addend + offset : zeros;
    pass->addend_step = tile->addend ? span->step : 0;
    pass->outputs = form->outputs;
    pass->wanted = span->end;
    float poison = run_pass(FINISH, form, pass);
    for (size_t j = 0; j < span->end && tile->activation.kind > ACTIVATION_CLAMP; j++) {
        float *output = pass->target + (j * span->step);
        f32_activate(&tile->activation, output, output, pass->count);
    }
    return poison;
}

bool f32_winograd_output(const WinogradForm forms[2], const float *points, size_t point_stride,
                         size_t channels, const WinogradTile *tile) {
    float between[WINOGRAD_MAX_POINTS * CHUNK];
    bool has_two_axes = forms[0].points > 1 && forms[1].points > 1;
    bool clamps = tile->activation.kind == ACTIVATION_CLAMP;
    size_t last = forms[1].points > 1;
    size_t row_size = forms[1].points * CHUNK;
    WinogradSpan down = {0, forms[0].points, forms[1].points * point_stride};
    WinogradSpan across = {0, forms[last].points, has_two_axes ? CHUNK : point_stride};
    Pass pass;
    pass.low = clamps ? tile->activation.alpha : -INFINITY;
    pass.high = clamps ? tile->activation.beta : INFINITY;
    float poison = 0;
    for (size_t first = 0; first < channels; first += pass.count) {
        pass.count = next_chunk(&first, channels);
        pass.bias = tile->bias ? tile->bias + first : zeros;
        SIMD_NO_UNROLL for (size_t j = 0; has_two_axes && j < forms[1].points; j++) {
            point_pass(&pass, &forms[0], points + first + (j * point_stride), &down);
            pass.target = between + (j * CHUNK);
            pass.target_step = row_size;
            pass.addend = zeros;
            pass.addend_step = 0;
            pass.outputs = forms[0].outputs;
            pass.wanted = tile->spans[0].end;
            run_pass(OUTPUT, &forms[0], &pass);
        }
        SIMD_NO_UNROLL for (size_t i = 0; i < (has_two_axes ? tile->spans[0].end : 1); i++) {
            point_pass(&pass, &forms[last],
                       has_two_axes ? between + (i * row_size) : points + first, &across);
            poison += finish_line(&pass, &forms[last], tile, &tile->spans[last],
                                  first + (i * tile->spans[0].step));
        }
    }
    return poison == 0;
}

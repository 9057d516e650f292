#include "kernels/conv/winograd_guard.h"

#include "base/status.h"
#include "kernels/simd/simd.h"

// An output may err by this share of its terms, which may come to a third of what support promises.
#define TOLERANCE (1e-4F / 3)

// A tile with less energy may have lost it to underflow, and one with more could overflow.
#define LEAST_ENERGY 0x1p-100F
#define MOST_ENERGY 0x1p80F

// ---- Pixels ----

enum { PIXELS = 4 };

SIMD_INLINE void add_channels(f32x4 values, f32x4 energy_weights, f32x4 support_weights,
                              f32x4 *energy, f32x4 *support) {
    f32x4 weighted = values * energy_weights;
    *energy = f32x4_madd(weighted, weighted, *energy);
    *support = f32x4_madd(f32x4_abs(values), support_weights, *support);
}

// Each lane takes every fourth channel, and the support is that of the weakest lane. So it never
// rests on fewer than four values, whose weights could be small by chance.
void f32_winograd_measure(const WinogradSurvey *survey, const float *pixels, size_t step,
                          size_t count, float *energies, float *supports) {
    size_t whole = survey->channels / 4 * 4;
    size_t rest = survey->channels % 4;
    const float *energy_weights = survey->energy_weights;
    const float *support_weights = survey->support_weights;
    SIMD_NO_UNROLL for (size_t first = 0; first < count; first += PIXELS) {
        f32x4 energy[PIXELS] = {0};
        f32x4 support[PIXELS] = {0};
        const float *pixel[PIXELS];
        SIMD_UNROLL for (size_t i = 0; i < PIXELS; i++) {
            pixel[i] = pixels + (MIN(first + i, count - 1) * step);
        }
        SIMD_NO_UNROLL for (size_t at = 0; at < whole; at += 4) {
            SIMD_UNROLL for (size_t i = 0; i < PIXELS; i++) {
                add_channels(f32x4_load(pixel[i] + at), f32x4_load(energy_weights + at),
                             f32x4_load(support_weights + at), &energy[i], &support[i]);
            }
        }
        SIMD_UNROLL for (size_t i = 0; rest && i < PIXELS; i++) {
            add_channels(f32x4_load_partial(pixel[i] + whole, rest),
                         f32x4_load(energy_weights + whole), f32x4_load(support_weights + whole),
                         &energy[i], &support[i]);
        }
        f32x4_transpose(energy);
        f32x4_transpose(support);
        f32x4 weakest =
            f32x4_pmin(f32x4_pmin(support[0], support[1]), f32x4_pmin(support[2], support[3]));
        f32x4_store_partial(energies + first, energy[0] + energy[1] + (energy[2] + energy[3]),
                            count - first);
        f32x4_store_partial(supports + first, weakest * 4, count - first);
    }
}

// ---- Tiles ----

// Some evenly spaced positions along an axis: those that lie in the input.
typedef struct {
    size_t skipped; // Before the input.
    size_t count;
    size_t first;
} Run;

// Of `count` positions, from the first tap of an output on.
static Run run_from(const WinogradGuardAxis *axis, int64_t output, int64_t count) {
    int64_t start = (output * axis->stride) - axis->pad;
    int64_t step = axis->dilation;
    if (start >= 0 && start + ((count - 1) * step) < axis->input) {
        return (Run){0, (size_t)count, (size_t)start};
    }
    int64_t begin = start < 0 ? (step - 1 - start) / step : 0;
    int64_t end = start < axis->input ? MIN((axis->input - start + step - 1) / step, count) : 0;
    return begin < end
               ? (Run){(size_t)begin, (size_t)(end - begin), (size_t)(start + (begin * step))}
               : (Run){0};
}

typedef struct {
    float energy;
    float least_support;
} Patch;

SIMD_INLINE Patch measure_patch(const WinogradGuard *guard, Run rows, Run columns) {
    const WinogradGuardAxis *axes = guard->axes;
    size_t step = (size_t)axes[1].dilation;
    f32x4 energy = {0};
    f32x4 least = f32x4_splat(INFINITY);
    SIMD_NO_UNROLL for (size_t row = 0; row < rows.count; row++) {
        size_t at = ((rows.first + (row * (size_t)axes[0].dilation)) * (size_t)axes[1].input) +
                    columns.first;
        size_t left = columns.count;
        SIMD_NO_UNROLL for (; step == 1 && left >= 4; left -= 4, at += 4) {
            energy += f32x4_load(guard->energies + at);
            least = f32x4_pmin(least, f32x4_load(guard->supports + at));
        }
        SIMD_NO_UNROLL for (; left > 0; left--, at += step) {
            energy += f32x4_load_partial(guard->energies + at, 1);
            least = f32x4_pmin(least, f32x4_load_splat(guard->supports + at));
        }
    }
    least = f32x4_pmin(least, __builtin_shufflevector(least, least, 2, 3, 0, 1));
    least = f32x4_pmin(least, __builtin_shufflevector(least, least, 1, 0, 3, 2));
    return (Patch){f32x4_sum_lanes(energy), least[0]};
}

static float window_support(const WinogradGuard *guard, Run rows, Run columns) {
    const WinogradGuardAxis *axes = guard->axes;
    float sum = 0;
    SIMD_NO_UNROLL for (size_t row = 0; row < rows.count; row++) {
        const float *weights = guard->survey->tap_weights +
                               ((rows.skipped + row) * (size_t)axes[1].kernel) + columns.skipped;
        const float *supports =
            guard->supports + columns.first +
            ((rows.first + (row * (size_t)axes[0].dilation)) * (size_t)axes[1].input);
        SIMD_NO_UNROLL for (size_t i = 0; i < columns.count; i++) {
            sum += weights[i] * supports[i * (size_t)axes[1].dilation];
        }
    }
    return sum;
}

static int64_t tile_end(const WinogradGuardAxis *axis, int64_t first_output) {
    return MIN(first_output + (axis->tile_outputs * axis->output_step), axis->output);
}

static SIMD_NOINLINE size_t mark_tile(const WinogradGuard *guard, int64_t top, int64_t left,
                                      float needed) {
    const WinogradGuardAxis *axes = guard->axes;
    size_t marked = 0;
    for (int64_t y = top; y < tile_end(&axes[0], top); y += axes[0].output_step) {
        Run rows = run_from(&axes[0], y, axes[0].kernel);
        for (int64_t x = left; x < tile_end(&axes[1], left); x += axes[1].output_step) {
            Run columns = run_from(&axes[1], x, axes[1].kernel);
            if (!(window_support(guard, rows, columns) >= needed)) {
                guard->is_doubtful[(y * axes[1].output) + x] = true;
                marked++;
            }
        }
    }
    return marked;
}

// Four standard deviations of the error at a tile's worst output, over the root of the tile's
// energy. The constants are measured, on normal values, for an output whose own deviation is 1.
static float error_factor(const WinogradGuard *guard) {
    float error = (guard->points > 36 ? 2e-6F : 1e-6F) * sqrtf(16 + (float)guard->depth);
    float patch = (float)guard->axes[0].reach * (float)guard->axes[1].reach;
    return error * sqrtf((float)guard->survey->taps / patch);
}

static int64_t first_output(const WinogradGuardAxis *axis, size_t tile) {
    int64_t step = axis->output_step;
    return ((int64_t)tile / step * axis->tile_outputs * step) + ((int64_t)tile % step);
}

size_t winograd_mark_doubtful(const WinogradGuard *guard, size_t tile_row, size_t first_tile,
                              size_t tiles) {
    const WinogradGuardAxis *axes = guard->axes;
    float factor = error_factor(guard) / TOLERANCE;
    float all_taps = 0;
    SIMD_NO_UNROLL for (size_t tap = 0; tap < guard->survey->taps; tap++) {
        all_taps += guard->survey->tap_weights[tap];
    }
    int64_t top = first_output(&axes[0], tile_row);
    Run rows = run_from(&axes[0], top, axes[0].reach);
    int64_t left = first_output(&axes[1], first_tile);
    int64_t phase = (int64_t)first_tile % axes[1].output_step;
    size_t marked = 0;
    SIMD_NO_UNROLL for (; tiles > 0; tiles--) {
        Run columns = run_from(&axes[1], left, axes[1].reach);
        Patch patch = measure_patch(guard, rows, columns);
        float needed =
            patch.energy <= MOST_ENERGY ? factor * sqrtf(patch.energy + LEAST_ENERGY) : NAN;
        bool is_inside =
            (int64_t)rows.count == axes[0].reach && (int64_t)columns.count == axes[1].reach;
        if (!(is_inside && patch.least_support * all_taps >= needed)) {
            marked += mark_tile(guard, top, left, needed);
        }
        left++;
        if (++phase == axes[1].output_step) {
            left += (axes[1].tile_outputs - 1) * phase;
            phase = 0;
        }
    }
    return marked;
}

// What a convolution's weights mean for the error of Winograd's method. Each lane is one filter.
#include "kernels/conv/winograd_guard.h"

#include "base/memory.h"
#include "kernels/gemm/f32_gemm.h"
#include "kernels/simd/simd.h"

// Among many trained filters, some make little use of any one channel or tap, but not of all the
// loud ones at once. So the least use counts this many times over, up to the mean use.
#define CHANNEL_LENIENCE 16.0F
#define TAP_LENIENCE 4.0F

// A filter below the first is as good as zeros. Above the second, its transform could overflow.
#define LEAST_FILTER 0x1p-110F
#define LARGEST_FILTER 0x1p60F
// A filter is coarse if none of its weights has a bit this far below the largest one's first.
#define COARSE_RANGE 0x1p14F
#define NEGLIGIBLE 0x1p-24F

typedef struct {
    f32x4 sum;
    f32x4 squares;
    f32x4 least; // Of one filter's sum over the taps.
} ChannelTally;

// It is followed by a ChannelTally for each channel, and by two vectors for each tap: the least of
// one filter's sum over the channels, and room for that sum.
typedef struct {
    f32x4 live_filters;
    ChannelTally channels[];
} Tally;

static f32x4 *tap_tallies(const WinogradSurvey *survey, const Tally *tally) {
    return (f32x4 *)(tally->channels + survey->channels);
}

size_t winograd_survey_floats(size_t taps, size_t channels) {
    return (2 * round_up(channels, 4)) + taps;
}

size_t winograd_tally_floats(size_t taps, size_t channels) {
    return 4 * (1 + (3 * channels) + (2 * taps));
}

WinogradSurvey winograd_survey_begin(size_t taps, size_t channels, float *memory, float *tally) {
    size_t padded = round_up(channels, 4);
    WinogradSurvey survey = {taps, channels, true, memory, memory + padded, memory + (2 * padded)};
    memset(memory, 0, winograd_survey_floats(taps, channels) * sizeof(float));
    Tally *own = (Tally *)tally;
    own->live_filters = f32x4_splat(0);
    SIMD_NO_UNROLL for (size_t channel = 0; channel < channels; channel++) {
        own->channels[channel] = (ChannelTally){.least = f32x4_splat(INFINITY)};
    }
    SIMD_NO_UNROLL for (size_t tap = 0; tap < taps; tap++) {
        tap_tallies(&survey, own)[tap] = f32x4_splat(INFINITY);
    }
    return survey;
}

// Gives what brings each filter to a root mean square of 1, or 0 for one that is not live.
static f32x4 filter_factors(WinogradSurvey *survey, const float *weights) {
    size_t depth = survey->taps * survey->channels;
    const float *end = weights + (depth * F32_PANEL_WIDTH);
    i32x4 largest = {0};
    SIMD_NO_UNROLL for (const float *next = weights; next != end; next += F32_PANEL_WIDTH) {
        largest = i32x4_max(largest, (i32x4)f32x4_abs(f32x4_load(next)));
    }
    i32x4 is_live = largest >= (i32x4)f32x4_splat(LEAST_FILTER);
    f32x4 power = (f32x4)(largest & (i32x4)f32x4_splat(INFINITY));
    f32x4 factor = (f32x4)((i32x4)(COARSE_RANGE / power) & is_live);
    f32x4 squares = {0};
    i32x4 is_fine = {0};
    SIMD_NO_UNROLL for (const float *next = weights; next != end; next += F32_PANEL_WIDTH) {
        f32x4 steps = f32x4_load(next) * factor;
        squares += steps * steps;
        is_fine |= f32x4_nearest(steps) != steps;
    }
    if (i32x4_any((is_live & ~is_fine) | (largest > (i32x4)f32x4_splat(LARGEST_FILTER)))) {
        survey->is_usable = false;
    }
    return (f32x4)((i32x4)(factor / f32x4_sqrt(squares / (float)depth)) & is_live);
}

static void tally_filters(WinogradSurvey *survey, const float *weights, Tally *tally) {
    size_t taps = survey->taps;
    size_t tap_step = survey->channels * F32_PANEL_WIDTH;
    f32x4 factor = filter_factors(survey, weights);
    i32x4 is_live = factor != 0;
    f32x4 unless_live = f32x4_select(is_live, f32x4_splat(0), f32x4_splat(INFINITY));
    f32x4 negligible = f32x4_constant(NEGLIGIBLE);
    f32x4 *least_of_tap = tap_tallies(survey, tally);
    f32x4 *tap_sums = least_of_tap + taps;
    memset(tap_sums, 0, taps * sizeof *tap_sums);
    tally->live_filters -= f32x4_from_i32x4(is_live);
    SIMD_NO_UNROLL for (size_t channel = 0; channel < survey->channels; channel++) {
        ChannelTally *own = &tally->channels[channel];
        f32x4 sum = {0};
        f32x4 squares = {0};
        i32x4 holes = {0};
        const float *next = weights + (channel * F32_PANEL_WIDTH);
        SIMD_NO_UNROLL for (size_t tap = 0; tap < taps; tap++, next += tap_step) {
            f32x4 size = f32x4_abs(f32x4_load(next) * factor);
            sum += size;
            squares += size * size;
            holes -= size < negligible;
            tap_sums[tap] += size;
        }
        own->sum += sum;
        own->squares += squares;
        // A window may hold a channel's loud values under just those taps that are zero.
        f32x4 sure = (f32x4)((i32x4)sum & (4 * holes <= (int32_t)taps));
        own->least = f32x4_pmin(own->least, sure + unless_live);
    }
    SIMD_NO_UNROLL for (size_t tap = 0; tap < taps; tap++) {
        least_of_tap[tap] = f32x4_pmin(least_of_tap[tap], tap_sums[tap] + unless_live);
    }
}

void winograd_survey_panel(WinogradSurvey *survey, const float *panel, float *tally) {
    SIMD_NO_UNROLL for (size_t first = 0; first < F32_PANEL_WIDTH; first += 4) {
        tally_filters(survey, panel + first, (Tally *)tally);
    }
}

void winograd_survey_finish(WinogradSurvey *survey, const float *tally) {
    const Tally *own = (const Tally *)tally;
    float taps = (float)survey->taps;
    float weights = f32x4_sum_lanes(own->live_filters) * taps;
    float mean_tap = 0;
    SIMD_NO_UNROLL for (size_t i = 0; i < survey->channels; i++) {
        const ChannelTally *channel = &own->channels[i];
        float mean = f32x4_sum_lanes(channel->sum) / weights;
        float support = MIN(CHANNEL_LENIENCE * f32x4_min_lanes(channel->least) / taps, mean);
        float energy = sqrtf(f32x4_sum_lanes(channel->squares) / weights);
        // Both are kept from making denormals of ordinary values, which would stall.
        survey->support_weights[i] = support < NEGLIGIBLE ? 0 : support;
        survey->energy_weights[i] = MAX(energy, NEGLIGIBLE);
        mean_tap += mean;
    }
    SIMD_NO_UNROLL for (size_t tap = 0; tap < survey->taps; tap++) {
        float least = f32x4_min_lanes(tap_tallies(survey, own)[tap]);
        survey->tap_weights[tap] = MIN(TAP_LENIENCE * least / mean_tap, 1);
    }
    survey->is_usable = survey->is_usable && weights > 0;
}

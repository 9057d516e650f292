// Fourier transforms of many signals of any length, for DFT, STFT and AudioSpectrogram.
//
// An operator keeps a Fourier in its plan: `reshape` describes the work and calls fourier_plan, and
// `run` calls fourier_run, which transforms input 0 into output 0 on the worker pool.
#pragma once

#include "ops/core/call.h"

#define TWO_PI 6.283185307179586476925

typedef enum {
    SPECTRUM_COMPLEX,
    SPECTRUM_REAL,
    SPECTRUM_POWER,
    SPECTRUM_MAGNITUDE,
} SpectrumForm;

// Where signals lie in a tensor. Strides count numbers, of which a complex one is two elements.
typedef struct {
    size_t count; // The numbers in one signal.
    size_t stride;
    size_t outer_stride;
    size_t inner_stride;
} SignalLayout;

typedef struct {
    size_t length; // At least 1. Shorter inputs are extended with zeros.
    size_t outer;  // There are outer * inner signals.
    size_t inner;
    SignalLayout input;
    SignalLayout output;
    bool is_complex; // The input.
    bool is_inverse;
    bool is_half_spectrum; // The input holds bins up to length / 2, and the rest mirror them.
    SpectrumForm form;

    // Set by fourier_plan.
    const struct FourierTable *table;
    size_t buffer_offset;
} Fourier;

// Refuses a transform length that is below 1 or too long.
Status fourier_check_length(int64_t length);
Status fourier_plan(Call *call, Fourier *fourier);
// `window` is NULL, or has a factor for each number of an input signal.
Status fourier_run(const Call *call, const Fourier *fourier, const double *window);

// A keyword spotter's front end, with TensorFlow's arithmetic: AudioSpectrogram and MFCC.
#include <math.h>
#include <string.h>

#include "ops/core/work.h"
#include "ops/signal/fourier.h"
#include "ops/weft/domain.h"

// ---- AudioSpectrogram ----

typedef struct {
    int64_t window_size;
    int64_t stride;
    bool is_squared;
} Spectrogram;

typedef struct {
    Fourier fourier;
    const void *window;
} SpectrogramPlan;

static Status spectrogram_prepare(Setup *setup) {
    Node *node = setup->node;
    Spectrogram *op = setup->op;
    TRY(node_require(node, "window_size"));
    TRY(node_require(node, "stride"));
    *op = (Spectrogram){node_int(node, "window_size", 0), node_int(node, "stride", 0),
                        node_flag(node, "magnitude_squared", true)};
    REQUIRE(op->window_size >= 2, "window_size must be at least 2, not %lld",
            (long long)op->window_size);
    REQUIRE(op->stride >= 1, "stride must be at least 1, not %lld", (long long)op->stride);
    return fourier_check_length(op->window_size);
}

static uint64_t window_bytes(const void *key) {
    return *(const uint64_t *)key * sizeof(double);
}

static Status window_fill(const void *key, void *table) {
    uint64_t size = *(const uint64_t *)key;
    for (size_t n = 0; n < size; n++) {
        ((double *)table)[n] = 0.5 - 0.5 * cos(TWO_PI * (double)n / (double)size);
    }
    return OK;
}

static Status spectrogram_reshape(Call *call) {
    static const TableKind hann_window = {window_bytes, window_fill};
    const Spectrogram *op = call->op;
    SpectrogramPlan *plan = call->plan;
    size_t samples = tensor_count(call->in[0]);
    size_t size = (size_t)op->window_size;
    REQUIRE(samples >= size, "%zu samples do not fill a window of %zu", samples, size);
    size_t length = 2;
    while (length < size) {
        length *= 2;
    }
    size_t bins = length / 2 + 1;
    int64_t frames = (int64_t)(samples - size) / op->stride + 1;
    TRY(set_output(call, 0, WEFT_FLOAT32, SHAPE(frames, (int64_t)bins)));
    plan->fourier = (Fourier){.length = length,
                              .outer = (size_t)frames,
                              .inner = 1,
                              .input = {size, 1, .outer_stride = (size_t)op->stride},
                              .output = {bins, 1, .outer_stride = bins},
                              .form = op->is_squared ? SPECTRUM_POWER : SPECTRUM_MAGNITUDE};
    TRY(call_table(call, &hann_window, &op->window_size, sizeof op->window_size, &plan->window));
    return fourier_plan(call, &plan->fourier);
}

static Status spectrogram_run(Call *call) {
    const SpectrogramPlan *plan = call->plan;
    return fourier_run(call, &plan->fourier, plan->window);
}

// ---- MFCC ----

// It is also the key of the table, so it has no padding.
typedef struct {
    float sample_rate;
    float lowest;
    float highest;
    uint32_t filters;
    uint32_t coefficients;
    uint32_t bins;
} Cepstrum;

// The table has each bin's place among the corners of the filters, or -1 if it takes no part: the
// peak of filter m is at m + 1. Then comes the matrix of the cosine transform.
typedef struct {
    Cepstrum key;
    const void *table;
    size_t energies_offset;
} CepstrumPlan;

// Besides the filters, a frame's energies have a slot for the lowest corner and two for the
// highest.
enum { EDGE_SLOTS = 3 };

// The table grows with the square of this.
enum { MOST_FILTERS = 2048 };

static Status mfcc_prepare(Setup *setup) {
    Node *node = setup->node;
    Cepstrum *op = setup->op;
    int64_t filters = node_int(node, "filterbank_channel_count", 40);
    int64_t coefficients = node_int(node, "dct_coefficient_count", 13);
    TRY(node_require(node, "sample_rate"));
    REQUIRE(coefficients >= 1 && coefficients <= filters,
            "%lld coefficients cannot come from %lld channels", (long long)coefficients,
            (long long)filters);
    if (filters > MOST_FILTERS) {
        return unsupported("%lld channels are past the limit of %d", (long long)filters,
                           MOST_FILTERS);
    }
    *op = (Cepstrum){.sample_rate = node_float(node, "sample_rate", 0),
                     .lowest = node_float(node, "lower_frequency_limit", 20),
                     .highest = node_float(node, "upper_frequency_limit", 4000),
                     .filters = (uint32_t)filters,
                     .coefficients = (uint32_t)coefficients};
    REQUIRE(op->lowest > 0 && op->lowest < op->highest && op->highest <= op->sample_rate / 2 &&
                isfinite(op->sample_rate),
            "the limits %g and %g must rise within 0 to half of the sample rate %g", op->lowest,
            op->highest, op->sample_rate);
    return OK;
}

static uint64_t cepstrum_bytes(const void *description) {
    const Cepstrum *key = description;
    return size_product(key->bins + (uint64_t)key->filters * key->coefficients, sizeof(double));
}

static double mel(double hertz) {
    return log(1 + hertz / 700);
}

static Status cepstrum_fill(const void *description, void *table) {
    const Cepstrum *key = description;
    double *next = table;
    double hertz_per_bin = key->sample_rate / (2.0 * (key->bins - 1));
    double spacing = (mel(key->highest) - mel(key->lowest)) / (key->filters + 1);
    for (uint32_t bin = 0; bin < key->bins; bin++) {
        double place = (mel(bin * hertz_per_bin) - mel(key->lowest)) / spacing;
        bool takes_part = bin >= floor(1.5 + key->lowest / hertz_per_bin) &&
                          bin <= key->highest / hertz_per_bin && place < key->filters + 2;
        *next++ = takes_part ? place : -1;
    }
    for (uint32_t c = 0; c < key->coefficients; c++) {
        for (uint32_t m = 0; m < key->filters; m++) {
            *next++ = sqrt(2.0 / key->filters) * cos(TWO_PI / 2 * c * (m + 0.5) / key->filters);
        }
    }
    return OK;
}

static Status mfcc_reshape(Call *call) {
    static const TableKind kind = {cepstrum_bytes, cepstrum_fill};
    CepstrumPlan *plan = call->plan;
    const int64_t *dims = call->in[0]->shape.dims;
    TRY(check_rank(call, 0, 2, 2));
    REQUIRE(dims[1] >= 2 && ((dims[1] - 1) & (dims[1] - 2)) == 0,
            "%lld bins are not one more than a power of two", (long long)dims[1]);
    plan->key = *(const Cepstrum *)call->op;
    plan->key.bins = (uint32_t)dims[1];
    TRY(set_output(call, 0, WEFT_FLOAT32, SHAPE(dims[0], plan->key.coefficients)));
    TRY(reserve_scratch(call, (uint64_t)thread_count() * (plan->key.filters + EDGE_SLOTS),
                        sizeof(double), &plan->energies_offset));
    return dims[0] ? call_table(call, &kind, &plan->key, sizeof plan->key, &plan->table) : OK;
}

static void mfcc_frame(void *job, size_t frame, int worker) {
    const double least_energy = 1e-12;
    const Call *call = job;
    const CepstrumPlan *plan = call->plan;
    const Cepstrum *key = &plan->key;
    const double *places = plan->table;
    const float *powers = (const float *)call->in[0]->data + frame * key->bins;
    float *output = (float *)call->out[0]->data + frame * key->coefficients;
    double *energies = scratch_at(call, plan->energies_offset);
    energies += (size_t)worker * (key->filters + EDGE_SLOTS);
    memset(energies, 0, (key->filters + EDGE_SLOTS) * sizeof(double));
    for (size_t bin = 0; bin < key->bins; bin++) {
        if (places[bin] >= 0) {
            size_t corner = (size_t)places[bin];
            double magnitude = sqrt(powers[bin]);
            double upper_share = magnitude * (places[bin] - (double)corner);
            energies[corner] += magnitude - upper_share;
            energies[corner + 1] += upper_share;
        }
    }
    for (size_t m = 1; m <= key->filters; m++) {
        energies[m] = log(MAX(least_energy, energies[m]));
    }
    const double *cosines = places + key->bins;
    for (size_t c = 0; c < key->coefficients; c++) {
        double sum = 0;
        for (size_t m = 1; m <= key->filters; m++) {
            sum += energies[m] * *cosines++;
        }
        output[c] = (float)sum;
    }
}

static Status mfcc_run(Call *call) {
    enum { COST_PER_ENTRY = 10 };
    const CepstrumPlan *plan = call->plan;
    uint64_t cost = cepstrum_bytes(&plan->key) / sizeof(double) * COST_PER_ENTRY;
    return work_tasks(call, (size_t)call->in[0]->shape.dims[0], cost, mfcc_frame, call);
}

static void matrix_infer(Node *node) {
    infer_same_type(node);
    infer_rank(node, 0, 2);
}

// Glow's files add precomputed tables as further inputs, which are ignored.
const Operator weft_audio_operators[] = {
    WEFT_AND_BARE(AudioSpectrogram, .inputs = {1, 5}, .op_size = sizeof(Spectrogram),
                  .plan_size = sizeof(SpectrogramPlan), .types = T_F32, .infer = matrix_infer,
                  .prepare = spectrogram_prepare, .reshape = spectrogram_reshape,
                  .run = spectrogram_run),
    WEFT_AND_BARE(MFCC, .inputs = {1, 4}, .op_size = sizeof(Cepstrum),
                  .plan_size = sizeof(CepstrumPlan), .types = T_F32, .infer = matrix_infer,
                  .prepare = mfcc_prepare, .reshape = mfcc_reshape, .run = mfcc_run),
    {0},
};

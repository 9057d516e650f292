#include "ops/reduce/reduction_stages.h"

#include <math.h>

#include "kernels/elementwise/cast_loops.h"
#include "kernels/reduce/reduce_loops.h"
#include "kernels/reduce/softmax.h"
#include "ops/core/work.h"
#include "ops/elementwise/arithmetic.h"

// Columns of one task, and rows of one call to the kernel, which the prefetcher can follow.
enum { STRIP_COLUMNS = 256, ROW_GROUP = 32 };
// More rows than this are too many for one running sum in float32.
enum { PIECE_ROWS = 1024 };

typedef struct {
    ReductionStage stage;
    ReductionKind kind;
    DType type; // Of `input`.
    DType computed;
    const char *input;
    char *totals;
    size_t strips;
    WideElement identity;
} Job;

static void plan_stages(Reduction *reduction, const Shape *shape, uint32_t axes) {
    size_t inner = 1;
    ReductionStage *stage = NULL;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        size_t dim = (size_t)shape->dims[axis];
        if (dim == 1) {
            continue;
        }
        if (!(axes >> axis & 1)) {
            inner *= dim;
            stage = NULL;
            continue;
        }
        if (!stage) {
            stage = &reduction->stages[reduction->stage_count++];
            *stage = (ReductionStage){.length = 1, .inner = inner};
        }
        stage->outer = shape_span(shape, 0, axis);
        stage->length *= dim;
        reduction->length *= dim;
    }
    // With nothing to fold, elements are still squared or converted.
    if (reduction->stage_count == 0) {
        reduction->stages[reduction->stage_count++] = (ReductionStage){1, 1, inner, 0};
    }
}

Status reduction_plan(Reduction *reduction, Call *call, ReductionKind kind, uint32_t axes,
                      bool needs_floats) {
    DType type = call->in[0]->type;
    *reduction = (Reduction){.kind = kind, .length = 1};
    reduction->computed = needs_floats ? WEFT_FLOAT64 : wide_type(type);
    if (kind <= REDUCE_MAGNITUDES && dtype_in(type, T_F32 | T_F16 | T_BF16)) {
        reduction->computed = WEFT_FLOAT32;
    }
    if (tensor_count(call->in[0]) > 0) {
        plan_stages(reduction, &call->in[0]->shape, axes);
    } else {
        // Every total is of no elements, however long the other axes that it folds.
        reduction->length = 0;
        reduction->stages[reduction->stage_count++] =
            (ReductionStage){.outer = tensor_count(call->out[0]), .inner = 1};
    }
    for (int i = 0; i < reduction->stage_count - (reduction->computed == type); i++) {
        ReductionStage *stage = &reduction->stages[i];
        TRY(reserve_scratch(call, stage->outer * stage->inner, dtype_size(reduction->computed),
                            &stage->scratch));
    }
    return OK;
}

// The total of no elements. An integer's extremes are those of its own type.
static WideElement identity(ReductionKind kind, DType type, DType computed) {
    bool is_lowest = kind == REDUCE_MAX || kind == REDUCE_LOG_SUM_EXP;
    bool is_extreme = is_lowest || kind == REDUCE_MIN;
    if (dtype_in(computed, T_FLOAT)) {
        double extreme = is_lowest ? -INFINITY : INFINITY;
        return (WideElement){.real = is_extreme ? extreme : kind == REDUCE_PRODUCT};
    }
    uint64_t highest = computed == WEFT_INT64 ? UINT64_MAX >> (65 - dtype_bits(type)) : UINT64_MAX;
    uint64_t extreme = is_lowest ? ~highest : highest;
    return (WideElement){.natural = is_extreme ? extreme : kind == REDUCE_PRODUCT};
}

static double fold_float(ReductionKind kind, double total, double x) {
    switch (kind) {
    case REDUCE_SUM:
        return total + x;
    case REDUCE_SQUARES:
        return total + x * x;
    case REDUCE_MAX:
        return x > total || isnan(x) ? x : total;
    case REDUCE_MIN:
        return x < total || isnan(x) ? x : total;
    case REDUCE_MAGNITUDES:
        return total + fabs(x);
    case REDUCE_PRODUCT:
        return total * x;
    default:
        // Equal values are set apart, since two infinities have no difference.
        return MAX(total, x) + log1p(total == x ? 1 : exp(-fabs(total - x)));
    }
}

static uint64_t fold_integer(const Job *job, WideElement total, WideElement x) {
    bool is_signed = job->computed == WEFT_INT64;
    bool is_less = is_signed ? x.integer < total.integer : x.natural < total.natural;
    switch (job->kind) {
    case REDUCE_SUM:
        return total.natural + x.natural;
    case REDUCE_SQUARES:
        return total.natural + x.natural * x.natural;
    case REDUCE_MAX:
        return is_less ? total.natural : x.natural;
    case REDUCE_MIN:
        return is_less ? x.natural : total.natural;
    case REDUCE_MAGNITUDES:
        return total.natural + (is_signed && x.integer < 0 ? 0 - x.natural : x.natural);
    default:
        return total.natural * x.natural;
    }
}

// Folds value i into totals[i * step].
static void fold_wide(const Job *job, const WideElement *values, size_t count, WideElement *totals,
                      size_t step) {
    for (size_t i = 0; i < count; i++, totals += step) {
        if (job->computed == WEFT_FLOAT64) {
            totals->real = fold_float(job->kind, totals->real, values[i].real);
        } else {
            totals->natural = fold_integer(job, *totals, values[i]);
        }
    }
}

// What folds totals that already have the squares or the magnitudes in them.
static ReductionKind merging_kind(ReductionKind kind) {
    return kind == REDUCE_SQUARES || kind == REDUCE_MAGNITUDES ? REDUCE_SUM : kind;
}

// Elements in the computed type. For the kernels, magnitudes are taken here and then summed.
static const void *load_values(const Job *job, const char *input, size_t count, void *buffer) {
    const void *values = cast_view(job->type, input, job->computed, buffer, count);
    if (job->kind != REDUCE_MAGNITUDES || job->computed != WEFT_FLOAT32) {
        return values;
    }
    f32_activate(&(Activation){.kind = ACTIVATION_ABS}, values, buffer, count);
    return buffer;
}

static FoldKind kernel_kind(const Job *job) {
    return job->kind == REDUCE_MAGNITUDES ? FOLD_SUM : (FoldKind)job->kind;
}

static bool reads_in_place(const Job *job) {
    return job->type == WEFT_FLOAT32 && job->kind <= REDUCE_MIN;
}

static double f32_log_sum_exp(const float *values, size_t count) {
    float largest = f32_fold_row(FOLD_MAX, values, count, 0);
    return isfinite(largest) ? largest + log((double)f32_exp_sum(values, NULL, count, largest))
                             : largest;
}

static void fold_row(const Job *job, const char *input, void *result) {
    WideElement total = job->identity;
    for (size_t done = 0; done < job->stage.length; done += BLOCK_ELEMENTS) {
        size_t count = MIN(job->stage.length - done, BLOCK_ELEMENTS);
        const char *block = input + done * dtype_size(job->type);
        BlockBuffer buffer;
        if (job->kind == REDUCE_LOG_SUM_EXP && job->type == WEFT_FLOAT32) {
            total.real =
                fold_float(job->kind, total.real, f32_log_sum_exp((const float *)block, count));
        } else if (job->computed == WEFT_FLOAT32) {
            float part =
                f32_fold_row(kernel_kind(job), load_values(job, block, count, &buffer), count, 0);
            total.real = fold_float(merging_kind(job->kind), total.real, part);
        } else {
            fold_wide(job, load_values(job, block, count, &buffer), count, &total, 0);
        }
    }
    if (job->computed == WEFT_FLOAT32) {
        *(float *)result = (float)total.real;
    } else {
        *(WideElement *)result = total;
    }
}

static void fold_columns(const Job *job, const char *input, size_t rows, size_t columns,
                         void *totals) {
    const ReductionStage *stage = &job->stage;
    bool has_kernel = job->computed == WEFT_FLOAT32;
    float start = has_kernel ? (float)job->identity.real : 0;
    BlockOperand starts = {.data = has_kernel ? (const void *)&start : &job->identity};
    spread_operand(starts, dtype_size(job->computed), totals, 1, columns);
    size_t group = reads_in_place(job) ? ROW_GROUP : 1;
    for (size_t row = 0; row < rows; row += group) {
        WideElement buffer[STRIP_COLUMNS];
        const void *values =
            load_values(job, input + row * stage->inner * dtype_size(job->type), columns, buffer);
        if (has_kernel) {
            f32_fold_columns(kernel_kind(job), values, stage->inner, MIN(rows - row, group),
                             columns, NULL, totals);
        } else {
            fold_wide(job, values, columns, totals, 1);
        }
    }
}

static void fold_long_columns(const Job *job, const char *input, size_t columns, float *totals) {
    const ReductionStage *stage = &job->stage;
    double wide[STRIP_COLUMNS];
    for (size_t row = 0; row < stage->length; row += PIECE_ROWS) {
        fold_columns(job, input + row * stage->inner * dtype_size(job->type),
                     MIN(stage->length - row, PIECE_ROWS), columns, totals);
        for (size_t i = 0; i < columns; i++) {
            wide[i] = row ? fold_float(merging_kind(job->kind), wide[i], totals[i]) : totals[i];
            totals[i] = (float)wide[i];
        }
    }
}

static void fold_task(void *context, size_t begin, size_t end, int worker) {
    (void)worker;
    const Job *job = context;
    const ReductionStage *stage = &job->stage;
    if (stage->inner == 1 && reads_in_place(job) && stage->length > 0 &&
        stage->length <= BLOCK_ELEMENTS) {
        f32_fold_rows(kernel_kind(job), (const float *)job->input + begin * stage->length,
                      end - begin, stage->length, NULL, (float *)job->totals + begin);
        return;
    }
    for (size_t index = begin; index < end; index++) {
        size_t slab = index / job->strips;
        size_t column = index % job->strips * STRIP_COLUMNS;
        size_t offset = (slab * stage->length * stage->inner + column) * dtype_size(job->type);
        const char *input = stage->length > 0 ? job->input + offset : NULL;
        char *totals = job->totals + (slab * stage->inner + column) * dtype_size(job->computed);
        size_t columns = MIN(stage->inner - column, STRIP_COLUMNS);
        if (stage->inner == 1) {
            fold_row(job, input, totals);
        } else if (job->computed == WEFT_FLOAT32 && stage->length > PIECE_ROWS) {
            fold_long_columns(job, input, columns, (float *)totals);
        } else {
            fold_columns(job, input, stage->length, columns, totals);
        }
    }
}

Status reduction_run(const Call *call, const Reduction *reduction, Tensor *totals) {
    *totals = *call->out[0];
    Job job = {.kind = reduction->kind,
               .type = call->in[0]->type,
               .computed = reduction->computed,
               .input = call->in[0]->data,
               .identity = identity(reduction->kind, totals->type, reduction->computed)};
    for (int i = 0; i < reduction->stage_count; i++) {
        job.stage = reduction->stages[i];
        job.strips = divide_up(job.stage.inner, STRIP_COLUMNS);
        bool is_output = i + 1 == reduction->stage_count && job.computed == totals->type;
        job.totals = is_output ? totals->data : scratch_at(call, job.stage.scratch);
        uint64_t cost = (uint64_t)4 * job.stage.length * MIN(job.stage.inner, STRIP_COLUMNS);
        TRY(work_ranges(call, job.stage.outer * job.strips, cost + 1, fold_task, &job));
        job.kind = merging_kind(job.kind);
        job.type = job.computed;
        job.input = job.totals;
    }
    totals->type = job.computed;
    totals->data = job.totals;
    return OK;
}

// Surveys a convolution's packed weights for the guard of Winograd's method.
#include "base/memory.h"
#include "ops/conv/conv_winograd.h"
#include "ops/core/work.h"

// A survey that has only its taps and channels.
static WinogradSurvey survey_size(const WeightLayout *layout, int64_t row_taps) {
    size_t joined = winograd_guard_joins_taps(layout) ? (size_t)row_taps : 1;
    return (WinogradSurvey){.taps = layout->taps / joined, .channels = layout->channels * joined};
}

// The tally, and then one panel that has been widened.
static uint64_t workspace_floats(const WinogradSurvey *size) {
    return winograd_tally_floats(size->taps, size->channels) +
           ((uint64_t)size->taps * size->channels * F32_PANEL_WIDTH);
}

static void survey_panels(const PackedWeights *weights, size_t filters, float *memory,
                          float *workspace, WinogradSurvey *survey) {
    size_t depth = survey->taps * survey->channels;
    float *widened = workspace + winograd_tally_floats(survey->taps, survey->channels);
    *survey = winograd_survey_begin(survey->taps, survey->channels, memory, workspace);
    for (size_t filter = 0; filter < filters; filter += F32_PANEL_WIDTH) {
        const float *panel =
            widened_weights(weights, filter * depth, depth * F32_PANEL_WIDTH, widened);
        winograd_survey_panel(survey, panel, workspace);
    }
    winograd_survey_finish(survey, workspace);
}

Status winograd_survey_constant(Setup *setup, const WeightLayout *layout, const Shape *shape,
                                const PackedWeights *weights, WinogradSurvey *survey) {
    *survey = survey_size(layout, shape->dims[shape->rank - 1]);
    float *memory = arena_alloc(
        setup->arena, winograd_survey_floats(survey->taps, survey->channels), sizeof(float));
    TRY_ALLOC(memory);
    float *workspace = mem_alloc(workspace_floats(survey), sizeof(float));
    TRY_ALLOC(workspace);
    survey_panels(weights, layout->rows, memory, workspace, survey);
    mem_free(workspace);
    return OK;
}

static WinogradSurvey late_survey_size(const ConvPlan *plan) {
    return survey_size(&plan->layout, winograd_axis(&plan->window, 1).kernel);
}

Status winograd_plan_late_survey(Call *call, ConvPlan *plan) {
    WinogradSurvey size = late_survey_size(plan);
    size_t bytes = sizeof size + (winograd_survey_floats(size.taps, size.channels) * sizeof(float));
    TRY(reserve_scratch(call, 1, bytes, &plan->winograd.late_survey));
    return reserve_scratch(call, workspace_floats(&size), sizeof(float),
                           &plan->winograd.survey_workspace);
}

const WinogradSurvey *winograd_survey_late(const Call *call, const ConvPlan *plan,
                                           const PackedWeights *weights) {
    WinogradSurvey *survey = scratch_at(call, plan->winograd.late_survey);
    if (work_is_new(call)) {
        *survey = late_survey_size(plan);
        survey_panels(weights, plan->filters, (float *)(survey + 1),
                      scratch_at(call, plan->winograd.survey_workspace), survey);
    }
    return survey;
}

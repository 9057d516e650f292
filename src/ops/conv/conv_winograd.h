// What the files of Winograd's method share, and what conv.c needs in order to choose it.
#pragma once

#include "ops/conv/conv.h"

// Whether Winograd's method can take such weights, of an ordinary convolution.
bool winograd_suits(const WeightLayout *layout, const Shape *weights);
// Picks the cheapest form of the method, if any beats the product; and then its blocks.
bool winograd_pays(ConvPlan *plan);
Status winograd_plan(Call *call, ConvPlan *plan);

// For `prepare`: surveys the weights that it has packed.
Status winograd_survey_constant(Setup *setup, const WeightLayout *layout, const Shape *shape,
                                const PackedWeights *weights, WinogradSurvey *survey);
// For weights that arrive with a run. The second gives a survey that lies in the scratch.
Status winograd_plan_late_survey(Call *call, ConvPlan *plan);
const WinogradSurvey *winograd_survey_late(const Call *call, const ConvPlan *plan,
                                           const PackedWeights *weights);

Status winograd_plan_guard(Call *call, ConvPlan *plan);
// Marks the doubtful pixels, and tells whether they are few. The tiles read `tiled_image`.
Status winograd_find_doubtful(const Call *call, const ConvPlan *plan, const ConvOperands *operands,
                              const float *tiled_image, bool *are_few);
// Computes the doubtful pixels, or all, by the direct product.
Status winograd_compute_rest(const Call *call, const ConvPlan *plan, const ConvOperands *operands,
                             bool only_doubtful);

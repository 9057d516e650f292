// What linear models, support vector machines and tree ensembles have in common. Each turns rows of
// features into rows of scores; this cuts the rows into blocks for the worker pool, picks a
// classifier's labels, and transforms and stores the scores.
//
// An operator's `op` starts with a Predictor, and its descriptor uses PREDICTOR.
#pragma once

#include "ops/core/operator.h"

// Numbered as in TreeEnsemble.
typedef enum {
    TRANSFORM_NONE,
    TRANSFORM_SOFTMAX,
    TRANSFORM_LOGISTIC,
    TRANSFORM_SOFTMAX_ZERO,
    TRANSFORM_PROBIT,
} ScoreTransform;

// A classifier with two classes may have one score s, that of the second class.
typedef enum {
    SCORES_AS_GIVEN,
    SCORES_FROM_MARGIN,      // -s and s.
    SCORES_FROM_PROBABILITY, // 1 - s and s.
} ScoreForm;

typedef struct {
    size_t rows;
    size_t stride;        // The features in a row.
    const void *features; // Of the predictor's `feature_type`.
    bool was_double;      // Whether the input is float64.
    double *scores;       // To fill: `score_count` for each row.
    int32_t *winners;     // Each row's class, if the highest score is not to decide.
    void *work;           // `work_size` bytes for each row, aligned for doubles.
} RowBlock;

typedef struct Predictor {
    // It runs as a pool task.
    void (*score)(const struct Predictor *predictor, const RowBlock *block);
    DType feature_type;
    size_t feature_count;
    bool allows_more_features;
    bool keeps_type; // Whether scores have the input's type, instead of float32.
    size_t score_count;
    uint64_t work_size;
    uint64_t cost; // Of one row, as for work_tasks.
    ScoreForm form;
    ScoreTransform transform;
    Tensor labels; // Not present for a regressor.
} Predictor;

typedef struct {
    size_t rows;
    size_t block_rows;
    size_t features_offset;
    size_t scores_offset;
    size_t winners_offset;
    size_t work_offset;
} PredictorPlan;

// Reads `post_transform` and, for a classifier, the labels.
Status predictor_prepare(Node *node, Predictor *predictor);
Status predictor_reshape(Call *call);
Status predictor_run(Call *call);
void predictor_infer(Node *node);

bool is_classifier(const Node *node);
double logistic(double value);

// A classifier has two outputs, and a regressor one.
#define PREDICTOR(operator_id, output_count, type, prepare_hook)                                  \
    .id = (operator_id), .inputs = {1, 1}, .outputs = {1, output_count}, .op_size = sizeof(type), \
    .plan_size = sizeof(PredictorPlan), .infer = predictor_infer, .prepare = (prepare_hook),      \
    .reshape = predictor_reshape, .run = predictor_run

// A constant for each operator, such as ONNX_Conv, so that a misspelt name does not compile.
#pragma once

// What stands before a name in each domain. Only passes and `expand` hooks can make INTERNAL nodes.
// Glow and Caffe2 wrote their own operators BARE, in the standard's domain.
#define ONNX_DOMAIN ""
#define BARE_DOMAIN ""
#define ML_DOMAIN "ai.onnx.ml:"
#define PREVIEW_DOMAIN "ai.onnx.preview:"
#define MS_DOMAIN "com.microsoft:"
#define AI_WEFT_DOMAIN "ai.weft:"
#define CAFFE2_DOMAIN "org.pytorch._caffe2:"
#define ATEN_DOMAIN "org.pytorch.aten:"
#define INTERNAL_DOMAIN "internal:"

typedef enum {
    NO_OPERATOR,
#define FAMILY(name)
#define OP(domain, name) domain##_##name,
#include "ops/core/operator_list.h"
#undef OP
#undef FAMILY
    OPERATOR_ID_COUNT
} OperatorId;

// As a node's type: "Conv" in ai.onnx, and "domain:Name" elsewhere.
const char *operator_name(OperatorId id);
// NO_OPERATOR if there is none of that name.
OperatorId operator_named(const char *name);

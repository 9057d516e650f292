// Attributes that have a name for each element type, as those of ai.onnx.ml do, seen as tensors.
#pragma once

#include "graph/graph.h"

// Finds the attribute whose name is `stem` and then one of `endings`, written "_ints|_strings",
// and gives its numbers, strings or tensor as a 1-D tensor that lasts as long as the model. An
// empty list counts as absent, and is then a list of float32 that is not is_present.
Status attribute_list(Node *node, const char *stem, const char *endings, Tensor *list);
// The same, for an attribute that must be there and hold one of `types`.
Status required_list(Node *node, const char *stem, const char *endings, TypeSet types,
                     Tensor *list);

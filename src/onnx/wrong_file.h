// Plain words for a file that is not an ONNX model.
#pragma once

#include "base/status.h"

// After a failed load: if the file is of a kind that people mistake for a model, replaces the
// message with what it seems to be and what to do.
void explain_wrong_file(const weft_source *source);

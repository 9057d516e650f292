#include "support/one_node.h"

#include <string.h>

static const char *model_of(const char *call, const char *const *inputs) {
    const char *text = "opset 26; opset com.microsoft 1; opset ai.onnx.ml 5; opset ai.weft 1;";
    for (int i = 0; inputs[i]; i++) {
        text =
            formatted("%s input %c %.*s;", text, 'a' + i, (int)strcspn(inputs[i], "["), inputs[i]);
    }
    return formatted("%s y = %s; output y;", text, call);
}

void check_call(const char *call, const char *const *inputs, const char *output) {
    check_model(model_of(call, inputs), inputs, TEXTS(output));
}

void check_call_refused(const char *call, const char *const *inputs, const char *message) {
    check_refused(model_of(call, inputs), inputs, message);
}

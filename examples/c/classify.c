// Draws a vertical stroke and asks a model which digit it is: classify demo/digits.onnx
#include <stdio.h>
#include <weft.h>

static weft_status classify(weft_context *context) {
    float image[28][28] = {{0}};
    for (int row = 4; row < 24; row++) {
        image[row][13] = image[row][14] = image[row][15] = 1;
    }
    weft_value input = {WEFT_TENSOR, WEFT_FLOAT32, 4, (int64_t[]){1, 1, 28, 28}, image};
    weft_value output;
    weft_status status = weft_run(context, &input);
    if (status == WEFT_OK) {
        status = weft_output(context, 0, &output);
    }
    if (status == WEFT_OK) {
        const float *probabilities = output.data;
        for (int digit = 0; digit < output.dims[1]; digit++) {
            printf("%d: %.3f\n", digit, probabilities[digit]);
        }
    }
    return status;
}

int main(int argc, char **argv) {
    weft_model *model = NULL;
    weft_context *context = NULL;
    bool failed = weft_load_file(argc > 1 ? argv[1] : "digits.onnx", NULL, &model) ||
                  weft_context_create(model, &context) || classify(context);
    if (failed) {
        fprintf(stderr, "%s\n", weft_error());
    }
    weft_context_release(context);
    weft_model_release(model);
    return failed;
}

// Model files with their bytes damaged at random.
#include "exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    exercise_model(bytes, size, NULL);
    return 0;
}

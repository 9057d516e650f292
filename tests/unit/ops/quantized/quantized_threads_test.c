// Quantized products give the same bits on any number of threads, however they are cut.
#include <string.h>

#include "base/dtype.h"
#include "support/model.h"

static void check_any_thread_count(const char *text, const char *input) {
    weft_value *feeds = values_of(TEXTS(input));
    const char *model = formatted("opset 21; opset com.microsoft 1; input x float32; %s", text);
    weft_context *context = open_model(model, NULL);
    void *expected = NULL;
    for (int threads = 1; threads <= 3; threads++) {
        CHECK_OK(weft_set_threads(&(weft_threads){.count = threads}));
        CHECK_OK(weft_run(context, feeds));
        weft_value output;
        CHECK_OK(weft_output(context, 0, &output));
        size_t size = dtype_size(output.type);
        for (int axis = 0; axis < output.rank; axis++) {
            size *= (size_t)output.dims[axis];
        }
        if (!expected) {
            expected = memcpy(test_memory(size), output.data, size);
        }
        CHECK_THAT(memcmp(output.data, expected, size) == 0, "%d threads: %s", threads, text);
    }
    weft_context_release(context);
}

int main(void) {
    const char *dynamic = "const w uint8[48,280]; const s float32[280]; const z uint8[280];"
                          "y = com.microsoft:DynamicQuantizeMatMul(x, w, s, z); output y;";
    check_any_thread_count(dynamic, "float32[47,48]");

    const char *conv = "const w int8[%s]; const s float32[] = 0.01; const z int8[] = -3;"
                       "q = QuantizeLinear(x, s, z); c = QLinearConv(q, s, z, w, s, z, s, z)"
                       "pads=[1,1,1,1] group=%d;"
                       "y = com.microsoft:QLinearAdd(c, s, z, q, s, z, s, z); output y;";
    check_any_thread_count(formatted(conv, "12,12,3,3", 1), "float32[1,12,23,23]");
    check_any_thread_count(formatted(conv, "40,1,3,3", 40), "float32[1,40,33,33]");

    const char *nbits = "const b uint8[200,8,16]; const s float32[200,8]; const z %s;"
                        "y = com.microsoft:MatMulNBits(x, b, s, z) K=256 N=200 block_size=32;"
                        "output y;";
    check_any_thread_count(formatted(nbits, "uint8[200,4]"), "float32[13,256]");
    check_any_thread_count(formatted(nbits, "float32[200,8]"), "float32[5,256]");
    return 0;
}

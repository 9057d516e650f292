// The elementwise, reducing, ranking, normalizing and recurrent operators give the same bits on any
// number of threads. The sizes are large enough to be shared out, and odd.
#include <string.h>

#include "base/dtype.h"
#include "support/model.h"

// Its tasks are the classes, of which there may be fewer or more than threads.
#define NMS(scores, count)                                                                       \
    "const s int64[3] = " scores "; const boxes float32[1," count ",4]; const most int64[] = 9;" \
    "a = Reshape(x, s); y = NonMaxSuppression(boxes, a, most)"

static const char *const bodies[] = {
    "y = Add(x, row)",
    "y = Less(x, column)",
    "a = Mul(x, column); b = Gelu(a); y = Max(b, row)",
    "a = Cast(x) to=10; y = Sin(a)",
    "y = Softmax(x)",
    "y = LogSoftmax(x) axis=1",
    "a = Cast(x) to=16; y = Softmax(a) axis=1",
    "const axis int64[] = 1; y = CumSum(x, axis)",
    "const axes int64[2] = 0 2; y = ReduceMean(x, axes)",
    "const axes int64[1] = 1; y = ReduceL2(x, axes)",
    "y = ArgMax(x) axis=1",
    "const k int64[1] = 20; y = TopK(x, k) axis=1",
    "const s int64[2] = 2 -1; const k int64[1] = 99; a = Reshape(x, s); y = TopK(a, k)",
    "const s int64[2] = 2 -1; const axis int64[] = 1; a = Reshape(x, s); y = CumSum(a, axis)",
    NMS("1 2 -1", "68244"),
    NMS("1 8 -1", "17061"),
    "y = LayerNormalization(x, row, row)",
    "const scale float32[] = 2; y = RMSNormalization(x, scale) axis=1",
    "const c float32[66]; y = GroupNormalization(x, c, c) num_groups=6",
    "y = InstanceNormalization(x, row, row) channels_last=1",
    "const w float32[1,520,517]; const r float32[1,520,130]; y = LSTM(x, w, r)",
};

static weft_value run_on(weft_context *context, const weft_value *input, int threads) {
    weft_value output;
    CHECK_OK(weft_set_threads(&(weft_threads){.count = threads}));
    CHECK_OK(weft_run(context, input));
    CHECK_OK(weft_output(context, 0, &output));
    return output;
}

int main(void) {
    weft_value input = value_of("float32[4,66,517]");
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        const char *text = formatted("opset 23; input x float32[n,66,517]; const row float32[517];"
                                     "const column float32[66,1]; %s; output y;",
                                     bodies[i]);
        weft_context *alone = open_model(text, NULL);
        weft_context *shared = open_model(text, NULL);
        weft_value expected = run_on(alone, &input, 1);
        weft_value actual = run_on(shared, &input, 3);
        size_t bytes = dtype_size(expected.type);
        for (int axis = 0; axis < expected.rank; axis++) {
            bytes *= (size_t)expected.dims[axis];
        }
        CHECK_THAT(memcmp(actual.data, expected.data, bytes) == 0, "threads change: %s", bodies[i]);
        weft_context_release(alone);
        weft_context_release(shared);
    }
    CHECK_OK(weft_set_threads(&(weft_threads){.count = 1}));
    return 0;
}

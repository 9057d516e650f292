// The first bin of a frame of -1 is negative and real, so it lies on the branch cut of atan2.
#include "support/model.h"

#define PI "3.1415927"

// The phase of that bin, as PyTorch exports it. `parts` makes `re` and `im` of the spectrum `s`.
static void check_phase(int length, const char *transform, const char *parts, const char *half_turn,
                        const char *disabled, const char *expected) {
    const char *text =
        formatted("input x float32[1,%d]; const length int64[] = %d; const window float32[%d] = 1;"
                  "const zero float32[] = 0; const pi float32[] = %s; const first int64[] = 0;"
                  "const second int64[] = 1; const begin int64[1] = 0; const middle int64[1] = 1;"
                  "const end int64[1] = 2; const last int64[1] = -1; s = %s; %s"
                  "slope = Div(im, re); angle = Atan(slope); above = Greater(im, zero); left = "
                  "Less(re, zero);"
                  "up = Add(angle, pi); down = Sub(angle, pi); turned = Where(above, up, down);"
                  "phases = Where(left, turned, angle); all = Reshape(phases, last);"
                  "y = Gather(all, first); output y;",
                  length, length, length, half_turn, transform, parts);
    weft_context *context = open_model(text, &(weft_options){.disabled_passes = disabled});
    int pauses = 0;
    CHECK_OK(run_with_pauses(context, values_of(TEXTS(formatted("float32[1,%d] = -1", length))),
                             &pauses));
    check_output(context, 0, formatted("float32[] = %s", expected));
    weft_context_release(context);
}

static const char by_length[] = "STFT(x, length, _, length)";
static const char gathered[] = "t = Transpose(s) perm=[0,2,1,3]; re = Gather(t, first) axis=3;"
                               "im = Gather(t, second) axis=3;";

static void test_the_phase_is_pi(void) {
    check_phase(3, by_length, gathered, PI, "", PI);
    check_phase(20, "STFT(x, length, window)", gathered, PI, "", PI);
    check_phase(6, "STFT(x, length)",
                "a = Slice(s, begin, middle, last); b = Slice(s, middle, end, last);"
                "re = Squeeze(a, last); im = Squeeze(b, last);",
                PI, "", PI);
}

static void test_what_is_left_as_written(void) {
    check_phase(3, by_length, gathered, PI, "stft-phases", "-" PI);
    check_phase(4, by_length, gathered, PI, "", "-" PI);
    check_phase(3, by_length, gathered, "3", "", "-3");
    check_phase(3, by_length,
                "t = Add(s, s); re = Gather(t, first) axis=3; im = Gather(t, second) axis=3;", PI,
                "", "-" PI);
}

int main(void) {
    test_the_phase_is_pi();
    test_what_is_left_as_written();
    return 0;
}

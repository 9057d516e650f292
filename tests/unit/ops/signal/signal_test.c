// What the signal operators refuse, and their edges.
#include "base/memory.h"
#include "support/one_node.h"

static void test_signals(void) {
    check_call("DFT(a, b)", TEXTS("float32[1,0,1]", "int64[] = 2"), "float32[1,2,2] = 0");
    check_call("HannWindow(a) periodic=0", TEXTS("int64[] = 1"), "float32[1] = 1");
    check_call("HannWindow(a)", TEXTS("int64[] = 0"), "float32[0]");
    check_call_refused("HannWindow(a)", TEXTS("int64[] = -3"), "-3");
    check_call_refused("DFT(a)", TEXTS("float32[1,4,3]"), "last dimension of [1,4,3]");
    check_call_refused("DFT(a, b)", TEXTS("float32[1,4,1]", "int64[] = 0"), "at least 1, not 0");
    check_call_refused("DFT(a, b)", TEXTS("float32[1,4,1]", "int64[] = 4294967300"), "4294967300");
    check_call_refused("DFT(a, _, b)", TEXTS("float32[1,4,1]", "int64[] = -1"), "axis -1");
    check_call_refused("DFT(a) onesided=1", TEXTS("float32[1,4,2]"), "takes a real signal");
    check_call_refused("STFT(a, b)", TEXTS("float32[1,4]", "int64[] = 0"), "frame_step");
    check_call_refused("STFT(a, b, c)", TEXTS("float32[1,4]", "int64[] = 1", "float32[5]"),
                       "frame of 5");
    check_call_refused("STFT(a, b, c, b)", TEXTS("float32[1,4]", "int64[] = 2", "float32[3]"),
                       "[3]");
    check_call_refused("MelWeightMatrix(a, a, a, b, b)", TEXTS("int64[] = 8", "float32[] = 5"),
                       "edges 5");
}

static void test_no_signals_need_no_table(void) {
    mem_limit_blocks(1 << 20);
    check_call("DFT(a, b)", TEXTS("float32[0,1,1]", "int64[] = 67108859"), "float32[0,67108859,2]");
    mem_limit_blocks(UINT64_MAX);
}

static void test_the_first_bin_is_exactly_real(void) {
    check_model("input x float32[1,3]; const three int64[] = 3; const zero float32[] = 0;"
                "const first int64[] = 0; s = STFT(x, three, _, three);"
                "bin = Gather(s, first) axis=2; y = Equal(bin, zero); output y; output bin;",
                TEXTS("float32[1,3] = -1"), TEXTS("bool[1,1,2] = 0 1", "float32[1,1,2] = -3 0"));
}

int main(void) {
    test_the_first_bin_is_exactly_real();
    test_signals();
    test_no_signals_need_no_table();
    return 0;
}

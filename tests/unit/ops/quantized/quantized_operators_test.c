// The quantized operators on cases that can be worked out on paper, and what they refuse.
#include "support/model.h"

#define CONTRIB "opset 21; opset com.microsoft 1;"

static void test_signs_and_extremes(void) {
    check_model("input x uint8[1,2,1,1]; const w int8[1,2,1,1] = -3 18;"
                "y = ConvInteger(x, w); output y;",
                TEXTS("uint8[1,2,1,1] = 200 130"), TEXTS("int32[1,1,1,1] = 1740"));
    check_model("input a uint8[1,4096]; const b int8[4096,1] = -128; const c int8[4096,1] = 127;"
                "y = MatMulInteger(a, b); z = MatMulInteger(a, c); output y; output z;",
                TEXTS("uint8[1,4096] = 255"),
                TEXTS("int32[1,1] = -133693440", "int32[1,1] = 132648960"));
    check_model("input a int8[1,4096]; const b uint8[4096,1] = 0; const az int8[] = 127;"
                "const bz uint8[] = 255; y = MatMulInteger(a, b, az, bz); output y;",
                TEXTS("int8[1,4096] = -128"), TEXTS("int32[1,1] = 266342400"));
}

static void test_shapes(void) {
    const char *product = "input a uint8; input b int8; y = MatMulInteger(a, b); output y;";
    check_model(product, TEXTS("uint8[2] = 1 2", "int8[2] = 3 -4"), TEXTS("int32[] = -5"));
    check_model(product, TEXTS("uint8[2,0]", "int8[0,2]"), TEXTS("int32[2,2] = 0"));
    check_model(product, TEXTS("uint8[0,3]", "int8[3]"), TEXTS("int32[0]"));
    check_model(product, TEXTS("uint8[2] = 1 2", "int8[2,2,1] = 1 1 2 -2"),
                TEXTS("int32[2,1] = 3 -2"));
    check_model("input a uint8[2,1]; const b int8[1,2] = 1 2; const az uint8[2] = 1 10;"
                "y = MatMulInteger(a, b, az); output y;",
                TEXTS("uint8[2,1] = 5 5"), TEXTS("int32[2,2] = 4 8 -5 -10"));
    // Padding stands for zero, and each filter may have its own zero point.
    check_model(
        "input x uint8[1,2,1]; const w uint8[2,1,3] = 1 2 3 4 5 6; const xz uint8[] = 7;"
        "const wz uint8[2] = 1 2; y = ConvInteger(x, w, xz, wz) group=2 pads=[1,1]; output y;",
        TEXTS("uint8[1,2,1] = 9 10"), TEXTS("int32[1,2,1] = 2 9"));
    check_model("input x uint8[1,0,2]; const w int8[1,0,1]; y = ConvInteger(x, w); output y;",
                TEXTS("uint8[1,0,2]"), TEXTS("int32[1,1,2] = 0"));
    check_model("input x float32[0]; y, s, z = DynamicQuantizeLinear(x);"
                "output y; output s; output z;",
                TEXTS("float32[0]"), TEXTS("uint8[0]", "float32[] = 1", "uint8[] = 0"));
}

static void test_rounding(void) {
    for (int repeats = 1; repeats <= 3; repeats += 2) {
        check_model(formatted("input x float32[6]; const r int64[1] = %d; const s float32[] = 2;"
                              "const z int8[] = 1; t = Tile(x, r); q = QuantizeLinear(t, s, z);"
                              "const b int64[1] = 0; const e int64[1] = 6; y = Slice(q, b, e);"
                              "output y;",
                              repeats),
                    TEXTS("float32[6] = 1 3 -5 1e30 -1e30 251"),
                    TEXTS("int8[6] = 1 3 -1 127 -128 127"));
    }
}

static void test_refused_scales(void) {
    const char *const *bytes = TEXTS("uint8[2,6]");
    const char *dequantize = "input x uint8[2,6]; const s float32[%s]; const z %s;"
                             "y = DequantizeLinear(x, s, z) block_size=%d; output y;";
    check_refused(formatted(dequantize, "5", "uint8[5]", 0), bytes, "scale has shape [5]");
    check_refused(formatted(dequantize, "2,3", "uint8[2,3]", 4), bytes, "needs [2,2]");
    check_refused(formatted(dequantize, "2,3", "uint8[2,3]", -2), bytes, "block_size");
    check_refused(formatted(dequantize, "6", "uint8[]", 0), bytes, "zero point has shape []");
    check_refused(formatted(dequantize, "", "int8[]", 0), bytes, "its zero point is int8");

    const char *product = "input a uint8[2,6]; const b %s; const az %s; const bz %s;"
                          "y = MatMulInteger(a, b, az, bz); output y;";
    check_refused(formatted(product, "int8[5,3]", "uint8[]", "int8[]"), bytes,
                  "[2,6] and [5,3] cannot be multiplied");
    check_refused(formatted(product, "float32[6,3]", "uint8[]", "int8[]"), bytes, "int8 or uint8");
    check_refused(formatted(product, "int8[6,3]", "uint8[6]", "int8[]"), bytes, "each row");
    check_refused(formatted(product, "int8[6,3]", "uint8[]", "int8[6]"), bytes,
                  "each of the 3 output channels");
    check_refused("input a float32[2,6]; const b int8[6,3]; y = MatMulInteger(a, b) dynamic=1;"
                  "output y;",
                  TEXTS("float32[2,6]"), "int8 or uint8");

    const char *conv = "input x uint8[1,4,5]; const w int8[%s]; const s float32[] = 1;"
                       "const xz uint8[]; const ws float32[%s]; const wz int8[];"
                       "y = QLinearConv(x, s, xz, w, ws, wz, s, xz) group=%d; output y;";
    const char *const *image = TEXTS("uint8[1,4,5]");
    check_refused(formatted(conv, "6,2,3", "3", 2), image, "each of the 6 output channels");
    check_refused(formatted(conv, "6,3,3", "6", 2), image, "has 4 channels");
    check_refused(formatted(conv, "5,2,3", "5", 2), image, "cannot be divided into 2 groups");
    check_refused(formatted(conv, "6,2,3", "6", 0), image, "group cannot be 0");
}

static const char *nbits_model(const char *codes, const char *scales, const char *attributes) {
    return formatted(CONTRIB "input a float32; const b uint8[%s] = 33; const s float32[%s] = 0.5;"
                             "y = com.microsoft:MatMulNBits(a, b, s) %s; output y;",
                     codes, scales, attributes);
}

// Each byte holds the codes 1 and 2, and the zero point is 8.
static void test_nbits(void) {
    const char *valid = "K=32 N=2 block_size=16";
    const char *const *ones = TEXTS("float32[1,32] = 1");
    check_model(nbits_model("2,2,8", "2,2", valid), ones, TEXTS("float32[1,2] = -104"));
    check_model(nbits_model("2,2,8", "4", "K=32 N=2 block_size=16 accuracy_level=4"), ones,
                TEXTS("float32[1,2] = -104"));
    check_model(nbits_model("2,2,8", "4", valid), TEXTS("float32[0,32]"), TEXTS("float32[0,2]"));
    check_model(CONTRIB "input a float32; const b uint8[2,0,8]; const s float32[0];"
                        "y = com.microsoft:MatMulNBits(a, b, s) K=0 N=2 block_size=16; output y;",
                TEXTS("float32[1,0]"), TEXTS("float32[1,2] = 0"));

    check_refused(nbits_model("2,2,8", "2,2", valid), TEXTS("float32[1,31]"), "rows of 32");
    check_refused(nbits_model("2,2,8", "2,3", valid), ones, "scales has shape [2,3]");
    check_refused(nbits_model("2,2,8", "1,4", valid), ones, "scales has shape [1,4]");
    check_refused(nbits_model("2,2,4", "2,2", valid), ones, "B has shape [2,2,4]");
    check_refused(nbits_model("2,2,8", "2,2", "K=32 N=2 block_size=24"), ones, "power of two");
    check_refused(nbits_model("2,2,8", "2,2", "K=32 N=2 block_size=8"), ones, "power of two");
    check_refused(nbits_model("2,2,8", "2,2", "K=32 N=2 block_size=32"), ones, "block_size = 32");
    check_refused(nbits_model("2,2,8", "2,2", "K=32 N=2 block_size=16 bits=3"), ones, "2, 4 or 8");
    check_refused(nbits_model("2,2,8", "2,2", "K=-1 N=2 block_size=16"), ones, "K and N");
    check_refused(CONTRIB "input a float32; const b uint8[1,1,8]; const s float32[1];"
                          "const g int32[16] = 1; y = com.microsoft:MatMulNBits(a, b, s, _, g)"
                          "K=16 N=1 block_size=16; output y;",
                  TEXTS("float32[16]"), "g_idx[0] is 1");
    check_refused(CONTRIB
                  "input a float32; const b uint8[16]; const s float32[1];"
                  "y = com.microsoft:MatMulBnb4(a, b, s) K=16 N=2 block_size=16 quant_type=1;"
                  "output y;",
                  TEXTS("float32[16]"), "makes 2 blocks");
}

// The codes stand for [[1, 0], [-1, 1]].
static void test_bnb4(void) {
    const char *product =
        CONTRIB "input a float32[2]; const b uint8[2] = 247 15; const s float32[1] = 2;"
                "y = com.microsoft:MatMulBnb4(a, b, s) K=2 N=2 block_size=16 "
                "quant_type=1 transB=%d; output y;";
    check_model(formatted(product, 1), TEXTS("float32[2] = 1 3"), TEXTS("float32[2] = 2 4"));
    check_model(formatted(product, 0), TEXTS("float32[2] = 1 3"), TEXTS("float32[2] = -4 6"));
}

static void test_gather(void) {
    const char *gather =
        CONTRIB "input i int64[2]; const d uint8[2,1] = 33 67; const s float32[%s] = 2;"
                "y = com.microsoft:GatherBlockQuantized(d, i, s) block_size=%d;"
                "output y;";
    const char *const *indices = TEXTS("int64[2] = -1 2");
    check_model(formatted(gather, "2,1", 16), indices, TEXTS("float32[2,2] = -10 -8 0 0"));
    check_refused(formatted(gather, "2,2", 16), indices, "scales has shape [2,2]");
    check_refused(formatted(gather, "2,1", 20), indices, "power of two");
    check_refused(formatted(gather, "2,1", 0), indices, "only for float data");
}

// ONNX Runtime has no kernel for it. The means are 2.5 and 12.5, which are ties in these codes.
static void test_reduce_mean(void) {
    check_model(CONTRIB "input x uint8[2,2]; const s float32[] = 1;"
                        "y = com.microsoft:QLinearReduceMean(x, s, _, s) axes=[1] keepdims=0;"
                        "output y;",
                TEXTS("uint8[2,2] = 2 3 12 13"), TEXTS("uint8[2] = 2 12"));
}

int main(void) {
    test_signs_and_extremes();
    test_shapes();
    test_rounding();
    test_refused_scales();
    test_nbits();
    test_bnb4();
    test_gather();
    test_reduce_mean();
    return 0;
}

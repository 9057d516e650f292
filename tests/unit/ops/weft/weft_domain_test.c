// Everything that the ai.weft operators call invalid. Each message names the node and the value.
#include "support/one_node.h"

static const char *in_domain(const char *call) {
    return formatted("ai.weft:%s", call);
}

static void refuses(const char *call, const char *const *inputs, const char *message) {
    check_call_refused(in_domain(call), inputs, message);
    CHECK_CONTAINS(weft_error(), "node 'y'");
}

// `inputs` with another value at `index`.
static const char *const *but(const char *const *inputs, size_t index, const char *value) {
    enum { MOST_INPUTS = 10 };
    const char **copy = (const char **)test_memory(MOST_INPUTS * sizeof(char *));
    for (size_t i = 0; inputs[i]; i++) {
        copy[i] = i == index ? value : inputs[i];
    }
    return copy;
}

static void test_lengths(void) {
    const char *sum = "SparseLengthsWeightedSum(a, b, c, d)";
    const char *const *good =
        TEXTS("float32[3,1] = 1 2 4", "float32[2] = 1", "int64[2] = 0 2", "int64[2] = 0 2");
    check_call(in_domain(sum), good, "float32[2,1] = 0 5");
    refuses(sum, but(good, 0, "int32[3,1]"), "is int32");
    refuses(sum, but(good, 0, "float32[]"), "rank 1");
    refuses(sum, but(good, 0, "float32[0,1]"), "index 0");
    refuses(sum, but(good, 1, "float16[2]"), "is float16");
    refuses(sum, but(good, 1, "float32[3]"), "shape [3]");
    refuses(sum, but(good, 2, "int64[2] = 0 3"), "index 3");
    refuses(sum, but(good, 2, "int64[2] = -1 0"), "index -1");
    refuses(sum, but(good, 2, "int64[2] = 0 4294967296"), "index 4294967296");
    refuses(sum, but(good, 3, "int64[2] = -1 2"), "length -1");
    refuses(sum, but(good, 3, "int64[2] = 1 2"), "length 2");
    refuses(sum, but(good, 3, "int64[2] = 4294967296 0"), "length 4294967296");
    refuses("LengthsSum(a, b)", TEXTS("float32[3]", "int32[1] = 2"), "add up to 2, not 3");
}

static void test_offsets(void) {
    const char *bag = "EmbeddingBag(a, _, b, c) HasEndOffset=1";
    const char *const *good = TEXTS("float32[3,1] = 1 2 4", "int32[2] = 0 2", "int32[3] = 0 1 2");
    check_call(in_domain(bag), good, "float32[2,1] = 1 4");
    refuses(bag, but(good, 2, "int32[3] = 1 1 2"), "start at 1");
    refuses(bag, but(good, 2, "int32[3] = 0 2 1"), "from offset 2 to 1");
    refuses(bag, but(good, 2, "int32[3] = 0 1 3"), "from offset 1 to 3");
    refuses(bag, but(good, 2, "int64[3] = 0 1 2"), "is int64");
    refuses(bag, but(good, 2, "int32[0]"), "0 offsets");
    refuses("EmbeddingBag(a, _, b)", good, "input 3 is missing");
    refuses("EmbeddingBag(a, _, b, c) mode=3", good, "mode cannot be 3");
    refuses("EmbeddingBag(a, _, b, c) padding_idx=3", good, "padding_idx 3");
    check_call_refused("ATen(a) operator=\"relu\"", good, "'relu'");
    check_refused("input t float32; input i int64; y, sizes = ATen(t, i, i) "
                  "operator=\"embedding_bag\"; output sizes;",
                  NULL, "output 1");
}

static void test_quantized_rows(void) {
    const char *fused = "FusedRowwiseQuantizedSparseLengthsSum(a, b, c)";
    const char *const *good =
        TEXTS("uint8[1,6] = 33 67 0 56 0 188", "int32[1] = 0", "int32[1] = 1");
    check_call(in_domain(formatted("%s bits=4 param_type=10", fused)), good,
               "float32[1,4] = -0.5 0 0.5 1");
    refuses(fused, good, "row of 6 bytes");
    refuses(formatted("%s bits=2", fused), good, "not 2");
    refuses(formatted("%s param_type=11", fused), good, "not 11");
    refuses(formatted("%s mode=2", fused), good, "mode cannot be 2");
    refuses("RowwiseQuantizedSparseLengthsWeightedSum(a, b, c, b, d, d)",
            TEXTS("uint8[1,4]", "float32[1]", "float32[2]", "int32[1] = 0"), "shape [2]");
}

static void test_unary_tables(void) {
    const char *bags = "BatchedUnaryEmbeddingsBags(a, b, c, d)";
    const char *const *good =
        TEXTS("float32[1,3,1] = 1 2 4", "int32[3] = 0 1 3", "int32[3] = 0 1 2", "int32[2] = 0 1");
    check_call(in_domain(bags), good, "float32[1,1,2] = 1 4");
    refuses(bags, but(good, 0, "float32[1,3,2]"), "shape [1,3,2]");
    refuses(bags, but(good, 1, "int32[1] = 3"), "among 0 tables");
    refuses(bags, but(good, 1, "int32[3] = 2 1 3"), "from 2 to 1");
    refuses(bags, but(good, 1, "int32[3] = 0 1 2"), "ends at 2");
    refuses(bags, but(good, 2, "int32[2] = 0 2"), "1 bags");
    refuses(bags, but(good, 3, "int32[2] = 1 1"), "table 0: index 1");
}

static void test_split_tables(void) {
    const char *start = "IntNBitSplitEmbeddingBags(a, b, c, d, e, f, g, h) OutputDType=0";
    const char *bags = formatted("%s TotalDims=2 PoolingMode=0", start);
    const char *const *good =
        TEXTS("uint8[6] = 0 56 0 188 4 6", "uint8[0]", "int32[1] = 3", "int64[1] = 0",
              "uint8[1] = 2", "int32[2] = 0 2", "int32[1] = 0", "int32[2] = 0 1");
    check_call(in_domain(bags), good, "float32[1,2] = 1 2");
    refuses(bags, but(good, 0, "uint8[5]"), "index 0");
    refuses(bags, but(good, 2, "int32[1] = 0"), "placement cannot be 0");
    refuses(bags, but(good, 2, "int32[1] = 1"), "index 0");
    refuses(bags, but(good, 3, "int64[1] = -1"), "byte -1");
    refuses(bags, but(good, 3, "int64[2] = 0"), "shape [2]");
    refuses(bags, but(good, 4, "uint8[1] = 4"), "type cannot be 4");
    refuses(bags, but(good, 5, "int32[2] = 1 2"), "starts at 1");
    refuses(bags, but(good, 5, "int32[2] = 0 3"), "ends at 3");
    refuses(bags, but(good, 6, "int32[1] = 1"), "index 1");
    refuses(formatted("%s row_alignment=0", bags), good, "cannot be 0");
    refuses(formatted("%s TotalDims=2 PoolingMode=2", start), good, "not 2");
    refuses(formatted("%s PoolingMode=0", start), good, "'TotalDims' is missing");
    refuses(formatted("%s TotalDims=1 PoolingMode=0", start),
            but(but(good, 4, "uint8[1] = 3"), 5, "int32[2] = 0 1"), "1 wide");
}

static void test_sparse_features(void) {
    const char *const *lookup = TEXTS("float32[2,2]", "int64[1] = -1");
    refuses("Embedding(a, b)", lookup, "index -1");
    refuses("Embedding(a, b) padIdx=2", lookup, "padIdx 2");
    refuses("Embedding(a, b) scale=1", lookup, "not 1 and 0");
    refuses("Embedding(a, b) sparse=1", lookup, "not 0 and 1");

    const char *const *ranges = TEXTS("float32[3]", "int64[1,1,2] = 1 2");
    refuses("GatherRanges(a, b) maxOutputSize=1", ranges, "hold 2 elements");
    refuses("GatherRanges(a, b)", but(ranges, 1, "int64[1,1,2] = -1 2"), "from -1");
    refuses("GatherRanges(a, b)", but(ranges, 1, "int64[1,1,2] = 1 -2"), "range of -2");
    refuses("GatherRanges(a, b)", but(ranges, 1, "int64[1,1,2] = 1 9223372036854775807"),
            "9223372036854775807");
    refuses("GatherRanges(a, b)", but(ranges, 1, "int64[1,1,3]"), "shape [1,1,3]");

    const char *const *sparse = TEXTS("int32[1] = 2", "int32[2] = 0 3", "float32[2]");
    refuses("BatchSparseToDense(a, b, c)", sparse, "'dense_last_dim' is missing");
    refuses("BatchSparseToDense(a, b, c) dense_last_dim=3", sparse, "index 3");
    refuses("BatchSparseToDense(a, b, c) dense_last_dim=4", but(sparse, 0, "int32[1] = 1"),
            "add up to 1");
    refuses("BatchSparseToDense(a, b, c) dense_last_dim=4611686018427387904", sparse,
            "4611686018427387904");
    refuses("FillExamplesWithIndicator(a, b)", TEXTS("float32[1]", "bool[2] = 1"), "2 indicators");
    refuses("FillExamplesWithIndicator(a, b)", TEXTS("float32[1]", "bool[2] = 0"), "0 indicators");
    refuses("BatchOneHot(a, b, c)", TEXTS("int64[1,1]", "int32[1] = 1", "int64[2]"), "add up to 1");
    refuses("Flip(a) axis=-3", TEXTS("float32[2,2]"), "-3");
}

static void test_quantized_layers(void) {
    const char *const *codes = TEXTS("int8[1]", "float32[] = 1", "int8[] = 0");
    refuses("RescaleQuantized(a, b, c) scale=0.0 offset=0", codes, "positive, not 0");
    refuses("RescaleQuantized(a, b, c) scale=1.0 offset=128", codes, "zero point 128");
    refuses("RescaleQuantized(a, b, c) scale=1.0 offset=0", but(codes, 1, "float32[] = -2"),
            "not -2");
    refuses("RescaleQuantized(a, b, c) scale=1.0", codes, "'offset' is missing");

    const char *layer =
        "RowwiseQuantizedFullyConnected(a, b, c, d, e, f, g, f, g) out_scale=1.0 out_offset=0";
    const char *const *good =
        TEXTS("int8[1,2] = 1 2", "int8[1,2] = 3 4", "float32[1] = 0.5", "int32[1] = 0",
              "int32[1] = -8", "float32[] = 1", "int32[] = 0");
    check_call(in_domain(layer), good, "int8[1,1] = -3");
    // The sum is 11 - 3 * 2^30 - 16, which wraps to a positive number.
    check_call(in_domain(layer), but(good, 3, "int32[1] = 1073741824"), "int8[1,1] = 127");
    refuses(layer, but(good, 1, "uint8[1,2]"), "not uint8");
    refuses(layer, but(good, 1, "int8[1,3]"), "3");
    refuses(layer, but(good, 2, "float32[1] = 0"), "positive, not 0");
    refuses(layer, but(good, 4, "int32[2]"), "bias of 1 outputs cannot be int32 [2]");
    refuses(layer, but(good, 6, "int32[] = 300"), "zero point 300");

    const char *dynamic = "DynamicRowwiseQuantizedFullyConnected(a, b, c, c, d)";
    const char *const *rows = TEXTS("float32[1,2]", "int8[2,1]", "float32[1] = -1", "int32[1]");
    refuses(dynamic, rows, "positive, not -1");
    refuses(dynamic, but(rows, 0, "float32[2]"), "rank 2");
    refuses(formatted("%s IsSymmetric=0", dynamic), rows, "not 0 and 1");
    refuses(formatted("%s IsPerBatchElement=0", dynamic), rows, "not 1 and 0");
}

static void test_pooling_and_ranking(void) {
    refuses("AdaptiveAvgPool(a) output_size=[0,1]", TEXTS("float32[1,1,2,2]"), "[0,1]");
    refuses("AdaptiveAvgPool(a) output_size=[1,1]", TEXTS("float32[1,1,0,2]"), "[1,1,0,2]");
    refuses("AdaptiveAvgPool(a) output_size=[1,1]", TEXTS("int8[1,1,2,2]"), "int8");

    const char *const *gradient = TEXTS("float32[1,1,2,1]", "int64[4] = 1");
    refuses("AvgPoolGrad(a, b) kernel_shape=[1,1]", gradient, "shape [1,1,2,1]");
    refuses("AvgPoolGrad(a, b) kernel_shape=[1,1] pads=[1,0,0,0]", gradient, "only padding");
    refuses("AvgPoolGrad(a, b) kernel_shape=[1,1] strides=[0,1]", gradient, "stride 0");
    refuses("AvgPoolGrad(a, b) kernel_shape=[1]", gradient, "of 1 values");

    const char *loss = "CrossEntropyLoss(a, b)";
    check_call(in_domain(loss), TEXTS("float32[1,2] = 0 1", "int64[1] = 0"), "float32[1] = inf");
    check_call(in_domain(loss), TEXTS("float32[0,2]", "int64[0]"), "float32[1] = 0");
    refuses(loss, TEXTS("float32[1,2]", "int64[1] = 2"), "index 2");
    refuses("BatchedPairwiseDotProduct(a, b)", TEXTS("float32[1,2]", "float32[1,3]"),
            "shape [1,3]");
    refuses("BatchedPairwiseDotProductGrad(a, a, a)", TEXTS("float32[1,2]"), "shape [1,1]");
}

static void test_boxes(void) {
    const char *collect = "CollectRpnProposals(a, b) rpn_min_level=2";
    const char *const *level = TEXTS("float32[2,5]", "float32[3]");
    refuses(collect, level, "levels 2 to 6");
    refuses(formatted("%s rpn_max_level=1", collect), level, "levels 2 to 1");
    refuses(formatted("%s rpn_max_level=2", collect), level, "shape [2,5]");
    refuses(formatted("%s rpn_max_level=2 rpn_post_nms_topN=0", collect), level, "not 0");
    check_call_refused("CollectRpnProposals(a, b)", level, "'rpn_post_nms_topN' is missing");

    const char *transform = "BBoxTransform(a, b, c)";
    const char *const *good = TEXTS("float32[2,5] = 1", "float32[2,4] = 0", "float32[2,3] = 9 9 1");
    check_call(in_domain(transform), but(good, 2, "float32[2,3] = 9 9 1 9 9 1"),
               "float32[2,4] = 1");
    refuses(transform, but(good, 0, "float32[2,4]"), "2 images");
    refuses(transform, but(good, 0, "float32[2,5] = 2"), "image 2");
    refuses(transform, but(good, 0, "float32[2,5] = 1 1 1 1 1 0"), "roi 1 names image 0");
    refuses(transform, but(good, 1, "float32[2,5]"), "[2,5]");
    refuses(transform, but(good, 2, "float32[2,3] = 0"), "scale 0");
    refuses(formatted("%s weights=[1.0]", transform), good, "not 1");
    refuses(formatted("%s weights=[1.0,1.0,0.0,1.0]", transform), good, "weight 2 is 0");
    refuses(formatted("%s rotated=1 angle_bound_hi=100", transform), good, "-90 and 100");
    check_call_refused(transform, good, "'rotated' is missing");
}

static void test_audio(void) {
    const char *const *samples = TEXTS("float32[7]");
    refuses("AudioSpectrogram(a) window_size=8 stride=1", samples, "7 samples");
    refuses("AudioSpectrogram(a) window_size=1 stride=1", samples, "not 1");
    refuses("AudioSpectrogram(a) window_size=4 stride=0", samples, "not 0");

    const char *mfcc = "MFCC(a) sample_rate=8000.0";
    const char *const *power = TEXTS("float32[1,9] = 1");
    refuses(mfcc, TEXTS("float32[1,8]"), "8 bins");
    refuses("MFCC(a)", power, "'sample_rate' is missing");
    refuses(formatted("%s dct_coefficient_count=0", mfcc), power, "0 coefficients");
    refuses(formatted("%s dct_coefficient_count=41", mfcc), power, "41 coefficients");
    refuses(formatted("%s filterbank_channel_count=2049", mfcc), power, "limit of 2048");
    check_call(formatted("ai.weft:%s", mfcc), TEXTS("float32[0,268435457]"), "float32[0,13]");
    refuses(formatted("%s lower_frequency_limit=0.0", mfcc), power, "limits 0 and");
    refuses(formatted("%s upper_frequency_limit=10.0", mfcc), power, "20 and 10");
    refuses(formatted("%s upper_frequency_limit=4001.0", mfcc), power, "4001");
}

// A float16 table takes half the memory only as long as no pass widens it.
static void test_half_table(void) {
    check_rewrite("opset 21; opset ai.weft 1; const table float16[9,5]; input i int64[?];"
                  "y = ai.weft:SparseLengthsSum(table, i, i); output y;",
                  TEXTS("int64[2] = 1"), "Cast", 0);
}

int main(void) {
    test_half_table();
    test_lengths();
    test_offsets();
    test_quantized_rows();
    test_unary_tables();
    test_split_tables();
    test_sparse_features();
    test_quantized_layers();
    test_pooling_and_ranking();
    test_boxes();
    test_audio();
    return 0;
}

// Opsets, sparse tensors, and files that are not models.
#include "base/status.h"
#include "support/model.h"

// Before opset 13, Softmax spans every axis from its own on.
static void test_a_function_keeps_its_opsets_to_itself(void) {
    check_model("input x float32[1,2,2]; a = local:Old(x); b = local:New(x); output a; output b;"
                "function local:Old { opset 11; input p; q = Softmax(p) axis=1; output q; }"
                "function local:New { input p; q = Softmax(p) axis=1; output q; }",
                TEXTS("float32[1,2,2] = 3"),
                TEXTS("float32[1,2,2] = 0.25", "float32[1,2,2] = 0.5"));
}

static void test_sparse_tensors_share_one_limit(void) {
    check_model("sparse a float32[1] = 7 @ int64[1] = 4 @ 2 3; output a;", NULL,
                TEXTS("float32[2,3] = 0 0 0 0 7 0"));
    check_refused("sparse a float32[1] = 7 @ int64[1] = 0 @ 1048576;"
                  "sparse b float32[1] = 7 @ int64[1] = 0 @ 67108864; output b;",
                  NULL, "with 'b' of shape [67108864], the sparse tensors are past the limit");
}

#define FILE_SAYS(contents, words) {contents, sizeof(contents) - 1, words}

static void test_wrong_files_are_named(void) {
    const struct {
        const char *contents;
        size_t size;
        const char *words;
    } files[] = {
        FILE_SAYS("", "empty"),
        FILE_SAYS("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
                  "Git LFS pointer"),
        FILE_SAYS("\r\n\r\n<!DOCTYPE html><title>404</title>", "HTML"),
        FILE_SAYS("\x1F\x8B\x08\0\0\0\0\0", "gzip"),
        FILE_SAYS("PK\x03\x04\0\0\x08\x08", "zip archive or a PyTorch checkpoint"),
        FILE_SAYS("\x80\x02\x8A\x0Al\xFC\x9C", "PyTorch checkpoint"),
        FILE_SAYS("\x14\0\0\0ORTM\0\0", ".ort"),
        FILE_SAYS("\x1C\0\0\0TFL3\0\0", "TFLite"),
        FILE_SAYS("\x40\0\0\0\0\0\0\0{\"w\":{\"dtype\":\"F32\"", "safetensors"),
        FILE_SAYS("GGUF\x03\0\0\0", "GGUF"),
        FILE_SAYS("\x08\x0A\x3A\x7F\x0A\x02", "truncated"),
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        weft_model *model = NULL;
        CHECK_EQUAL(weft_load_bytes(files[i].contents, files[i].size, NULL, &model), WEFT_INVALID);
        CHECK_CONTAINS(weft_error(), files[i].words);
    }
}

int main(void) {
    test_a_function_keeps_its_opsets_to_itself();
    test_sparse_tensors_share_one_limit();
    test_wrong_files_are_named();
    return 0;
}

// Loads a large graph of each shape that a pass could take more than linear time or memory over.
// Each must load on a small stack, with memory in proportion to its size.
#include <pthread.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "support/model.h"

enum { TESTED_NODES = 3000, STACK_BYTES = 256 << 10 };

// In `step`, which is repeated, '$' is the step's number and '^' is the one before. In `end`, '^'
// is the last step's and '$' one more, and what stands between '<' and '>' is repeated for each
// step.
typedef struct {
    const char *name;
    int nodes; // In a step.
    const char *step;
    const char *end;
} GraphShape;

// Every graph starts with these.
static const char declarations[] =
    "input v0 float32[n,2,2,2]; input flag bool[]; input index int64[1,1]; input q0 uint8[n,2,2,2];"
    "input h0 float16[n,2,2,2]; input row float32[1,2,2,2]; const k0 float32[2];"
    "const w float32[2,2,1,1]; const m float32[2,2]; const c float32[2] = 1 2;"
    "const half float32[] = 0.5; const one float32[] = 1; const root float32[] = 1.41421356;"
    "const zero uint8[] = 3; const codes int8[2,2] = 1; const first int64[1] = 0;"
    "const last int64[1] = -1; const flat int64[2] = -1 8; const full int64[4] = -1 2 2 2;"
    "s0 = Shape(v0);";

#define CHAIN "output v^;"
#define OUTPUTS "<output v$;>"

static const GraphShape shapes[] = {
    {"elementwise", 2, "a$ = Relu(v^); v$ = Add(a$, v0);", CHAIN},
    {"no-ops", 2, "a$ = Identity(v^); v$ = Mul(a$, one);", CHAIN},
    {"transposes", 1, "v$ = Transpose(v^) perm=[0,2,3,1];", CHAIN},
    {"reshapes", 2, "a$ = Reshape(v^, flat); v$ = Reshape(a$, full);", CHAIN},
    {"casts", 2, "a$ = Cast(v^) to=10; v$ = Cast(a$) to=1;", CHAIN},
    {"float16", 1, "h$ = Add(h^, h0);", "output h^;"},
    {"constants", 1, "k$ = Neg(k^);", "output k^;"},
    {"initializers", 1, "const c$ float32[2]; v$ = Add(v^, c$);", CHAIN},
    {"convolutions", 3, "a$ = Conv(v^, w); b$ = BatchNormalization(a$, c, c, c, c); v$ = Relu(b$);",
     CHAIN},
    {"scales", 1, "t$ = Mul(t^, half);", "t0 = Conv(v0, w); output t^;"},
    {"products", 3, "a$ = MatMul(v^, m); b$ = Add(a$, c); v$ = Tanh(b$);", CHAIN},
    {"quantized", 3,
     "a$ = DequantizeLinear(q^, half, zero); b$ = Transpose(a$) perm=[0,2,3,1];"
     "q$ = QuantizeLinear(b$, half, zero);",
     "output q^;"},
    {"quantized-products", 4,
     "a$ = DequantizeLinear(q^, half, zero); b$ = DequantizeLinear(codes, half);"
     "p$ = MatMul(a$, b$); q$ = QuantizeLinear(p$, half, zero);",
     "output q^;"},
    {"gelu", 5,
     "a$ = Div(v^, root); b$ = Erf(a$); d$ = Add(b$, one); e$ = Mul(v^, d$); v$ = Mul(e$, half);",
     CHAIN},
    {"normalizations", 5,
     "a$ = Mul(v^, v^); b$ = ReduceMean(a$, last); d$ = Add(b$, half); e$ = Sqrt(d$);"
     "v$ = Div(v^, e$);",
     CHAIN},
    {"attention", 3, "a$ = MatMul(v^, v0); b$ = Softmax(a$); v$ = MatMul(b$, v0);", CHAIN},
    {"shape-arithmetic", 4,
     "a$ = Gather(s^, first); b$ = Concat(a$, flat) axis=0; v$ = Reshape(v^, b$); s$ = Shape(v$);",
     CHAIN},
    {"measured", 2, "const e$ int64[1] = $; a$ = Shape(t) start=-$ end=1; v$ = Add(a$, e$);",
     "t = Relu(v0); p = MatMul(v0, v0); s = Softmax(p); y = MatMul(s, v0); output y;" OUTPUTS},
    {"scatters", 1, "v$ = ScatterND(v^, index, row);", CHAIN},
    {"scatters-read-later", 2, "v$ = ScatterND(v^, index, row); r$ = Add(v^, v$);",
     "y = Concat(v0<, r$>) axis=0; output y;"},
    {"scatters-read-at-once", 2, "a$ = LeakyRelu(v0) alpha=$.5; v$ = ScatterND(a$, index, row);",
     "y = Concat(v0<, a$, v$>) axis=0; output y;"},
    {"readers", 1, "v$ = LeakyRelu(t) alpha=$.5;", "t = Relu(v0);" OUTPUTS},
    {"duplicates", 1, "v$ = Relu(v0);", OUTPUTS},
    {"concat", 1, "v$ = LeakyRelu(v0) alpha=$.5;", "y = Concat(v0<, v$>) axis=0; output y;"},
    {"concat-of-one-constant", 1, "", "y = Concat(c<, c>) axis=0; output y;"},
    {"concat-of-one-value", 1, "v$ = QuantizeLinear(v0, half, zero) axis=$;",
     "y = Concat(v0<, v0>) axis=0; output y;" OUTPUTS},
    {"sum", 1, "", "y = Sum(v0<, v0>); output y;"},
    {"split", 1, "", "y<, v$> = Split(v0) num_outputs=$;" OUTPUTS},
    {"inputs", 1, "input i$ float32[2]; v$ = Add(v^, i$);", CHAIN},
    {"ifs", 3,
     "v$ = If(flag) then_branch={ a = Neg(v^); output a; } else_branch={ b = Abs(v^); output b; };",
     CHAIN},
    {"known-ifs", 3,
     "const f$ bool[] = 1;"
     "v$ = If(f$) then_branch={ a = Neg(v^); output a; } else_branch={ b = Abs(v^); output b; };",
     CHAIN},
    {"captures", 1, "v$ = Neg(v^);",
     "y = If(flag) then_branch={ a = Concat(v0<, v$>) axis=0; output a; }"
     "else_branch={ output v0; }; output y;"},
    {"loops", 2,
     "v$ = Loop(_, flag, v^) body={ input i; input go; input a; b = Neg(a); output go; output b; "
     "};",
     CHAIN},
    {"calls", 1, "v$ = local:Step(v^);",
     CHAIN "function local:Step { input a; b = Relu(a); output b; }"},
};

// Adds `pattern` up to its first '<' or '>', and gives the rest.
static const char *add_numbered(Text *text, const char *pattern, int number) {
    for (;; pattern++) {
        int length = (int)strcspn(pattern, "$^<>");
        text_add(text, "%.*s", length, pattern);
        pattern += length;
        if (*pattern != '$' && *pattern != '^') {
            return pattern;
        }
        text_add(text, "%d", *pattern == '$' ? number : number - 1);
    }
}

static Bytes encode_shape(const GraphShape *shape, int nodes) {
    int steps = nodes / shape->nodes;
    Text text = {0};
    text_add(&text, "%s", declarations);
    for (int step = 1; step <= steps; step++) {
        add_numbered(&text, shape->step, step);
    }
    for (const char *rest = add_numbered(&text, shape->end, steps + 1); *rest;) {
        const char *repeated = rest + 1;
        for (int step = 1; step <= steps; step++) {
            rest = add_numbered(&text, repeated, step);
        }
        rest = add_numbered(&text, rest + 1, steps + 1);
    }
    CHECK_OK(text.status);
    Bytes bytes = encode_model(text_chars(&text));
    text_free(&text);
    return bytes;
}

static size_t loaded_bytes(const GraphShape *shape, int nodes) {
    Bytes bytes = encode_shape(shape, nodes);
    weft_model *model = NULL;
    size_t before = mem_use().live_bytes;
    CHECK_OK(weft_load_bytes(bytes.data, bytes.size, NULL, &model));
    size_t taken = mem_use().live_bytes - before;
    weft_model_release(model);
    return taken;
}

static void *test_memory_is_linear(void *unused) {
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        size_t small = loaded_bytes(&shapes[i], TESTED_NODES / 10);
        size_t large = loaded_bytes(&shapes[i], TESTED_NODES);
        CHECK_THAT(large <= 12 * small, "%s takes %zu bytes, and %zu at a tenth of the size",
                   shapes[i].name, large, small);
    }
    return unused;
}

// Every step makes a megabyte out of the last, so none grows, but together they would take 10 GB.
static void test_folding_stops(const char *step) {
    GraphShape shape = {"folding", 1, step,
                        "const size int64[1] = 250000; t0 = ConstantOfShape(size); output t^;"};
    Bytes bytes = encode_shape(&shape, 10000);
    weft_model *model = NULL;
    CHECK_OK(weft_load_bytes(bytes.data, bytes.size,
                             &(weft_options){.disabled_passes = "simplify-movement,fuse-chains"},
                             &model));
    CHECK(count_nodes(model, "Neg") + count_nodes(model, "Flatten") > 9000);
    weft_model_release(model);
}

static void test_wide_functions_are_refused(void) {
    GraphShape shape = {"wide-calls", 1, "v$ = local:Wide(v^);",
                        CHAIN
                        "function local:Wide { input a; <input i$;> b = Relu(a); output b; }"};
    Bytes bytes = encode_shape(&shape, 5000);
    weft_model *model = NULL;
    CHECK(weft_load_bytes(bytes.data, bytes.size, NULL, &model) == WEFT_UNSUPPORTED);
    CHECK_CONTAINS(weft_error(), "past the limit of 16000000 operands and values");
}

static void run_on_small_stack(void *(*test)(void *)) {
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, STACK_BYTES) == 0);
    CHECK(pthread_create(&thread, &attributes, test, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    pthread_attr_destroy(&attributes);
}

int main(void) {
    run_on_small_stack(test_memory_is_linear);
    test_folding_stops("t$ = Neg(t^);");
    test_folding_stops("t$ = Flatten(t^);");
    test_wide_functions_are_refused();
    return 0;
}

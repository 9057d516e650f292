// Each loop that PyTorch exports for an EmbeddingBag becomes one lookup, and keeps its answers even
// for offsets that fall, count from the end or run past it.
#include "support/model.h"

static const char *const start =
    "opset 20; input indices int64[?]; input offsets int64[?]; input weights float32[?];const "
    "table float32[5,3]; const yes bool[] = 1; const blank float32[1,3] = 0;const zero int64[] = "
    "0; const one int64[] = 1; const two int64[] = 2; const height int64[] = 5;const first "
    "int64[1] = 0; const second int64[1] = 1; const flat int64[1] = -1;const nothing int64[0]; "
    "size = Size(offsets); count = Sub(size, one);";

static void check_fused(const char *loop, const char *offsets, int count) {
    const char *const *inputs = TEXTS("int64[7] = 1 -1 2 2 0 -3 4", offsets, "float32[7]");
    check_rewrite(formatted("%s %s output y;", start, loop), inputs, "Loop", count);
}

static const char *const odd_offsets = "int64[8] = 0 2 2 -2 1 99 3 5";

static const char *torchscript(const char *pooling) {
    return formatted("const far int64[1] = 9223372036854775807; ends = Slice(offsets, second, "
                     "far);y = Loop(count, yes) body={ input bag int64[]; input on bool[];"
                     "  b = Gather(offsets, bag); e = Gather(ends, bag);"
                     "  begin = Unsqueeze(b, first); end = Unsqueeze(e, first);"
                     "  picks = Slice(indices, begin, end, first); rows = Gather(table, picks);"
                     "  %s keepdims=0; more = Cast(yes) to=9; output more; output row; };",
                     pooling);
}

static void test_torchscript(void) {
    check_fused(torchscript("row = ReduceSum(rows, first)"), odd_offsets, 0);
    check_fused(torchscript("row = ReduceMean(rows, first)"), odd_offsets, 0);
    check_fused(torchscript("row = ReduceMax(rows, first)"), odd_offsets, 0);
    check_fused(torchscript("own = Slice(weights, begin, end, first); column = Unsqueeze(own, "
                            "second);scaled = Mul(rows, column); row = ReduceSum(scaled, first)"),
                odd_offsets, 0);
    check_fused(torchscript("row = ReduceMin(rows, first)"), odd_offsets, 1);
    check_fused(torchscript("row = ReduceSum(rows, second)"), "int64[3] = 0 2 4", 1);
}

// `bounds` sets `is_empty`, and `pooling` sets `pooled`.
static const char *dynamo(const char *bounds, const char *pooling) {
    return formatted(
        "gathered = Gather(table, indices); column = Unsqueeze(weights, second);all = "
        "Mul(gathered, column); limit = Shape(indices); none = SequenceEmpty(); any = Less(zero, "
        "count);_, list = Loop(_, any, zero, none) body={"
        "  input turn int64[]; input on bool[]; input bag int64[]; input before sequence float32;"
        "  next = Add(bag, one); last = Sub(count, one); is_last = Equal(bag, last); %s"
        "  row = If(is_empty) then_branch={ output blank; } else_branch={ %s output pooled; };"
        "  after = SequenceInsert(before, row); more = Less(next, count);"
        "  output more; output next; output after; };y = ConcatFromSequence(list) axis=0;",
        bounds, pooling);
}

static void test_dynamo(void) {
    const char *sliced = "at = Reshape(bag, flat); at1 = Add(at, one); at2 = Add(at, two);begin = "
                         "Slice(offsets, at, at1); end = Slice(offsets, at1, at2);is_empty = "
                         "Equal(begin, end); rows = Slice(all, begin, end);";
    const char *mean =
        "pooled = If(is_last) then_branch={"
        "  sum = ReduceSum(rows, first); length = Sub(limit, begin); has_rows = Greater(length, "
        "zero);"
        "  mean = If(has_rows) then_branch={ divisor = Cast(length) to=1; q = Div(sum, divisor); "
        "output q; }"
        "    else_branch={ output sum; };"
        "  output mean; } else_branch={ plain = ReduceMean(rows, first); output plain; };";
    const char *maximum =
        "taken = If(is_last) then_branch={ rest = Slice(all, begin, limit); output rest; }"
        "  else_branch={ output rows; }; pooled = ReduceMax(taken, first);";
    const char *const poolings[] = {"pooled = ReduceSum(rows, first);", mean, maximum};
    for (size_t i = 0; i < sizeof poolings / sizeof poolings[0]; i++) {
        check_fused(dynamo(sliced, poolings[i]), odd_offsets, 0);
        check_fused(dynamo(sliced, poolings[i]), "int64[3] = 0 9 2", 0);
        check_fused(dynamo(sliced, poolings[i]), "int64[3] = 0 -3 6", 0);
    }

    // The last mean is one division of the bag's sum, by the number of indices that are left.
    for (int row = 0; row < 5; row++) {
        check_model(
            formatted("%s %s const seven float32[] = 7; const at0 int64[1] = %d;"
                      "own = Gather(table, at0); share = Div(own, seven);"
                      "same = Equal(y, share); output same;",
                      start, dynamo(sliced, mean), row),
            TEXTS(formatted("int64[7] = %d", row), "int64[2] = 0 3", "float32[7] = 1 0 0 0 0 0 0"),
            TEXTS("bool[1,3] = 1"));
    }

    const char *padded =
        "begin = Gather(offsets, bag); end = Gather(offsets, next); has_any = Less(begin, end);_, "
        "kept = Loop(_, has_any, begin, nothing) body={"
        "  input step int64[]; input going bool[]; input at int64[]; input some int64[?];"
        "  index = Gather(indices, at); is_negative = Less(index, zero);"
        "  picked = If(is_negative) then_branch={ up = Add(index, height); output up; } "
        "else_branch={ output index; };"
        "  is_padding = Equal(picked, two); counts = Not(is_padding);"
        "  listed = If(counts) then_branch={ item = Reshape(at, flat); longer = Concat(some, item) "
        "axis=0; output longer; }"
        "    else_branch={ output some; };"
        "  following = Add(at, one); again = Less(following, end); output again; output following; "
        "output listed; };total = Size(kept); is_empty = Equal(total, zero);";
    check_fused(dynamo(padded, "rows = Gather(all, kept); pooled = ReduceMean(rows, first);"),
                "int64[6] = 0 2 4 1 7 -1", 0);
}

int main(void) {
    test_torchscript();
    test_dynamo();
    return 0;
}

// Both of PyTorch's exporters write an EmbeddingBag as a Loop over the bags. This replaces the loop
// with one lookup. The patterns spell out every node that the result depends on, in these letters:
//
//     n  the number of bags         t  the table            r  rows gathered before the loop
//     s  where the bags start       i  the indices          z  the result for an empty bag
//     e  where they end             w  the weights          c  whether the loop starts
//     k  the last bag               p  the padding index    y  an empty list
//     m  the number of indices      h  the table's height
#include "ops/weft/sliced_bags.h"
#include "passes/core/pass.h"
#include "passes/match/loop_pattern.h"

// The TorchScript exporter gathers each bag's rows inside the loop.
#define BAG_OF(list) "Slice(" list ",Unsqueeze(Gather(s,#0),0),Unsqueeze(Gather(e,#0),0))"
#define GATHERED "Gather(t," BAG_OF("i") ")"
#define TORCHSCRIPT(rows) "Loop(n,1)[1,Reduce(" rows ",0)]"

// The dynamo exporter gathers every row first, and collects the results in a sequence.
#define NEXT "Add(#2,1)"
#define DYNAMO(is_empty, result)                                              \
    "ConcatFromSequence(Loop.1(_,c,0,SequenceEmpty())[Less(" NEXT ",n)," NEXT \
    ",SequenceInsert(#3,If(" is_empty ")[z][" result "])])"

#define BAG "Reshape(#2,-1)"
#define START "Slice(s," BAG ",Add(" BAG ",1))"
#define END "Slice(s,Add(" BAG ",1),Add(" BAG ",2))"
#define ROWS "Slice(r," START "," END ")"
#define SLICING(result) DYNAMO("Equal(" START "," END ")", result)
#define SUM "ReduceSum(" ROWS ",0)"
#define LENGTH "Sub(m," START ")"
#define LAST_MEAN "If(Greater(" LENGTH ",0))[Div(" SUM ",Cast(" LENGTH "))][" SUM "]"

// With a padding index, an inner loop lists the positions that count.
#define INDEX "Gather(i,@3)"
#define COUNTS "Not(Equal(If(Less(" INDEX ",0))[Add(" INDEX ",h)][" INDEX "],p))"
#define POSITIONS                                                                                \
    "Loop(_,Less(Gather(s,#2),Gather(s," NEXT ")),y,Gather(s,#2))[Less(Add(@3,1),Gather(s," NEXT \
    ")),If(" COUNTS ")[Concat(@2,Reshape(@3,-1))][@2],Add(@3,1)]"

static const struct {
    BagStyle style;
    const char *pattern;
} exports[] = {
    {STYLE_TORCHSCRIPT, TORCHSCRIPT(GATHERED)},
    {STYLE_TORCHSCRIPT, TORCHSCRIPT("Mul(" GATHERED ",Unsqueeze(" BAG_OF("w") ",1))")},
    {STYLE_DYNAMO, SLICING("Reduce(" ROWS ",0)")},
    {STYLE_DYNAMO, SLICING("If(Equal(#2,k))[" LAST_MEAN "][ReduceMean(" ROWS ",0)]")},
    {STYLE_DYNAMO, SLICING("ReduceMax(If(Equal(#2,k))[Slice(r," START ",m)][" ROWS "],0)")},
    {STYLE_DYNAMO_PADDED,
     DYNAMO("Equal(Size(" POSITIONS "),0)", "Reduce(Gather(r," POSITIONS "),0)")},
};

static bool has_rank(const Value *value, int rank) {
    return value->fact.shape.rank == rank;
}

static bool is_table(const Value *value) {
    return has_rank(value, 2) && dtype_in(value->fact.type, T_REAL);
}

static bool starts_if_any_bags(LoopMatch *match) {
    double starts = 0;
    double count = 0;
    if (known_scalar(matched(match, 'c'), &starts) && known_scalar(matched(match, 'n'), &count)) {
        return (starts != 0) == (count > 0);
    }
    return match_loop_pattern(match, "Less(0,n)", matched(match, 'c'));
}

// Looks behind the rows for the table, so that they need never be gathered. Failing that, they are
// the table.
static void find_table(const LoopMatch *loop, Value **inputs) {
    static const char *const patterns[] = {"Mul(Gather(t,i),w)", "Gather(t,i)"};
    inputs[SLICED_TABLE] = matched(loop, 'r');
    inputs[SLICED_INDICES] = NULL;
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        LoopMatch match = {.builder = loop->builder};
        if (!match_loop_pattern(&match, patterns[i], matched(loop, 'r'))) {
            continue;
        }
        Value *weights = matched(&match, 'w');
        const Shape *column = weights ? &weights->fact.shape : SHAPE(UNKNOWN, 1);
        const Shape *indices = &matched(&match, 'i')->fact.shape;
        // One weight for all the rows would broadcast.
        if (column->rank == 2 && column->dims[1] == 1 &&
            (column->dims[0] != 1 || indices->dims[0] == 1) && indices->rank == 1) {
            inputs[SLICED_TABLE] = matched(&match, 't');
            inputs[SLICED_INDICES] = matched(&match, 'i');
            inputs[SLICED_WEIGHTS] = weights;
        }
    }
}

static bool check_dynamo(LoopMatch *match, Value **inputs, double *padding) {
    find_table(match, inputs);
    const int64_t *dims = inputs[SLICED_TABLE]->fact.shape.dims;
    if (!starts_if_any_bags(match) || !is_filled(matched(match, 'z'), SHAPE(1, dims[1]), 0)) {
        return false;
    }
    return !matched(match, 'p') || (matched(match, 'i') == inputs[SLICED_INDICES] &&
                                    is_filled(matched(match, 'y'), SHAPE(0), 0) && dims[0] > 0 &&
                                    is_filled(matched(match, 'h'), SCALAR_SHAPE, (double)dims[0]) &&
                                    known_scalar(matched(match, 'p'), padding) && *padding >= 0 &&
                                    *padding < (double)dims[0]);
}

static Pooling pooling_of(const Node *reduction) {
    if (node_is(reduction, ONNX_ReduceSum)) {
        return POOL_SUM;
    }
    return node_is(reduction, ONNX_ReduceMean) ? POOL_MEAN : POOL_MAX;
}

static bool fuse(LoopMatch *match, BagStyle style, Node *node) {
    // In the order of the operator's inputs.
    static const char letters[] = "tnseiwkm";
    Value *inputs[SLICED_INPUT_COUNT];
    double padding = -1;
    for (int i = 0; i < SLICED_INPUT_COUNT; i++) {
        inputs[i] = matched(match, letters[i]);
    }
    for (int i = SLICED_STARTS; i <= SLICED_WEIGHTS; i++) {
        if (inputs[i] && !has_rank(inputs[i], 1)) {
            return false;
        }
    }
    if ((style != STYLE_TORCHSCRIPT && !check_dynamo(match, inputs, &padding)) ||
        !is_table(inputs[SLICED_TABLE])) {
        return false;
    }
    Builder *builder = match->builder;
    with_int(builder, SLICED_STYLE, style);
    with_int(builder, SLICED_POOLING, pooling_of(match->reduction));
    with_int(builder, SLICED_PADDING, (int64_t)padding);
    replace_output(builder, node, 0,
                   emit(builder, INTERNAL_SlicedBags, inputs, SLICED_INPUT_COUNT));
    return true;
}

Status fuse_embedding_bags(Graph *graph) {
    FOR_EACH_NODE_OF (node, graph, ONNX_Loop, ONNX_ConcatFromSequence) {
        Builder builder = builder_before(node);
        for (size_t i = 0; i < COUNT_OF(exports); i++) {
            LoopMatch match = {.builder = &builder,
                               .keeps_dims = exports[i].style != STYLE_TORCHSCRIPT};
            if (match_loop_pattern(&match, exports[i].pattern, node_output(node, 0)) &&
                fuse(&match, exports[i].style, node)) {
                break;
            }
        }
        TRY(builder.status);
    }
    return OK;
}

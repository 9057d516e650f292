// Small ONNX models and values, written as text. Statements end with ';' and spacing is free:
//
//     opset 21; opset com.microsoft 1;             The first is the default.
//     input x float32[2,n,?];                      Sizes, symbols or unknowns. No [] for any rank.
//     input s sequence float32; input o optional float32[2];
//     const w float32[3] = 1 2 3;                  With no '=', random numbers; one number fills.
//     sparse v float32[1] = 7 @ int64[1] = 5 @ 2 3; Values, their positions, and the dense shape.
//     y = Add(x, w);
//     a, _, b = com.microsoft:Op(y, _, w) axis=1 alpha=0.5 mode="edge" perm=[1,0]
//                                         value=tensor int64[1] = 7;
//     z = If(c) then_branch={ t = Neg(y); output t; } else_branch={ output y; };
//     output z; output y float32[2,n,3];
//     function local:Twice { input p; q = LeakyRelu(p) alpha=@slope; output q; }
//
// Everything that these functions give lives until the program ends. A mistake aborts.
#ifndef WEFT_TESTS_MODEL_TEXT_H
#define WEFT_TESTS_MODEL_TEXT_H

#include "weft.h"

typedef struct {
    uint8_t *data;
    size_t size;
} Bytes;

Bytes encode_model(const char *text);

// A tensor, written like a constant: "int64[2] = 3 4", or "float32[2,3]" for random numbers.
weft_value value_of(const char *text);

// Zeroed memory that lives until the program ends.
void *test_memory(size_t size);

#endif

// internal:MatMul(A, B, residual, bias) = activation(alpha * A' * B' / divisor + bias + residual)
//
// A' and B' have their axes permuted, and then `transA` and `transB` apply, which like `alpha` are
// as Gemm's. The bias has a value a column.
#pragma once

// The last two are optional.
enum { MATMUL_A, MATMUL_B, MATMUL_RESIDUAL, MATMUL_BIAS, MATMUL_INPUT_COUNT };

// Attributes.
#define MATMUL_DIVISOR "divisor" // 0 for none.
#define MATMUL_PERMUTATION(operand) ((operand) == MATMUL_A ? "perm_a" : "perm_b")

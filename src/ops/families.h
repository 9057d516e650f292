// The operator families, in alphabetical order. FAMILY(name) stands for an array
// `const Operator name_operators[]` that ends with {0}.
FAMILY(concat)
FAMILY(constant)
FAMILY(contraction)
FAMILY(einsum)
FAMILY(fused)
FAMILY(gather)
FAMILY(generate)
FAMILY(matmul)
FAMILY(pad)
FAMILY(shape)
FAMILY(strided)

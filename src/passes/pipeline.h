// The optimization passes, in the order that they run: PASS(function, name). The name is what
// `disabled_passes` and the command line take.

// Simplification.
PASS(fold_constants, "fold-constants")
PASS(merge_duplicates, "merge-duplicates")

// Quantized patterns.

// Spelled-out activations and normalizations.

// Attention.

// Products and convolutions.

// Layout.

// Elementwise chains.

// Memory. It must come last, as any later rewrite could break the order that it proves.
PASS(order_mutations, "in-place")

// What this machine's relaxed dot product does with operands that the standard leaves open.
//
// The instruction is defined only while its second operand has seven bits. Beyond that, each kind
// of CPU gives its own answer, and on ARM so does each tier of an engine for one pair of products:
// -128 * -128 twice is 32768 with the CPU's own instruction, and wraps in a tier that does without.
// Functions change tiers one by one, so neither the probe nor a kernel may multiply that pair.
//
// The probe holds no state and is safe on any thread.
#pragma once

typedef enum {
    RELAXED_DOT_ABSENT,     // This is the plain SIMD build.
    RELAXED_DOT_SEVEN_BIT,  // Nothing is known beyond the standard.
    RELAXED_DOT_SATURATING, // Unsigned, but pairs of products saturate at 16 bits: older x86.
    RELAXED_DOT_UNSIGNED,   // Exact for an unsigned second operand: x86 with VNNI.
    RELAXED_DOT_SIGNED,     // Exact for a signed second operand, but for that pair: ARM.
} RelaxedDot;

RelaxedDot relaxed_dot_probe(void);

// "absent", "7-bit", "saturating", "exact (unsigned)" or "exact (signed)".
const char *relaxed_dot_name(RelaxedDot dot);

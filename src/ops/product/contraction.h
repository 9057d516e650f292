// The attributes of internal:Contract, which is one step of an Einsum. They label the axes of its
// operands and of its result, with '.' for the ellipsis.
#pragma once

#define CONTRACT_LEFT "left"
#define CONTRACT_RIGHT "right"
#define CONTRACT_RESULT "result"

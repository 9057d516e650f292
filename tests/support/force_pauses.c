// Linked into the command line, this makes weft-pausing, in which every operator pauses wherever
// it can.
#include "ops/core/pace.h"

__attribute__((constructor)) static void force_pauses(void) {
    pace_pause_always(true);
}

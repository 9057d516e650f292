#include "start_threads.h"

// The caller computes too, so it is pinned with the workers when the user asks for pinning.
Status start_threads(const weft_threads *request) {
    TRY(weft_set_threads(request));
    return request->affinity > WEFT_AFFINITY_NONE ? weft_pin_caller() : OK;
}

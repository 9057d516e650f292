// start_threads.c has this natively and for WASI, and node/start_threads.c for Node.
#pragma once

#include "base/status.h"

Status start_threads(const weft_threads *request);

// Which cores the pool uses. These are pure functions of a topology, so a test can inject any.
#pragma once

#include "base/limits.h"
#include "base/status.h"

enum { MAX_CORES = 1024 };

typedef struct {
    int id;
    int top_khz;  // 0 if it is unknown.
    int capacity; // How much the microarchitecture does in a cycle, on any scale; 0 if unknown.
} Core;

typedef struct {
    int count;
    Core cores[MAX_CORES];
} Topology;

enum { FLOATING = -1 };

typedef struct {
    int thread_count;
    int cores[MAX_THREADS]; // For each thread, of which 0 is the caller: a core's id, or FLOATING.
    int first_core;         // Where weft_pin_caller puts the caller.
} Placement;

// Sorts the cores, fastest first, and gives how many are tied for fastest.
int rank_cores(Topology *topology);

// Ranks `topology` and places the threads on it.
Status place_threads(Topology *topology, const weft_threads *request, Placement *placement);

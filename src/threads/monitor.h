// A mutex with one condition, for state that several calling threads share. In WebAssembly only one
// thread ever calls into Weft, so there it does nothing.
#pragma once

#ifdef __wasm__
typedef struct {
    char unused;
} Monitor;

#define MONITOR_INITIALIZER {0}
#else
#include <pthread.h>

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
} Monitor;

#define MONITOR_INITIALIZER {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER}
#endif

void monitor_enter(Monitor *monitor);
void monitor_leave(Monitor *monitor);
// Leaves until monitor_wake_all is called, or for no reason, and enters again.
void monitor_wait(Monitor *monitor);
void monitor_wake_all(Monitor *monitor);

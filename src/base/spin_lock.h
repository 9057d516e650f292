// A lock for critical sections of a few instructions. It never blocks in the host, so a browser's
// main thread may take it.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

// Zero-initialized is unlocked.
typedef struct {
    atomic_bool is_held;
} SpinLock;

static inline void spin_lock(SpinLock *lock) {
    while (atomic_exchange_explicit(&lock->is_held, true, memory_order_acquire)) {
    }
}

static inline void spin_unlock(SpinLock *lock) {
    atomic_store_explicit(&lock->is_held, false, memory_order_release);
}

// The pool's host in native builds: pthreads, with pinning and core speeds on Linux.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for the affinity calls.
#include "threads/monitor.h"
#include "threads/platform.h"

#ifndef __wasm__
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void monitor_enter(Monitor *monitor) {
    pthread_mutex_lock(&monitor->mutex);
}

void monitor_leave(Monitor *monitor) {
    pthread_mutex_unlock(&monitor->mutex);
}

void monitor_wait(Monitor *monitor) {
    pthread_cond_wait(&monitor->changed, &monitor->mutex);
}

void monitor_wake_all(Monitor *monitor) {
    pthread_cond_broadcast(&monitor->changed);
}

#ifdef __linux__
enum { CAN_PIN = true };

static int read_core_number(int id, const char *file) {
    char text[96];
    (void)snprintf(text, sizeof text, "/sys/devices/system/cpu/cpu%d/%s", id, file);
    FILE *stream = fopen(text, "r");
    if (!stream) {
        return 0;
    }
    long number = fgets(text, sizeof text, stream) ? strtol(text, NULL, 10) : 0;
    (void)fclose(stream);
    return (int)number;
}

// Read once, because pinning the caller narrows what the kernel reports for it afterwards.
static cpu_set_t allowed;

static void read_allowed(void) {
    if (sched_getaffinity(getpid(), sizeof allowed, &allowed) != 0) {
        CPU_SET(0, &allowed);
    }
}

void platform_topology(Topology *topology) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_allowed);
    topology->count = 0;
    for (int id = 0; id < MAX_CORES; id++) {
        if (CPU_ISSET(id, &allowed)) {
            topology->cores[topology->count++] =
                (Core){id, read_core_number(id, "cpufreq/cpuinfo_max_freq"),
                       read_core_number(id, "cpu_capacity")};
        }
    }
}

static Status pin(pthread_t thread, int core) {
    cpu_set_t set = allowed;
    if (core != FLOATING) {
        CPU_ZERO(&set);
        CPU_SET(core, &set);
    }
    int error = pthread_setaffinity_np(thread, sizeof set, &set);
    REQUIRE(error == 0, "cannot pin a thread to core %d: %s", core, strerror(error));
    return OK;
}
#else
enum { CAN_PIN = false };

void platform_topology(Topology *topology) {
    topology->count = (int)MIN(MAX(sysconf(_SC_NPROCESSORS_ONLN), 1), MAX_CORES);
    for (int id = 0; id < topology->count; id++) {
        topology->cores[id] = (Core){.id = id};
    }
}

static Status pin(pthread_t thread, int core) {
    (void)thread;
    (void)core;
    return OK;
}
#endif

enum { WORKER_STACK_BYTES = 1 << 20 };

typedef struct {
    pthread_t thread;
    int number;
} Worker;

static Worker workers[MAX_THREADS];
static int started;
static Monitor bedroom = MONITOR_INITIALIZER;

int platform_thread_limit(void) {
    return MAX_THREADS;
}

static void *work(void *worker) {
    pool_work(((const Worker *)worker)->number);
    return NULL;
}

static Status start_worker(Worker *worker) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
    int error = pthread_create(&worker->thread, &attributes, work, worker);
    pthread_attr_destroy(&attributes);
    return error ? fail(WEFT_OUT_OF_MEMORY, "cannot start a thread: %s", strerror(error)) : OK;
}

Status platform_start_workers(const Placement *placement, bool *are_pinned) {
    while (started + 1 < placement->thread_count) {
        Worker *worker = &workers[started];
        worker->number = started + 1;
        TRY(start_worker(worker));
        started++;
        TRY(pin(worker->thread, placement->cores[worker->number]));
    }
    *are_pinned = CAN_PIN && started > 0 && placement->cores[0] != FLOATING;
    return OK;
}

void platform_join_workers(void) {
    while (started > 0) {
        pthread_join(workers[--started].thread, NULL);
    }
}

Status platform_pin_caller(int core) {
    return pin(pthread_self(), core);
}

void platform_sleep(atomic_uint *word, unsigned value) {
    monitor_enter(&bedroom);
    while (atomic_load(word) == value) {
        monitor_wait(&bedroom);
    }
    monitor_leave(&bedroom);
}

void platform_wake_all(atomic_uint *word) {
    (void)word;
    monitor_enter(&bedroom);
    monitor_wake_all(&bedroom);
    monitor_leave(&bedroom);
}

void platform_yield(void) {
    sched_yield();
}
#endif

// The one way to use several threads.
#pragma once

#include "ir/support/arena.h"

typedef struct {
    Arena *arena;    // the thread's own; what it holds lasts as long as the caller's arena
    unsigned worker; // which thread, from 0
    size_t index;
    void *context;
} PoolTask;

// Calls `run` once for each index below `count`, in rising order, on at most `threads` threads.
// The caller's is one of them, so a thread that can't be started only costs time. If a task runs
// out of memory, no more begin, and the caller's arena is exhausted once the others have ended.
void pool_run(Arena *arena, unsigned threads, size_t count, void (*run)(const PoolTask *),
              void *context);

// The threads to use where `asked` are wanted, or one for each core if that is 0. Under a cap on
// the process's memory they are fewer.
unsigned pool_threads(uint64_t asked);

// The bytes that `ulimit` allows the process, or SIZE_MAX.
size_t memory_cap(void);

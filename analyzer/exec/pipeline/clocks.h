// Vector clocks. Threads that move together share one, so a clock is copied before it changes.
#pragma once

#include "ir/support/arena.h"

// NULL is all zeros, and so is what lies past `length`.
typedef struct VectorClock {
    uint32_t references, length, size_class;
    uint64_t serial;   // changes with the contents
    uint64_t absorbed; // the serial of a clock that it is known to cover
    struct VectorClock *next_free;
    uint32_t ticks[];
} VectorClock;

enum { CLOCK_SIZE_CLASSES = 32, REMEMBERED_JOINS = 8 };

typedef struct {
    Arena *arena;
    uint64_t serials;
    uint64_t work, bytes; // components visited, and memory taken
    VectorClock *unused[CLOCK_SIZE_CLASSES];
    struct {
        uint64_t left, right;
        VectorClock *join;
    } joins[REMEMBERED_JOINS];
} ClockPool;

static inline uint32_t clock_at(const VectorClock *clock, uint32_t component) {
    return clock && component < clock->length ? clock->ticks[component] : 0;
}

// Each `slot` holds a reference.
void clock_assign(ClockPool *pool, VectorClock **slot, VectorClock *clock);
void clock_raise(ClockPool *pool, VectorClock **slot, uint32_t component, uint32_t tick);

// Both join two clocks: the first for a slot that gathers many, the second for one of many slots
// that get the same.
void clock_gather(ClockPool *pool, VectorClock **slot, const VectorClock *other);
void clock_learn(ClockPool *pool, VectorClock **slot, VectorClock *other);

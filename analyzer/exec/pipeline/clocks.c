#include "analyzer/exec/pipeline/clocks.h"

#include <string.h>

enum { STRIDE = 32 }; // lengths are multiples of it, which lets the compiler vectorize the joins

static VectorClock *new_clock(ClockPool *pool, uint32_t length) {
    uint32_t size_class = 32 - (uint32_t)__builtin_clz(length - 1);
    VectorClock *clock = pool->unused[size_class];
    if (clock) {
        pool->unused[size_class] = clock->next_free;
    } else {
        size_t bytes = sizeof *clock + (sizeof(uint32_t) << size_class);
        pool->bytes += bytes;
        clock = arena_array(pool->arena, 1, bytes);
    }
    *clock = (VectorClock){0, length, size_class};
    return clock;
}

void clock_assign(ClockPool *pool, VectorClock **slot, VectorClock *clock) {
    VectorClock *old = *slot;
    *slot = clock;
    if (clock)
        clock->references++;
    if (old && !--old->references) {
        old->next_free = pool->unused[old->size_class];
        pool->unused[old->size_class] = old;
    }
}

// The slot's clock, which nobody shares and which is about to change.
static VectorClock *writable(ClockPool *pool, VectorClock **slot, uint32_t length) {
    const VectorClock *old = *slot;
    if (!old || old->references > 1 || old->length < length) {
        uint32_t kept = old ? old->length : 0;
        VectorClock *copy = new_clock(pool, kept > length ? kept : length);
        if (old)
            memcpy(copy->ticks, old->ticks, kept * sizeof(uint32_t));
        memset(copy->ticks + kept, 0, (copy->length - kept) * sizeof(uint32_t));
        pool->work += copy->length;
        clock_assign(pool, slot, copy);
    }
    (*slot)->serial = ++pool->serials;
    return *slot;
}

void clock_raise(ClockPool *pool, VectorClock **slot, uint32_t component, uint32_t tick) {
    if (clock_at(*slot, component) < tick)
        writable(pool, slot, (component / STRIDE + 1) * STRIDE)->ticks[component] = tick;
}

static void raise_stride(uint32_t *restrict ticks, const uint32_t *restrict others) {
    for (size_t i = 0; i < STRIDE; i++)
        ticks[i] = ticks[i] > others[i] ? ticks[i] : others[i];
}

void clock_gather(ClockPool *pool, VectorClock **slot, const VectorClock *other) {
    if (!other || *slot == other || (*slot && (*slot)->absorbed == other->serial))
        return;
    VectorClock *clock = writable(pool, slot, other->length);
    for (uint32_t i = 0; i < other->length; i += STRIDE)
        raise_stride(clock->ticks + i, other->ticks + i);
    clock->absorbed = other->serial;
    pool->work += other->length;
}

void clock_learn(ClockPool *pool, VectorClock **slot, VectorClock *other) {
    VectorClock *own = *slot;
    if (!other || own == other)
        return;
    if (!own || other->absorbed == own->serial) {
        clock_assign(pool, slot, other);
        return;
    }
    __typeof__(&pool->joins[0]) known =
        &pool->joins[(own->serial * 3 + other->serial) % REMEMBERED_JOINS];
    if (known->left != own->serial || known->right != other->serial) {
        known->left = own->serial;
        known->right = other->serial;
        clock_assign(pool, &known->join, own);
        clock_gather(pool, &known->join, other);
    }
    clock_assign(pool, slot, known->join);
}

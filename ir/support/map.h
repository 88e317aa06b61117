// A hash map from pointers to pointers, in an arena: the memo of every walk. All zeros is empty.
// It offers no iteration, because an order by address would differ from run to run.
#pragma once

#include "ir/support/arena.h"

typedef struct {
    struct MapSlot *slots;
    size_t count, capacity;
} Map;

// NULL if the key is absent. Keys are never NULL.
void *map_get(const Map *map, const void *key);
void map_put(Arena *arena, Map *map, const void *key, const void *value);

// Treats the map as a set. True if the key is new.
bool map_add(Arena *arena, Map *map, const void *key);

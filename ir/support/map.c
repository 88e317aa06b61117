#include "ir/support/map.h"

typedef struct MapSlot {
    const void *key, *value;
} MapSlot;

static MapSlot *slot_for(const Map *map, const void *key) {
    size_t at = (size_t)(((uintptr_t)key * UINT64_C(0x9E3779B97F4A7C15)) >> 32);
    for (;; at++) {
        MapSlot *slot = &map->slots[at & (map->capacity - 1)];
        if (slot->key == key || !slot->key)
            return slot;
    }
}

void *map_get(const Map *map, const void *key) {
    return map->capacity ? (void *)slot_for(map, key)->value : NULL;
}

static void grow(Arena *arena, Map *map) {
    enum { SMALL = 1024 }; // until then, moving the keys costs more than the room
    size_t factor = map->capacity < SMALL ? 4 : 2;
    Map grown = {.count = map->count, .capacity = map->capacity ? map->capacity * factor : 16};
    grown.slots = ARENA_ARRAY(arena, MapSlot, grown.capacity);
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->slots[i].key)
            *slot_for(&grown, map->slots[i].key) = map->slots[i];
    }
    *map = grown;
}

void map_put(Arena *arena, Map *map, const void *key, const void *value) {
    if (map->count * 2 >= map->capacity)
        grow(arena, map);
    MapSlot *slot = slot_for(map, key);
    map->count += !slot->key;
    *slot = (MapSlot){key, value};
}

bool map_add(Arena *arena, Map *map, const void *key) {
    size_t before = map->count;
    map_put(arena, map, key, key);
    return map->count != before;
}

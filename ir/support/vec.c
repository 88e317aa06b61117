#include "ir/support/vec.h"

#include <string.h>

void *vec_grow(Arena *arena, void *items, size_t count, size_t *capacity, size_t size) {
    if (count < *capacity)
        return items;
    *capacity = count ? count * 2 : 4;
    void *grown = arena_array(arena, *capacity, size);
    return count ? memcpy(grown, items, count * size) : grown;
}

void strings_add_once(Arena *arena, Strings *strings, const char *string) {
    VEC_EACH (other, *strings) {
        if (strcmp(*other, string) == 0)
            return;
    }
    VEC_PUSH(arena, *strings, string);
}

// A growable array in an arena. All zeros is an empty one.
#pragma once

#include "ir/support/arena.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and declared names.
#define VEC(Type)                                                                                  \
    struct {                                                                                       \
        Type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

// The value must not itself push to the same array.
#define VEC_PUSH(arena, vec, ...)                                                                  \
    ((vec).items =                                                                                 \
         vec_grow(arena, (vec).items, (vec).count, &(vec).capacity, sizeof *(vec).items),          \
     (vec).items[(vec).count] = (__VA_ARGS__), (void)(vec).count++)

// `item` points at each element in turn. The body must not push to the array.
#define VEC_EACH(item, vec)                                                                        \
    for (__typeof__(&*(vec).items) item = (vec).items; item && item < (vec).items + (vec).count;   \
         item++)
// NOLINTEND(bugprone-macro-parentheses)

typedef VEC(const char *) Strings;

void strings_add_once(Arena *arena, Strings *strings, const char *string);

// Returns `items`, or a larger copy if there is no room for one more.
__attribute__((returns_nonnull)) void *vec_grow(Arena *arena, void *items, size_t count,
                                                size_t *capacity, size_t size);

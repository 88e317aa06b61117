// Region allocation. Everything that a job allocates lives in an arena and goes with it, so
// callers neither free nor test for NULL: running out of memory unwinds to arena_guard.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Arena Arena;

// A child shares its parent's guard and is freed with it at the latest. A parent and its
// children belong to one thread. Only a root (parent NULL) can come back NULL.
Arena *arena_new(Arena *parent);
void arena_free(Arena *arena);

// Makes the root `orphan` a child of `parent`: how a worker thread hands over its results.
void arena_adopt(Arena *parent, Arena *orphan);

// Runs `job`. False if `arena` or a child ran out of memory meanwhile. Every entry point of the
// product runs under a guard.
bool arena_guard(Arena *arena, void (*job)(void *), void *context);

// Unwinds to the nearest guard, for a library that reports exhaustion by returning NULL.
_Noreturn void arena_exhausted(Arena *arena);

// Calls release(resource) when the arena is freed, latest first.
void arena_defer(Arena *arena, void (*release)(void *), void *resource);

// Zeroed, and aligned for any scalar.
__attribute__((returns_nonnull)) void *arena_array(Arena *arena, size_t count, size_t size);
__attribute__((returns_nonnull)) void *arena_copy(Arena *arena, const void *data, size_t size);
__attribute__((returns_nonnull)) char *arena_strndup(Arena *arena, const char *text, size_t length);
__attribute__((returns_nonnull)) char *arena_strdup(Arena *arena, const char *text);
__attribute__((returns_nonnull, format(printf, 2, 3))) char *arena_format(Arena *arena,
                                                                          const char *format, ...);

#define ARENA_NEW(arena, Type) ((Type *)arena_array(arena, 1, sizeof(Type)))
#define ARENA_ARRAY(arena, Type, count) ((Type *)arena_array(arena, count, sizeof(Type)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

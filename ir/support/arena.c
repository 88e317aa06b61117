#include "ir/support/arena.h"

#include "ir/support/text.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ALIGNMENT = 16, FIRST_CHUNK = 2048, LARGEST_CHUNK = 1 << 18 };
enum { POPULATE_WRITE = 23 }; // madvise's, which headers before glibc 2.35 lack

typedef struct Chunk {
    _Alignas(ALIGNMENT) struct Chunk *previous;
} Chunk;

typedef struct Deferred {
    struct Deferred *previous;
    void (*release)(void *);
    void *resource;
} Deferred;

struct Arena {
    Arena *parent, *first_child, *next_sibling, **link; // *link == this arena
    jmp_buf *guard;
    Chunk *chunks;
    Deferred *deferred;
    char *free;
    size_t room, chunk_size;
};

void arena_adopt(Arena *parent, Arena *orphan) {
    orphan->parent = parent;
    orphan->next_sibling = parent->first_child;
    if (orphan->next_sibling)
        orphan->next_sibling->link = &orphan->next_sibling;
    orphan->link = &parent->first_child;
    parent->first_child = orphan;
}

Arena *arena_new(Arena *parent) {
    Arena *arena = calloc(1, sizeof *arena);
    if (parent && !arena)
        arena_exhausted(parent);
    if (parent)
        arena_adopt(parent, arena);
    return arena;
}

static void release_tree(Arena *arena) {
    for (Arena *child = arena->first_child, *next = NULL; child; child = next) {
        next = child->next_sibling;
        release_tree(child);
    }
    for (Deferred *deferred = arena->deferred; deferred; deferred = deferred->previous)
        deferred->release(deferred->resource);
    for (Chunk *chunk = arena->chunks, *previous = NULL; chunk; chunk = previous) {
        previous = chunk->previous;
        free(chunk);
    }
    free(arena);
}

void arena_free(Arena *arena) {
    if (!arena)
        return;
    if (arena->link)
        *arena->link = arena->next_sibling;
    if (arena->next_sibling)
        arena->next_sibling->link = arena->link;
    release_tree(arena);
}

bool arena_guard(Arena *arena, void (*job)(void *), void *context) {
    jmp_buf here;
    jmp_buf *outer = arena->guard;
    if (setjmp(here)) {
        arena->guard = outer;
        return false;
    }
    arena->guard = &here;
    job(context);
    arena->guard = outer;
    return true;
}

void arena_exhausted(Arena *arena) {
    for (; arena; arena = arena->parent) {
        if (arena->guard)
            longjmp(*arena->guard, 1);
    }
    __builtin_trap(); // an entry point without a guard is a bug
}

void arena_defer(Arena *arena, void (*release)(void *), void *resource) {
    Deferred *deferred = ARENA_NEW(arena, Deferred);
    *deferred = (Deferred){arena->deferred, release, resource};
    arena->deferred = deferred;
}

static void *add_chunk(Arena *arena, Chunk *chunk) {
    if (!chunk)
        arena_exhausted(arena);
    chunk->previous = arena->chunks;
    arena->chunks = chunk;
    return chunk + 1;
}

// For memory that will all be used. One call for its pages is cheaper than a fault for each, and a
// kernel that refuses the call costs only that.
static Chunk *mapped_chunk(size_t size) {
    char *memory = malloc(size);
    if (memory && size >= LARGEST_CHUNK / 8)
        madvise(memory - (uintptr_t)memory % (uintptr_t)getpagesize(), size, POPULATE_WRITE);
    return memory ? memset(memory, 0, size) : NULL;
}

// Under ASan each allocation is a chunk of its own, so that overruns are caught.
static bool needs_own_chunk(size_t size) {
#ifdef __SANITIZE_ADDRESS__
    (void)size;
    return true;
#else
    return size > LARGEST_CHUNK / 8;
#endif
}

void *arena_array(Arena *arena, size_t count, size_t size) {
    if (__builtin_mul_overflow(count, size, &size) || size > SIZE_MAX / 2)
        arena_exhausted(arena);
    if (needs_own_chunk(size))
        return add_chunk(arena, calloc(1, sizeof(Chunk) + size));
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (size > arena->room || !arena->free) {
        if (arena->chunk_size < LARGEST_CHUNK)
            arena->chunk_size = arena->chunk_size ? arena->chunk_size * 2 : FIRST_CHUNK;
        size_t room = arena->chunk_size > size ? arena->chunk_size : size;
        arena->free = add_chunk(arena, mapped_chunk(sizeof(Chunk) + room));
        arena->room = room;
    }
    void *memory = arena->free;
    arena->free += size;
    arena->room -= size;
    return memory;
}

void *arena_copy(Arena *arena, const void *data, size_t size) {
    void *copy = arena_array(arena, 1, size);
    return size ? memcpy(copy, data, size) : copy;
}

char *arena_strndup(Arena *arena, const char *text, size_t length) {
    length = strnlen(text, length);
    return memcpy(arena_array(arena, length + 1, 1), text, length);
}

char *arena_strdup(Arena *arena, const char *text) {
    return arena_copy(arena, text, strlen(text) + 1);
}

char *arena_format(Arena *arena, const char *format, ...) {
    Text text = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    return text.data;
}

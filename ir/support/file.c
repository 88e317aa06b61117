#include "ir/support/file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static FileBytes unreadable(Arena *arena) {
    return (FileBytes){.error = arena_strdup(arena, strerror(errno))};
}

static FileBytes too_large(Arena *arena, size_t limit) {
    return (FileBytes){
        .error = arena_format(arena, "the file is larger than the limit of %zu MiB", limit >> 20)};
}

// A pipe has no size beforehand, so the room doubles until the bytes fit or pass the limit.
FileBytes file_read_stream(Arena *arena, FILE *file, size_t limit) {
    struct stat status;
    if (fstat(fileno(file), &status) != 0)
        return unreadable(arena);
    if ((size_t)status.st_size > limit)
        return too_large(arena, limit);
    char *bytes = NULL;
    for (size_t size = 0, room = (size_t)status.st_size + BUFSIZ; size <= limit; room *= 2) {
        char *larger = arena_array(arena, room + 1, 1);
        bytes = bytes ? memcpy(larger, bytes, size) : larger;
        size += fread(bytes + size, 1, room - size, file);
        if (ferror(file))
            return unreadable(arena);
        if (size < room && size <= limit)
            return (FileBytes){bytes, size};
    }
    return too_large(arena, limit);
}

static void close_file(void *file) {
    fclose(file);
}

FileBytes file_read(Arena *arena, const char *path, size_t limit) {
    if (strcmp(path, "-") == 0)
        return file_read_stream(arena, stdin, limit);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return unreadable(arena);
    Arena *owner = arena_new(arena);
    arena_defer(owner, close_file, file);
    FileBytes read = file_read_stream(arena, file, limit);
    arena_free(owner);
    return read;
}

// Picks the reader for a file.
#include "ir/read/read.h"

#include "ir/read/tvm/tvm.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static IrRead too_large(Arena *arena) {
    return (IrRead){.status = IR_READ_BROKEN,
                    .error = arena_format(arena, "the file is larger than the limit of %d MiB",
                                          IR_MAX_FILE_SIZE >> 20)};
}

static bool contains(const char *bytes, size_t size, const char *text) {
    return memmem(bytes, size, text, strlen(text)) != NULL;
}

IrRead ir_read_bytes(Arena *arena, const char *path, const char *bytes, size_t size,
                     const IrReadOptions *options) {
    (void)path, (void)options;
    if (size > IR_MAX_FILE_SIZE)
        return too_large(arena);
    if (contains(bytes, size, "\"root_index\"") || contains(bytes, size, "\"type_key\""))
        return reading_run(arena, tvm_read, bytes, size);
    return (IrRead){.status = IR_READ_FOREIGN,
                    .error = "holds no TIR: it is neither a dump of TVM's nor tirlint's own JSON"};
}

static IrRead unreadable(Arena *arena) {
    return (IrRead){.status = IR_READ_BROKEN, .error = arena_format(arena, "%s", strerror(errno))};
}

static void close_file(void *file) {
    fclose(file);
}

// A pipe has no size beforehand, so the room doubles until the bytes fit or pass the limit.
static const char *read_all(Arena *arena, FILE *file, size_t expected, size_t *size) {
    char *bytes = NULL;
    for (size_t room = expected + BUFSIZ;; room *= 2) {
        char *larger = arena_array(arena, room + 1, 1);
        bytes = bytes ? memcpy(larger, bytes, *size) : larger;
        *size += fread(bytes + *size, 1, room - *size, file);
        if (*size < room || *size > IR_MAX_FILE_SIZE)
            return bytes;
    }
}

static IrRead read_open_file(Arena *arena, Arena *scratch, const char *path, FILE *file,
                             const IrReadOptions *options) {
    struct stat status;
    if (fstat(fileno(file), &status) != 0)
        return unreadable(arena);
    if (status.st_size > IR_MAX_FILE_SIZE)
        return too_large(arena);
    size_t size = 0;
    const char *bytes = read_all(scratch, file, (size_t)status.st_size, &size);
    return ferror(file) ? unreadable(arena) : ir_read_bytes(arena, path, bytes, size, options);
}

IrRead ir_read_file(Arena *arena, const char *path, const IrReadOptions *options) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return unreadable(arena);
    Arena *scratch = arena_new(arena);
    arena_defer(scratch, close_file, file);
    IrRead read = read_open_file(arena, scratch, path, file, options);
    arena_free(scratch);
    return read;
}

// A whole file in an arena.
#pragma once

#include "ir/support/arena.h"

#include <stdio.h>

typedef struct {
    const char *bytes; // with a NUL after them; NULL on failure
    size_t size;
    const char *error; // the cause, without the file's name
} FileBytes;

// Reads pipes too; "-" is standard input. A file of more than `limit` bytes is refused.
FileBytes file_read(Arena *arena, const char *path, size_t limit);
FileBytes file_read_stream(Arena *arena, FILE *file, size_t limit);

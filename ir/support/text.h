// A growable string in an arena: `Text text = {.arena = arena};`.
#pragma once

#include "ir/support/arena.h"

#include <stdarg.h>

typedef struct {
    Arena *arena;
    char *data;
    size_t length, capacity;
} Text;

void text_add(Text *text, const char *string);
void text_add_bytes(Text *text, const char *bytes, size_t length);
__attribute__((format(printf, 2, 3))) void text_format(Text *text, const char *format, ...);
__attribute__((format(printf, 2, 0))) void text_vformat(Text *text, const char *format,
                                                        va_list arguments);

// The text so far, NUL-terminated.
__attribute__((returns_nonnull)) const char *text_string(const Text *text);

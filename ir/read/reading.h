// What the JSON readers share: their arenas, and a way out when the input is bad.
#pragma once

#include "ir/read/read.h"

#include <setjmp.h>

typedef struct {
    Arena *arena;   // for the module
    Arena *scratch; // freed when the reading ends
    IrRead result;
    jmp_buf escape;
} Reading;

// Ends the reading with this status and message.
__attribute__((format(printf, 3, 4))) _Noreturn void
reading_stop(Reading *reading, IrReadStatus status, const char *format, ...);

// Gives the module that `read` returns, or the reason why it stopped.
IrRead reading_run(Arena *arena, IrRef (*read)(Reading *, const char *bytes, size_t size),
                   const char *bytes, size_t size);

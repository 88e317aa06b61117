#include "ir/read/reading.h"

#include "ir/support/text.h"

void reading_stop(Reading *reading, IrReadStatus status, const char *format, ...) {
    Text message = {.arena = reading->arena};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&message, format, arguments);
    va_end(arguments);
    reading->result = (IrRead){.status = status, .error = text_string(&message)};
    longjmp(reading->escape, 1);
}

IrRead reading_run(Arena *arena, IrRef (*read)(Reading *, const char *bytes, size_t size),
                   const char *bytes, size_t size) {
    Arena *scratch = arena_new(arena);
    Reading *reading = ARENA_NEW(scratch, Reading);
    reading->arena = arena;
    reading->scratch = scratch;
    if (!setjmp(reading->escape))
        reading->result.module = read(reading, bytes, size);
    IrRead result = reading->result;
    arena_free(reading->scratch);
    return result;
}

// A command's dealings with its terminal: output, complaints, colour and the exit status.
#pragma once

#include "ir/support/vec.h"

typedef enum {
    EXIT_CLEAN,
    EXIT_FINDINGS, // an error or a mismatch
    EXIT_TROUBLE,  // the job could not be done
} ExitStatus;

typedef ExitStatus Command(Arena *arena, Strings arguments);

// The whole of main: runs `command` under a guard, then makes sure that its output was written.
int terminal_main(int argc, char **argv, Command *command);

// To standard output, as it is. Names from a file go through printable() first.
void terminal_print(const char *text);

// One line on standard error, made printable. A failure returns EXIT_TROUBLE.
__attribute__((format(printf, 2, 3))) ExitStatus terminal_fail(Arena *arena, const char *format,
                                                               ...);
__attribute__((format(printf, 2, 3))) void terminal_warn(Arena *arena, const char *format, ...);

bool terminal_takes_escapes(int descriptor);

// Whether standard output takes colour.
bool terminal_has_colour(void);

// One line on standard error that says what a command is doing, once it has run for a second.
#pragma once

#include "ir/support/arena.h"

typedef struct Progress Progress;

// Starts the clock; the line is gone when the arena is. NULL unless standard error is a terminal,
// and the other functions take NULL.
Progress *progress_start(Arena *arena);

// Says what is being done from now on: "checking %s". Any thread may call it, as often as it likes.
__attribute__((format(printf, 2, 3))) void progress_show(Progress *progress, const char *format,
                                                         ...);

// Takes the line off the terminal until the next progress_show. Call it before printing a result.
void progress_hide(Progress *progress);

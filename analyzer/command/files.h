// The files that a command reads and writes. Each function says why it failed on standard error.
#pragma once

#include "analyzer/command/terminal.h"
#include "ir/read/read.h"

// The module as it was written, or NULL. `path` may be "-"; `params` are those of --param.
IrRef load_module(Arena *arena, const char *path, Strings params);

// The function that --func names. If `name` is NULL: main, else the only one that no other calls.
// NULL if there is none.
IrRef choose_function(Arena *arena, const char *path, IrRef module, const char *name);

// Replaces the file whole or not at all. A NULL path, or "-", is standard output.
ExitStatus write_output(Arena *arena, const char *path, const void *bytes, size_t size);

// MODULE_BY_NAME is JSON if the path ends in .json. The others are in the order of --format.
typedef enum { MODULE_BY_NAME = -1, MODULE_LISTING, MODULE_JSON } ModuleFormat;

ExitStatus write_module(Arena *arena, const char *path, ModuleFormat format, IrRef module);

// In either case.
bool path_ends_with(const char *path, const char *ending);

// Whether it is named like a dump or a script.
bool has_kernel_ending(const char *path);

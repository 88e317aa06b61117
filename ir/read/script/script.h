// Kernels in Python files: TVMScript and hybrid script. They are parsed, never executed.
#pragma once

#include "ir/read/read.h"

// A kernel that needs Python to run becomes a function whose body is one unknown statement.
IrRead script_read(Arena *arena, const char *path, const char *bytes, size_t size,
                   const IrReadOptions *options);

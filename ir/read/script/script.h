// Kernels in Python files: TVMScript and hybrid script. They are parsed, never executed.
#pragma once

#include "ir/read/read.h"

// A kernel that needs Python to run becomes a function whose body is one unknown statement.
IrRead script_read(Arena *arena, const char *path, const char *bytes, size_t size,
                   const IrReadOptions *options);

typedef struct {
    IrRef condition;          // NULL if there is an error or an unknown name
    const char *error;        // bad syntax
    const char *unknown_name; // a name that is none of the variables
} ScriptCondition;

// A condition such as "n <= 4096 and n % 4 == 0" over the given variables.
ScriptCondition script_read_condition(Arena *arena, const char *text, IrList variables);

// From the bytes of a file to a module, whichever format it is in.
#pragma once

#include "ir/node.h"

enum { IR_MAX_FILE_SIZE = 256 << 20 };

typedef enum {
    IR_READ_OK,
    IR_READ_FOREIGN, // holds no TIR: package.json, ordinary Python
    IR_READ_BROKEN,  // unreadable, malformed or past a limit
} IrReadStatus;

typedef struct {
    IrReadStatus status;
    IrRef module;
    const char *error; // unless OK: the place and the cause, without the file's name
} IrRead;

typedef struct {
    Strings params; // types of a hybrid script's arguments, such as "a=float32[12,10]"
} IrReadOptions;

// `path` picks the format by its ending and names the file in a script's spans. `bytes` has a
// NUL after its `size` bytes, and the module keeps no pointer into it. `options` may be NULL.
IrRead ir_read_bytes(Arena *arena, const char *path, const char *bytes, size_t size,
                     const IrReadOptions *options);
IrRead ir_read_file(Arena *arena, const char *path, const IrReadOptions *options);

// The project's own JSON, which ir_read_bytes reads back as the same IR.
const char *ir_write_json(Arena *arena, IrRef module);

// Picks the reader for a file.
#include "ir/read/read.h"

#include "ir/read/own/format.h"
#include "ir/read/script/script.h"
#include "ir/read/tvm/tvm.h"
#include "ir/support/file.h"

#include <string.h>
#include <strings.h>

static bool contains(const char *bytes, size_t size, const char *text) {
    return memmem(bytes, size, text, strlen(text)) != NULL;
}

// Standard input has no name to go by. No script starts with a brace.
static bool is_script(const char *path, const char *bytes) {
    if (strcmp(path, "-") == 0)
        return bytes[strspn(bytes, " \t\r\n\xef\xbb\xbf")] != '{';
    const char *ending = strrchr(path, '.');
    return ending && strcasecmp(ending, ".py") == 0;
}

static IrRead read_json(Arena *arena, const char *bytes, size_t size) {
    IrRead read = {.status = IR_READ_FOREIGN,
                   .error = "holds no TIR: it is neither a TVM dump nor tirlint's own JSON"};
    if (contains(bytes, size, "\"" OWN_FORMAT_KEY "\""))
        read = reading_run(arena, own_read, bytes, size);
    if (read.status == IR_READ_FOREIGN &&
        (contains(bytes, size, "\"root_index\"") || contains(bytes, size, "\"type_key\"")))
        read = reading_run(arena, tvm_read, bytes, size);
    return read;
}

IrRead ir_read_bytes(Arena *arena, const char *path, const char *bytes, size_t size,
                     const IrReadOptions *options) {
    if (size > IR_MAX_FILE_SIZE)
        return (IrRead){.status = IR_READ_BROKEN,
                        .error = arena_format(arena, "the file is larger than the limit of %d MiB",
                                              IR_MAX_FILE_SIZE >> 20)};
    IrRead read = is_script(path, bytes) ? script_read(arena, path, bytes, size, options)
                                         : read_json(arena, bytes, size);
    // Neither JSON nor Python has NUL bytes, so finding no TIR in such a file shows nothing.
    if (read.status == IR_READ_FOREIGN && memchr(bytes, '\0', size))
        return (IrRead){.status = IR_READ_BROKEN,
                        .error = "it has NUL bytes, so it is not UTF-8 text"};
    return read;
}

IrRead ir_read_file(Arena *arena, const char *path, const IrReadOptions *options) {
    Arena *scratch = arena_new(arena);
    FileBytes file = file_read(scratch, path, IR_MAX_FILE_SIZE);
    IrRead read =
        file.bytes ? ir_read_bytes(arena, path, file.bytes, file.size, options)
                   : (IrRead){.status = IR_READ_BROKEN, .error = arena_strdup(arena, file.error)};
    arena_free(scratch);
    return read;
}

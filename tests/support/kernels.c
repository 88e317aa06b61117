// Kernels from script text.
#include "ir/read/script/script.h"
#include "tests/support/support.h"

#include <string.h>

IrRef test_module(const char *script) {
    IrRead read = script_read(test_arena(), "kernel.py", script, strlen(script), NULL);
    cr_assert_eq(read.status, IR_READ_OK, "%s", read.error);
    return read.module;
}

IrRef test_function(const char *script) {
    IrList functions = test_module(script)->module.functions;
    cr_assert_eq(functions.count, 1);
    return functions.items[0];
}

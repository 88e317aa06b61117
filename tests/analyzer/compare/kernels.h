// The kernel of a test, from the text of its parameters and its body.
#pragma once

#include "analyzer/run/execution.h"
#include "ir/support/text.h"
#include "tests/support/support.h"

static inline Runnable test_kernel(const char *path, const char *signature, const char *body) {
    IrRef module = test_module(arena_format(
        test_arena(), "from tvm.script import tirx as T\n@T.prim_func\ndef main(%s):\n%s\n",
        signature, body));
    return kernel_prepare(test_arena(), path, module, module->module.functions.items[0]);
}

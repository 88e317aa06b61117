// The kernels of a test, from the text of their parameters and bodies.
#pragma once

#include "analyzer/compare/question.h"
#include "analyzer/run/pairing.h"
#include "ir/support/text.h"
#include "tests/support/support.h"

static inline Runnable test_kernel(const char *path, const char *signature, const char *body) {
    IrRef module = test_module(arena_format(
        test_arena(), "from tvm.script import tirx as T\n@T.prim_func\ndef main(%s):\n%s\n",
        signature, body));
    return kernel_prepare(test_arena(), path, module, module->module.functions.items[0]);
}

static inline KernelPair test_pair(Runnable before, Runnable after, RunOptions options) {
    return (KernelPair){before, after,
                        pair_parameters(test_arena(), before.function, after.function), options};
}

static inline const char *reason_of(EqualityProof proof) {
    return proof.partings.count ? proof.partings.items[0].reason : "proved";
}

// Fuzzes contracts: each line is a condition, under which a kernel is checked, gets a proposal, and
// runs on inputs that are drawn to keep it.
#include "ir/read/contract.h"
#include "analyzer/propose/propose.h"
#include "tests/fuzz/support/fuzz.h"

#include <string.h>

static const char source[] =
    "@T.prim_func\n"
    "def main(a: T.handle, ids: T.handle, P: T.Buffer((3, 2), 'uint8'), k: T.int32,\n"
    "         u: T.uint64, x: T.float32, flag: T.bool, raw: T.handle('int16')):\n"
    "    n, m = T.int32(), T.int64()\n"
    "    A = T.match_buffer(a, (n,), 'float32')\n"
    "    I = T.match_buffer(ids, (m,), 'int32')\n"
    "    for i in range(m):\n"
    "        A[I[i]] = A[k] + x\n";

static void use_contract(Arena *arena, const char *bytes, size_t size) {
    CheckOptions options = {0};
    char *text = arena_copy(arena, bytes, size + 1);
    for (const char *line = strsep(&text, "\n"); line; line = strsep(&text, "\n")) {
        if (*line)
            VEC_PUSH(arena, options.assumptions, (IrAssumption){line});
    }
    IrRef module = ir_read_bytes(arena, "kernel.py", source, strlen(source), NULL).module;
    Runnable kernel = kernel_prepare(arena, "kernel.py", module, module->module.functions.items[0]);
    IrContract contract = ir_contract(arena, kernel.function, options.assumptions);
    if (contract.error || !contract.clauses.count ||
        check_module(arena, kernel.module, &options).error)
        return;
    propose_contract(arena, kernel.module, kernel.function, &options);
    fuzz_run(arena, (RunRequest){kernel, .options.assumptions = options.assumptions});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_guarded(use_contract, data, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    return fuzz_mutate_tokens(data, size, room, seed, 2);
}

// Fuzzes the reader of TVMScript and hybrid script, through to the checks.
#include "tests/fuzz/support/fuzz.h"

static void read_script(Arena *arena, const char *bytes, size_t size) {
    fuzz_file(arena, "input.py", bytes, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_guarded(read_script, data, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    return fuzz_mutate_tokens(data, size, room, seed, 2);
}

// Fuzzes the JSON readers, through to the checks. The seeds decide which reader.
#include "tests/fuzz/support/fuzz.h"

static void read_json(Arena *arena, const char *bytes, size_t size) {
    fuzz_file(arena, "input.json", bytes, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_guarded(read_json, data, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    return fuzz_mutate_tokens(data, size, room, seed, 8);
}

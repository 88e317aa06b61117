// What the fuzzers share.
#pragma once

#include "ir/read/read.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

// Reads the bytes as a file of that name. If they are a module, it must survive the project's own
// JSON, and is printed and checked.
void fuzz_file(const char *path, const uint8_t *data, size_t size);

// A mutator that mostly puts one token of a JSON file in the place of another. Changing bytes at
// random seldom gets past the parser.
size_t fuzz_mutate_json(uint8_t *data, size_t size, size_t room, unsigned seed);

// What the fuzzers share.
#pragma once

#include "analyzer/run/run.h"
#include "ir/read/read.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

// Calls `job` with a fresh arena, and with a copy of the data that has a NUL after it.
typedef void FuzzJob(Arena *arena, const char *bytes, size_t size);
void fuzz_guarded(FuzzJob *job, const uint8_t *data, size_t size);

// Reads the bytes as a file of that name. If they are a module, it must survive the project's own
// JSON, and is printed, checked, run and, if it has no error, lowered.
void fuzz_file(Arena *arena, const char *path, const char *bytes, size_t size);

// Runs within small limits, and renders the report.
void fuzz_run(Arena *arena, RunRequest request);

// Puts one token in the place of another, but once in `odds` times changes bytes at random, which
// seldom gets past a parser.
size_t fuzz_mutate_tokens(uint8_t *data, size_t size, size_t room, unsigned seed, int odds);

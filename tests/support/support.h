// What the suites share. Criterion runs each test in a process of its own.
#pragma once

#include "ir/node.h"

#include <criterion/criterion.h>

// An arena that lasts to the end of the test.
Arena *test_arena(void);

// The module, or the only function, of a script. It is called kernel.py, and must be readable.
IrRef test_module(const char *script);
IrRef test_function(const char *script);

// An empty folder that is removed at the end of the test, and a path inside it.
const char *scratch_folder(void);
const char *scratch_path(const char *name);

// Writes a file in that folder, with the folders above it, and returns its path.
const char *scratch_file(const char *name, const char *text);

// The content of a file, which must exist.
const char *file_text(const char *path);

// A path in the labelled corpus, which lies in ../shared/corpus or in $TIRLINT_CORPUS. Skips the
// test if there is none.
const char *corpus_path(const char *name);

typedef struct {
    int status; // the exit code, or 128 plus the signal
    const char *out, *err;
} Outcome;

// Runs a program in the scratch folder, which is also its home for caches, with nothing on its
// standard input. `words` ends with NULL.
Outcome run_program(const char *const *words);
#define RUN(...) run_program((const char *const[]){__VA_ARGS__, NULL})
#define TIRLINT(...) RUN(BUILD_DIR "/tirlint", __VA_ARGS__)
#define TIRVIZ(...) RUN(BUILD_DIR "/tirviz", __VA_ARGS__)

// The same for a line of shell, with the built commands first on its PATH.
__attribute__((format(printf, 1, 2))) Outcome run_shell(const char *format, ...);

// Each fails the test, and shows the text.
void assert_status(Outcome outcome, int status);
void assert_contains(const char *text, const char *part);
void assert_lacks(const char *text, const char *part);

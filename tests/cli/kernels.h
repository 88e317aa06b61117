// Kernels and helpers that the command-line tests share.
#pragma once

#include "tests/support/support.h"

#include <cjson/cJSON.h>

#define PRELUDE "from tvm.script import tirx as T\n\n"

// Its store is on line 6 of a file that starts with PRELUDE.
#define DIFFERENCE_INTO(size, name, extent, comment)                                               \
    "@T.prim_func\n"                                                                               \
    "def " name "(A: T.Buffer((128,), \"float32\"), B: T.Buffer((" size ",), \"float32\")):\n"     \
    "    for i in range(" extent "):\n"                                                            \
    "        B[i] = A[i + 1] - A[i]" comment "\n"
#define DIFFERENCE(name, extent, comment) DIFFERENCE_INTO(extent, name, extent, comment)

#define FAULTY PRELUDE DIFFERENCE("main", "128", "")
#define FIXED PRELUDE DIFFERENCE("main", "127", "")
#define PARTIAL(extent) PRELUDE DIFFERENCE_INTO("128", "main", extent, "")

#define SHIFT(loop)                                                                                \
    PRELUDE "@T.prim_func\n"                                                                       \
            "def main(A: T.Buffer((9,), \"float32\")):\n"                                          \
            "    for i in " loop "(8):\n"                                                          \
            "        A[i] = A[i + 1]\n"

// The value at a path such as "files/0/path", which must be there.
const cJSON *json_at(const char *document, const char *path);
int json_count(const char *document, const char *path);

// Makes the scratch folder a repository, if it is none, and commits all that is in it.
void commit_all(void);

// The rows of a query on a database in the scratch folder, as the sqlite3 shell lists them.
const char *query(const char *database, const char *sql);

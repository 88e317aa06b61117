// Lowers a kernel, and fails the test unless every stage runs cleanly to the input's numbers.
#pragma once

#include "tests/support/support.h"

#define KERNEL "from tvm.script import tirx as T\n@T.prim_func(s_tir=True)\n"

// The module after `pass`, or after the last if that is NULL.
IrRef checked_stage(IrRef module, const char *pass);

// The same for a script, as a listing.
const char *lowered(const char *script, const char *pass);

// Why the script cannot be lowered.
const char *refusal(const char *script);

size_t occurrences(const char *text, const char *part);

// Short spellings for building through the public header, in a context that lasts for the test.
#pragma once

#include "tests/support/support.h"

#include <tirlint.h>

TirContext *test_context(void);

#define C test_context()
#define INT(value) tir_int(C, "int32", value)
#define REAL(value) tir_float(C, "float32", value)
#define VAR(name) tir_var(C, name, "int32")
#define ADD(a, b) tir_binary(C, TIR_ADD, a, b)
#define AT(buffer, ...) tir_load(C, buffer, TIR_LIST(__VA_ARGS__))
#define SET(buffer, index, value) tir_store(C, buffer, TIR_LIST(index), value)
#define SEQ(...) tir_seq(C, TIR_LIST(__VA_ARGS__))
#define FOR(var, extent, body) tir_for(C, TIR_SERIAL, var, NULL, INT(extent), NULL, body)
#define FLOATS(name, extent) tir_buffer(C, name, "float32", TIR_LIST(INT(extent)))
#define MAIN(body, ...) tir_function(C, "main", TIR_LIST(__VA_ARGS__), NULL, body)

// The listing of a node that is no error.
const char *listing(TirNode node);

void expect_error(TirNode node, const char *message);

// The function's parameters are A and B, of 8 floats each. It starts with 1 to 8 in A and zeros in
// B, and must leave `expected` there: as built, after lowering, and after a trip through a file.
void expect_result(TirNode function, const char *expected);

// The brute force: runs a kernel at one size on one set of inputs, and lists its faults. It shares
// no code with the product.
#pragma once

#include "analyzer/report/rule.h"
#include "tests/analyzer/property/kernel.h"

// The rules leave some room: a racing read of a value that does not change, say, may be reported
// and need not be.
typedef enum {
    HARMLESS, // would be a fault if the values were others
    ARGUABLE, // may be reported
    CERTAIN,  // must not be proved away
} Gravity;

typedef struct {
    Rule rule;
    Gravity gravity;
    unsigned line;
    int64_t variables[VARIABLES];
} Fault;

typedef struct {
    int64_t lo, hi;
} Span;

typedef struct {
    VEC(Fault) faults;
    RuleSet excused; // rules about which this run says nothing, since what it did is undefined
    bool overflowed; // steering arithmetic, which a proof may have assumed away
    Span spans[MAX_BUFFERS][2]; // of the modest indices; always includes 0
    uint64_t outputs;           // the sum of oracle_change over the bytes of the parameters
    bool garbled;               // an undefined value was stored
} Run;

// Inputs 0 span their type, and the others are small.
enum { INPUT_SETS = 4, LARGEST_SIZE = 64 };

Run oracle_run(Arena *arena, const Kernel *kernel, int size, int inputs);

// The scalar argument, and a byte of a parameter.
int oracle_argument(int inputs);
uint8_t oracle_input(int inputs, int buffer, int64_t at);

uint64_t oracle_change(int buffer, int64_t at, uint64_t from, uint64_t to);

// Small random kernels, in a form of the test's own. The checker gets them as TVMScript, so the
// brute force shares nothing with it.
#pragma once

#include "ir/support/vec.h"
#include "tests/analyzer/property/dice.h"

typedef enum { BOOL, I8, U8, I16, I32, U32, I64 } Type;

static inline int type_bytes(Type type) {
    return type == I64 ? 8 : type >= I32 ? 4 : type == I16 ? 2 : 1;
}

// clang-format off
typedef enum {
    CONSTANT, VARIABLE, CELL, CAST, SELECT, IF_THEN_ELSE, NOT, AND, OR, LT, LE, EQ, NE,
    ADD, SUB, MUL, FLOOR_DIV, FLOOR_MOD, TRUNC_DIV, TRUNC_MOD, MIN, MAX,
    BIT_AND, BIT_OR, BIT_XOR, LEFT, RIGHT,
} Op;

// The size n, the scalar argument s, threads, loops by depth, bindings, and a block's axis.
typedef enum { N, S, BX, TY, TX, I, J, K, L, X, Y, V, VARIABLES } Variable;
// clang-format on

extern const char *const variable_names[VARIABLES];

typedef struct Expr {
    Op op;
    Type type;
    int64_t value; // the constant, or the number of the variable or buffer
    struct Expr *args[3];
} Expr;

typedef enum {
    PARAMETER,
    LOCAL,
    SHARED,
    VIEW,
    DOMAIN, // no memory: the range of a block's axis, which is fitted and checked like a shape
} Scope;

typedef struct {
    int per_n, fixed;
} Extent;

typedef struct {
    Scope scope;
    Type type;
    int rank;
    Extent shape[2];
    bool is_counter;  // its indices are constants, and its values small
    int base, offset; // of a view
} Buffer;

typedef enum {
    STORE,
    RAMP_COPY,
    LOOP,
    IF,
    BIND,
    DECLARE,
    ASSERTION,
    BARRIER,
    BLOCK,
    WHILE,
    BREAK,
    CONTINUE,
    RETURN
} StmtKind;
typedef enum { SERIAL, PARALLEL, VECTORIZED, GPU_BLOCKS, GPU_THREADS } LoopKind;

// From `shift` cells after the last index of `cell`.
typedef struct {
    Expr *cell;
    int shift, length;
} Region;

enum { RAMP_LANES = 4 };

typedef struct Stmt {
    StmtKind kind;
    LoopKind loop;
    int subject;    // the variable or buffer that it defines
    Expr *target;   // the cell of a store, or a block's axis as a cell of its domain
    Expr *value;    // also a condition, a block's predicate or a loop's extent
    int start;      // of a loop
    int strides[2]; // of a copy's target and value
    Region reads, writes;
    struct Stmt *body, *otherwise, *next;
    unsigned line; // set by kernel_script
} Stmt;

typedef enum {
    WITH_TYPES = 1,  // narrow, unsigned and wide arithmetic, and bit operations
    WITH_INPUTS = 2, // arguments and memory steer addresses and branches
    WITH_SCRATCH = 4,
    WITH_VIEWS = 8, // also ramps
    WITH_BLOCKS = 16,
    WITH_PARALLEL = 32,
    WITH_VECTORIZED = 64,
    WITH_THREADS = 128,
    IN_LOCK_STEP = 256, // barriers are implicit
    WITH_CONTROL = 512, // counters in memory, while loops and early exits; only in serial code
    MIXED = WITH_TYPES | WITH_INPUTS | WITH_SCRATCH | WITH_VIEWS,
} Feature;

enum { PARAMETERS = 3, MAX_BUFFERS = 12, FITTED_SIZES = 6 };

typedef struct {
    unsigned features;
    bool symbolic;
    Buffer buffers[MAX_BUFFERS];
    int buffer_count;
    VEC(Expr *) cells; // all of them
    Stmt *body;
} Kernel;

Kernel *kernel_generate(Arena *arena, unsigned seed, unsigned features);

// Moves the indices and sizes the buffers so that the kernel barely stays inside, or barely
// doesn't.
void kernel_fit(Arena *arena, Kernel *kernel, Dice *dice);

const char *kernel_script(Arena *arena, Kernel *kernel);

// Removes whatever it can while `still_fails` holds.
void kernel_shrink(Kernel *kernel, bool (*still_fails)(Kernel *, const void *),
                   const void *context);

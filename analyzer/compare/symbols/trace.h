// One kernel's run on symbols. The executor's machine runs its program, threads and barriers, and
// these files stand in for it wherever a value may be a symbol.
#pragma once

#include "analyzer/compare/algebra/algebra.h"
#include "analyzer/exec/machine/machine.h"

// The budget of a pair of kernels.
enum {
    MOST_INPUT_CELLS = 1 << 19,
    MOST_VALUES = 3 << 19,
    MOST_STEPS = 12 << 20,       // for each kernel, as `run` counts them
    MOST_HELD_BYTES = 128 << 20, // likewise: its cells, and the registers of waiting paths
};

// What a granule of memory holds: some bits of a value.
typedef struct {
    AlgRef value;    // NULL if nothing has written it
    uint32_t writer; // 1 + the store's place in the program, or 0
    uint8_t offset;
    uint8_t atomic; // the IrOp of its last writer, if that was an atomic operation
} SymbolCell;

typedef struct {
    SymbolCell *cells;
    size_t capacity;
    uint64_t bits, born;
    unsigned shift; // a granule has 2^shift bits
    // Optional: it still holds this parameter of `before`, end to end, in this type.
    IrRef input;
    IrType type;
} SymbolStorage;

// The conditions on symbols under which a thread is where it is, the latest first.
typedef struct SymbolPath {
    const struct SymbolPath *parent;
    AlgRef condition;
    bool holds;
    unsigned depth;
} SymbolPath;

typedef struct {
    const SymbolPath *step;
    AlgRef value;
} ResolvedStep;

// The other side of a branch, which waits its turn.
typedef struct {
    const Instr *at;
    const SymbolPath *path;
    Value *registers;
} WaitingPath;

typedef struct {
    const SymbolPath *path; // NULL unless some are waiting
    VEC(WaitingPath) waiting;
    size_t checked;        // how many were, when its path was last found to be possible
    const Instr *earliest; // of those
} SymbolThread;

typedef struct {
    Arena *arena;
    Algebra *algebra;
    Machine *m;
    VEC(SymbolStorage) storages; // by their numbers
    Map threads;                 // by their registers
    SymbolThread *thread;        // the running one, if it has branched on a symbol
    size_t waiting;              // paths, in all threads
    VEC(Value *) spare_registers;
    VEC(ResolvedStep) resolved; // scratch
    VEC(Site) sites;            // by SymbolCell.writer
    VEC(uint32_t) origins;      // by a value's id: its first writer
    AlgRefs assertions;
    uint64_t unknowns, held;
    // Of the arithmetic on floats:
    bool has_floats;
    bool is_inexact;    // the hardware may order or round it otherwise than this run
    unsigned nan_rules; // a bit for each IrNanRules that decides something
} SymbolTrace;

// ---- registers.c

_Noreturn void trace_refuse(SymbolTrace *t, const char *reason);
void *trace_hold(SymbolTrace *t, size_t count, size_t size); // zeroed, within the budget

// A register is a number, undefined, or names a symbol or a choice. Only a use tells its type.
static inline bool is_number(Value value) {
    return !(value.taint & (TAINT_UNDEFINED | TAINT_UNWRITTEN));
}

IrScalar symbol_handle(AlgRef symbol); // for an argument
Value register_of(AlgRef value);
Value register_choice(SymbolTrace *t, AlgRef condition, Value then, Value otherwise);
AlgRef register_symbol(Value value);                          // NULL unless it names one
AlgRef register_as(SymbolTrace *t, Value value, IrType type); // as a bool: whether it is not zero
AlgRef fresh_symbol(SymbolTrace *t, IrType type);             // equal to no other

// ---- paths.c

static inline const SymbolPath *current_path(const SymbolTrace *t) {
    return t->thread ? t->thread->path : NULL;
}

// These return the next instruction.
const Instr *path_arrive(SymbolTrace *t, const Instr *in);
const Instr *path_branch(SymbolTrace *t, AlgRef condition, const Instr *then,
                         const Instr *otherwise);
const Instr *path_repeat(SymbolTrace *t);                      // NULL if the path goes on
const Instr *path_abandon(SymbolTrace *t, const char *reason); // refuses unless it is impossible

AlgRef path_condition(SymbolTrace *t);
AlgRef path_resolve(SymbolTrace *t, AlgRef value); // without the choices that the path decides
AlgRef path_update(SymbolTrace *t, AlgRef old, AlgRef value); // `value` on this path, else `old`

// ---- cells.c

SymbolStorage *storage_open(SymbolTrace *t, size_t number, uint64_t bits, uint64_t born);
SymbolCell *cells_at(SymbolTrace *t, SymbolStorage *storage, uint64_t bit, IrType type);
AlgRef cells_read(SymbolTrace *t, SymbolStorage *storage, uint64_t bit, IrType type);
void cells_write(SymbolTrace *t, SymbolStorage *storage, uint64_t bit, SymbolCell whole);

// ---- accesses.c

// Makes the load, store or atomic operation that the machine is at. False if it leaves its storage.
bool trace_access(SymbolTrace *t, TouchKind kind);

// ---- step.c

ExecResult trace_run(SymbolTrace *t, ExecRequest request);

// ---- origins.c

// Narrows a parting's statements to those that made the smallest parts in which the values differ.
void trace_parting(const SymbolTrace *before, const SymbolTrace *after, AlgRef a, AlgRef b,
                   Parting *parting);

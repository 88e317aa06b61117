// What one walk of a function learns, in terms that the prover understands: where each statement
// runs, what it touches, and what must hold there. Calls within the module are followed.
//
// Whatever is not modelled becomes an opaque variable, so the facts cover every real execution.
#pragma once

#include "analyzer/check/check.h"
#include "analyzer/prove/prover.h"

typedef struct Loop Loop;
typedef struct Kernel Kernel;
typedef struct Storage Storage;
typedef struct Block Block;

// An expression that was evaluated or a variable that was bound on the way to a place, so that a
// witness can be replayed on the IR.
typedef struct Trail {
    const struct Trail *before;
    IrRef expr, var; // either may be NULL
    Term term;
    Term lane;   // of a vector expression
    bool shown;  // in a witness: a size, an argument, a loop or a thread
    bool passed; // by the caller
} Trail;

// A statement that a vectorized loop runs for one lane after another.
typedef struct {
    const Loop *vectorized, *innermost; // the loops around it
} Scalarized;

// A point of the program.
typedef struct {
    Term given; // what the caller promises
    Term path;  // when control gets here
    Term soft;  // the conditions of the Selects, Ands and Ors around, which may not guard anything
    const Trail *trail;
    Loop *loop;
    Kernel *kernel;
    const Block *block;
    const Scalarized *scalarized; // optional
    IrRef function;
} Place;

// Counts from 0. It may be a sum of digits, so that the parts of a fused index are variables.
typedef struct {
    Term value, extent;
    TermVec digits;
} Counter;

// A for or while loop, or a virtual thread. A hardware thread is no loop.
struct Loop {
    IrRef node;
    Loop *parent;
    Kernel *kernel;
    IrRef function;
    unsigned depth;
    Counter counter;
    uint32_t own_from;      // variables from this id on belong to one iteration
    size_t first, end;      // its accesses
    Term instance;          // tells its iterations apart, with those of the loops around
    const Loop *concurrent; // the innermost parallel or vectorized loop, itself included
    bool ends_early;
    Term phase_before, barriers; // in the enclosing iteration before it, and in one of its own
    Term phase_step;             // from one iteration to the next; NULL if it is not known
    Map lanes;
};

enum { HARDWARE_INDICES = IR_THREAD_Z + 1, WARP_SIZE = 32 };

// One launch. Every thread runs all of it.
struct Kernel {
    IrRef node, function;
    Loop *loop; // around it
    Counter indices[HARDWARE_INDICES];
    const char *names[HARDWARE_INDICES]; // NULL for one that is not bound
    uint32_t own_from;
    size_t first, end;
    Term launched; // the path of every thread
    Term block_instance, thread_instance;
    bool explicit_barriers;
    bool may_synchronise, may_order_blocks; // by a call that is no plain barrier
    Map lanes;
};

// What a small private storage is known to hold.
typedef struct {
    Term address, value;
    IrType type;
    const Place *place; // it holds wherever this place's path does, in the same iteration
} Cell;

typedef struct View View;

struct Storage {
    IrRef pointer;
    IrRef allocation; // NULL for what the caller owns
    IrRef function;   // that allocates it
    const View *view; // the buffer that it was allocated or passed as; optional
    IrScope scope;
    Term bits; // its size, or NULL
    Loop *loop;
    Kernel *kernel;
    const Block *block;
    uint32_t number;
    bool escaped;      // it may be reached through a pointer that is not followed
    bool free_strides; // the caller chooses them
    bool racy;         // some race on it is not ruled out
    uint32_t writes;   // so far in the walk
    VEC(Cell) cells;
    Term tile; // of a wmma fragment: the elements in one
    VEC(size_t) accesses;
};

typedef struct {
    Storage *storage;
    Term offset; // in bits
} Pointer;

struct View {
    IrRef buffer;
    Pointer base;
    Term *shape;        // NULL for an extent that is not known
    Term *strides;      // in elements
    Term offset;        // in elements
    Term included;      // how much of the offset the indices hold already
    const View *source; // of a matched buffer,
    Term *mins;         // and where in it the view starts
};

typedef struct {
    const View *view;
    Term *mins, *lasts; // NULL if the ranges do not fit the buffer
    bool writable;
} Region;

struct Block {
    IrRef node;
    const Block *parent;
    VEC(Region) regions;
    TermVec reduced, spatial; // the values of its reduction axes, and of the others
};

typedef struct {
    Site site;
    const Place *place;
    Storage *storage;
    IrRef buffer;     // optional
    const View *view; // optional, with
    Term *indices;    // the indices into it
    Term address;     // of one scalar, in bits
    unsigned width;
    Term value;                   // that is written or read; NULL if it is not known
    Term lane;                    // of a vector access
    Term phase;                   // the barriers passed in this iteration of the innermost loop
    size_t statement;             // numbers the statements as they are walked
    const Scalarized *scalarized; // optional
    bool writes, atomic;
    bool forwarded;    // a read whose value is that of a store before it
    bool collective;   // a warp makes it together
    const char *vague; // why it only may happen, or NULL
} Access;

// One way for a claim to fail.
typedef struct {
    Term goal;
    const char *(*describe)(Arena *arena, const void *subject, Model *model);
    const void *subject;
    IrRef expr; // optional: it is replayed, and must equal
    Term value; // this
    Term lane;
    const char *(*require)(Arena *arena, const void *subject); // optional: the goal in words
} Demand;

// An obligation about one execution of one node.
typedef struct {
    Rule rule;
    Site site;
    const Place *place;
    VEC(Demand) demands;
    const char *doubt; // why it can't be proved even if the demands hold, or NULL
    IrRef buffer;      // optional, with
    Term cell;         // the element at fault
} Claim;

// A condition that the caller must meet, where it stands.
typedef struct {
    const Place *place;
    Term condition;
} Precondition;

typedef struct {
    Site site;
    const Place *place;
} Spot;

// A value that steers, or goes where it is not followed.
typedef struct {
    Term value;
    const Place *place;
} Use;

typedef struct {
    IrRef function;
    Rule rule;
    Site site;
    const char *reason;
    const Storage *storage; // optional
} Open;

typedef struct Facts {
    Arena *arena; // scratch: what goes into the verdicts is made in `results`
    Arena *results;
    Terms *terms;
    Prover *prover;
    IrRef module, entry;
    const CheckOptions *options;
    const char *error;
    Term given;         // everywhere
    TermVec sizes;      // in the order of a witness
    uint32_t body_from; // variables before this id are the caller's
    VEC(Precondition) preconditions;
    VEC(Claim) claims;
    VEC(Access) accesses;
    VEC(Storage *) storages;
    VEC(Loop *) loops;
    VEC(Kernel *) kernels;
    VEC(Use) uses;
    VEC(Spot) barriers;
    VEC(Spot) partial_shuffles; // in a warp that may lack some lanes
    Model *suspect_sizes;       // at which some read finds its cell unwritten; optional
    bool stores_meet;           // two certainly hit one cell, with values that are not known
    bool incomplete;            // part of the code was not walked
    VEC(Open) open;             // unknown so far; a run may settle them
    VEC(Verdicts *) verdicts;   // of each function that was reached
} Facts;

// Walks `facts->entry`. The fields up to `options` are the caller's to set.
void facts_gather(Facts *facts);

Verdicts *facts_verdicts(Facts *facts, IrRef function);
void facts_prove(Facts *facts, const Place *place, Rule rule, Step step);
void facts_leave_open(Facts *facts, const Place *place, Rule rule, Site site, const char *reason);
void facts_assume(Facts *facts, const Place *place, const char *assumption);

// All that is known to hold at a place, soft guards aside.
Term facts_at(Facts *facts, const Place *place);

// Whether `outer` is `inner` or a loop around it. NULL stands for the whole function.
bool loop_encloses(const Loop *outer, const Loop *inner);
const Loop *loop_common(const Loop *a, const Loop *b);

// Whether its iterations run in order.
bool loop_is_serial(const Loop *loop);

// A thread's number in its block.
Term kernel_thread(Terms *terms, const Kernel *kernel);

const char *storage_name(const Storage *storage);

// The row-major element of its buffer, for an access that has a view.
Term access_cell(Terms *terms, const Access *access);

// Of a store, only its target.
const char *access_text(Arena *arena, const Access *access);

// An expression for a message.
const char *facts_brief(Arena *arena, IrRef node);

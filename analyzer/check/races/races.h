// Two instances of one piece of code, and whether their accesses to a storage can meet.
#pragma once

#include "analyzer/check/decide.h"

typedef enum {
    RIVALS_ITERATIONS, // of a parallel loop
    RIVALS_LANES,      // of a vectorized loop
    RIVALS_BLOCKS,     // threads of different blocks
    RIVALS_THREADS,    // of one block
} RivalKind;

typedef struct {
    Facts *facts;
    RivalKind kind;
    const Loop *loop;     // or
    const Kernel *kernel; // this
    size_t first, end;    // their accesses
    uint32_t own_from;
    TermVec same, distinct; // as in Instances
    TermRewriter renamer;   // to the second instance
    Map phases;             // of accesses
} Rivals;

// Accesses that differ only by a constant in their addresses, in the order of those constants.
typedef struct {
    const Access **items;
    size_t count;
} Group;

typedef struct {
    Answer answer;
    const Access *first, *second; // unless it is safe
    Term fault;
    Rivals *rivals;
    bool beyond_running; // if unknown: see Open
} Conflict;

// ---- rivals.c
Rivals *rivals_new(Facts *facts, RivalKind kind, const Loop *loop, const Kernel *kernel);

// The same, with more variables that are equal in the two instances.
Rivals *rivals_agreeing(const Rivals *rivals, TermVec same);
// Iterations of a loop, in any two threads of a block that share the storage.
Rivals *rivals_with_threads(Rivals *rivals, const Storage *storage);
TermVec counters_around(const Rivals *rivals, const Place *place); // within the kernel
bool rivals_share(const Rivals *rivals, const Storage *storage);
Term rival_term(Rivals *rivals, Term term);
Term rivals_differ(Rivals *rivals, TermVec distinct);

// The barriers that a thread has passed before the access; equal exactly if none lies between.
Term phase_of(Rivals *rivals, const Access *access);

// ---- search.c: the first conflict on the storage, or else the first doubt.
Conflict find_conflict(Rivals *rivals, const Storage *storage);

// The storages that the two instances share and write.
typedef VEC(Storage *) Storages;
Storages contested_storages(const Rivals *rivals);

// ---- pair.c
typedef struct {
    Rivals *rivals;
    Group first, second;
    TermVec distinct;
    const char *doubt; // why a conflict would not be certain, or NULL
} Pair;

// False if nothing in one group can conflict with anything in the other, by their kinds alone.
bool pair_up(Rivals *rivals, Group first, Group second, Pair *pair);

// Whether two accesses may be in one group.
bool accesses_interchange(const Rivals *rivals, const Access *a, const Access *b);

// Two accesses can only conflict if these overlap.
Interval access_moments(Rivals *rivals, const Access *access);

// With strides that the caller chooses, elements are told apart by their indices.
bool pair_by_indices(const Pair *pair);

// Whether the groups, taken as whole ranges, can't meet: by strides, and by a solver.
bool pair_strides_apart(const Pair *pair);
Solution pair_solve_ranges(const Pair *pair);

// For two single accesses.
Conflict pair_decide(const Pair *pair);

// ---- races.c: gives the rule's verdict on each storage that the rivals share and write.
void races_check(Rivals *rivals, Rule rule, Conflict (*search)(Rivals *, const Storage *));
void races_check_loops(Facts *facts, Rule rule, IrLoopKind kind, RivalKind rivalry);
// Whether each serial loop could be parallel or vectorized (advice.c).
void advise_loops(Facts *facts);

// ---- story.c
const char *conflict_text(const Conflict *conflict);
void conflict_report(Rule rule, const Conflict *conflict);

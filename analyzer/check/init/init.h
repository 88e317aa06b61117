// Whether a write comes before every read of an allocation, by methods of growing cost.
#pragma once

#include "analyzer/check/order/order.h"
#include "analyzer/prove/enumerate.h"

// Writes that differ only by a constant in their addresses.
typedef struct {
    const Access *access; // the first
    Term core;            // the address without its constant
    Interval bits;        // that they may touch
    VEC(Wide) offsets;
    size_t folded;     // how many of the offsets `addresses` stands for
    TermVec addresses; // of them all; evenly spaced offsets have become a counter
} Writer;

typedef VEC(Writer *) Writers;

typedef struct {
    Facts *facts;
    Storage *storage;
    Writers writers; // so far
    Map latest;      // write to each address
    size_t failures;
    bool listing_helped;
    Map enumerations;
    const Access *covered; // the read that `cover` was made for; NULL after a write
    const struct Cover *cover;
} Coverage;

enum { MOST_EXCLUDED_WRITES = 12, MOST_FAILURES = 8 };

// ---- writers.c
Interval bits_touched(const Access *access);
void writers_add(Coverage *reading, const Access *write);
TermVec writer_addresses(Terms *terms, Writer *writer);

// False if what the one writes never reaches the other, as from one launch's registers to the next.
bool write_can_reach(const Access *write, const Access *read);

// A loop inside the allocation, whose earlier iterations leave their writes to the later ones.
bool loop_carries(const Loop *loop, const Access *read);

// Whether a write helps a read only where both have the same value of this loop or thread variable.
bool is_common(Facts *facts, const Access *write, const Access *read, Term var);
TermVec free_variables(Facts *facts, const Access *write, const Access *read, Term address);

// ---- invert.c: a condition under which the writer, solved for the read's address, has written it.
Term written_if(Facts *facts, const Access *write, Term address, const Access *read);

// ---- cover.c: by listing the cells, where those are few.
bool listed_cells_cover(Coverage *reading, const Access *read);

// Its constant, and the summands that have one of the variables.
Term summands_with(Terms *terms, Term sum, TermVec vars);
const Values *listed_values(Coverage *reading, Term term, Term condition);

// ---- dimensions.c: by listing them for each dimension apart.
bool listed_dimensions_cover(Coverage *reading, const Access *read);

// ---- exclude.c: by isl, with writes of earlier iterations too.
// That the write comes first and has the read's cell, at some values of the variables that this
// makes.
Term write_precedes(Facts *facts, const Access *write, const Access *read);
Solution find_unwritten(Facts *facts, const Access *read);
// A term with the variables that its witness must name: the address's, and the thread if each has
// its own copy and only some write it.
Term unwritten_turns_on(Facts *facts, const Access *read);

// ---- handed.c: by the writes of other roles, which come first wherever they stand in the text.
bool is_handed_over(Facts *facts, const Access *read); // it may rest on such a write
// Adds the cases in which the write comes first, whatever the values of its variables `any`.
void exclude_handed(Facts *facts, Query *query, const Access *write, TermVec any,
                    const Access *read);
Solution find_unhanded(Facts *facts, const Access *read);

// ---- tiles.c: as the last two, once listing has made plain runs of the addresses within a tile.
bool tiles_cover(Coverage *reading, const Access *read);

// ---- flow.c
typedef struct {
    const Access *read;
    Term written; // when a write is known to come before it
} UnsureRead;
typedef VEC(UnsureRead) UnsureReads;

// True if no value that these reads find unwritten reaches a parameter, an index or a branch.
bool values_go_nowhere(Facts *facts, UnsureReads doubts);

// ---- trace.c: reports the read, if its cell is certainly unwritten and the value reaches a
// parameter.
bool refute_unwritten(Facts *facts, const Access *read);

// ---- written.c: a read that is not proved written joins the list.
Solution prove_written(Coverage *reading, const Access *read, UnsureReads *doubts);

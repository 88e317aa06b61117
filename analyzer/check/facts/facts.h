// What one walk of a function learns, in terms that the prover understands: where each statement
// runs, what it touches, and what must hold there. Calls within the module are followed.
//
// Whatever is not modelled becomes an opaque variable, so the facts cover every real execution.
#pragma once

#include "analyzer/check/check.h"
#include "analyzer/check/contract/contract.h"
#include "analyzer/check/ledger.h"
#include "analyzer/prove/prover.h"
#include "ir/launch.h"
#include "ir/sync.h"
#include "ir/target.h"
#include "ir/team.h"

typedef struct Loop Loop;
typedef struct Kernel Kernel;
typedef struct Storage Storage;
typedef struct Block Block;

// An expression that was evaluated or a variable that was bound on the way to a place, so that a
// witness can be replayed on the IR.
typedef struct Trail {
    const struct Trail *before;
    IrRef expr, var; // either may be NULL, and both are for the iteration of a while loop
    Term term;
    Term lane;   // of a vector expression
    bool shown;  // in a witness: a size, an argument, a loop or a thread
    bool passed; // by the caller
} Trail;

// A statement that a vectorized loop may run for one lane after another.
typedef struct {
    const Loop *vectorized, *innermost; // the loops around it
    // TVM surely does so if this is 1 or really differs between lanes. Otherwise its simplifier may
    // remove the difference first.
    Term control;
    Term path;
} Scalarized;

// An arm around a place that only some of the threads may take.
typedef struct RoleSplit {
    const struct RoleSplit *outer;
    unsigned depth; // from 1
    IrArm arm;
    const Loop *loop; // around it
} RoleSplit;

// A statement that the threads which reach it do once among them.
typedef struct {
    const Loop *loop;  // around it
    bool is_operation; // so any of its loops may be dealt out, and not only the parallel ones
} TeamStatement;

// A point of the program.
typedef struct {
    Term given; // what the caller promises
    Term path;  // when control gets here
    Term soft;  // the conditions of the Selects, Ands and Ors around, which may not guard anything
    Term staying;    // the part of the path which says that the thread has not returned
    Term invariants; // what is proved of the loops' variables; optional
    const Trail *trail;
    Loop *loop;
    Kernel *kernel;
    const Block *block;
    const Scalarized *scalarized; // optional
    const RoleSplit *parting;     // optional, and only where barriers are promised
    const TeamStatement *team;    // likewise
    IrRef function;
    uint32_t bound;         // a bit for each hardware index that a loop binds around it
    uint32_t hand_threaded; // TVM inserts no barriers here
    size_t preconditions;   // those before it in the text
} Place;

// A point in the run of one thread.
typedef struct {
    const Place *place;
    size_t rank; // in the text, among all accesses, operations and events
    Term phase;  // the block's barriers passed in this iteration of the innermost loop
} Instant;

// What a thread hands to an engine.
typedef struct {
    IrEngine engine;
    Site site;
    Instant at;
    bool pays; // an mbarrier, and so belongs to no group
} Operation;

// As the number of a warp's meeting: only some back ends order memory there.
enum { MAY_ORDER_WARP = IR_ONLY_CONVERGES + 1 };

typedef enum { BARRIER_OF_BLOCK, BARRIER_OF_CLUSTER, BARRIER_OF_GRID } BarrierSpan;

// A synchronising operation of ir/op.h, or IR_OP_STORAGE_SYNC for any barrier of a whole block.
typedef struct {
    IrOp op;
    Site site;
    Instant at;
    int kind;                   // its IrEngine, IrFence or IrMeeting
    int mode;                   // its IrAwait, IR_MEET_* or BarrierSpan
    Storage *storage;           // of an mbarrier
    Term address;               // of an mbarrier, in bits; or a named barrier's number
    Term count;                 // of arrivals, threads or groups in flight; or a parity
    Term bytes;                 // expected or paid
    const Operation *operation; // that pays
} SyncEvent;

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
    Term entered;           // the path of every iteration
    size_t first, end;      // its accesses
    Term tested;            // the condition of a while loop; optional
    Term instance;          // tells its iterations apart, with those of the loops around
    const Loop *concurrent; // the innermost parallel or vectorized loop, itself included
    bool ends_early, skips; // its last iterations, or the rest of one
    bool may_write_out;     // some of its rounds, before TVM inserts barriers or prints it
    Term phase_after;
    Term leaving;                // the path on which a break or continue cuts an iteration short
    Term phase_before, barriers; // in the enclosing iteration before it, and in one of its own
    Term phase_step;             // from one iteration to the next; NULL if it is not known
    Map lanes;
};

enum { HARDWARE_INDICES = IR_THREAD_Z + 1 };

// A branch or a loop that may not run, by the numbers of its accesses.
typedef struct {
    size_t first, middle, end; // an else-branch starts in the middle
    bool has_else;
    bool has_barrier;        // that is written out, or may be inserted for an access outside
    bool refuses_barrier;    // TVM stops with an error where it would insert one
    unsigned queue_barriers; // that the walk had met before it
} Optional;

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
    uint32_t innermost; // a bit for each index that TVM may bind last
    unsigned warp_size;
    IrClusterShape cluster;
    VEC(Optional) optionals; // listed only where barriers are implicit
    VEC(const SyncEvent *) events;
    bool is_asynchronous;      // it has an operation, or an event other than the block's barrier
    bool explicit_barriers;    // TVM inserts none
    bool is_promised_barriers; // but another compiler does; see ir/team.h
    bool in_pass;              // one of several launches that a host loop is written out as
    Map passed; // each storage to the first buffer from outside through which it is reached
    Map called_allocations; // those of shared memory in the functions that it calls, so far
    bool syncs_warps, reads_active_mask;
    bool hides_warp_syncs; // some of those that may order a warp are not among its events
    bool joins_lanes;      // some call needs the lanes of a warp together
    bool has_handshakes;   // at mbarriers or named barriers
    bool roles_meet;       // at barriers of the block that stand in different places
    bool has_void_barrier; // one that some back end prints nothing for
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
    Term bits;             // its size, or NULL
    Term promised_bits;    // of a bare pointer, if what the kernel needs of it is bounded
    Term is_null;          // of an untyped parameter, once that is asked
    const Kernel *racy_in; // the first launch with a race on it that is not ruled out; optional
    Loop *loop;
    Kernel *kernel;
    const Block *block;
    uint32_t number;
    uint32_t allocated_at;      // variables before this id keep their values throughout its life
    bool escaped;               // it may be reached through a pointer that is not followed
    bool unfollowed;            // it stands for the target of a pointer that was not followed
    bool viewed;                // by some buffer
    bool free_strides;          // the caller chooses them
    bool is_bare;               // a parameter whose extents say nothing: see entry.c
    bool racy;                  // some race on it is not ruled out
    bool fills_view;            // all that its own buffer can name lies in it
    bool holds_total;           // of an all-reduce
    bool holds_shared_total;    // TVM may replace it by a cell of shared memory
    bool has_first_cell_stored; // of `warp` memory, so far
    bool tracked;               // it has had a cell, so far in the walk
    bool released;
    IrOp atomic;         // the last that updated it; IR_OP_UNMODELLED before any
    uint32_t writes;     // so far in the walk
    Interval overflowed; // its bits, up to `hi`, that may so far hold arithmetic which did not fit
    VEC(Cell) cells;
    VEC(size_t) accesses;
};

enum { MASK_READ = 1, MASK_WRITE = 2 };

typedef struct {
    Storage *storage;
    Term offset;  // in bits
    bool derived; // it is not the storage's own variable
    uint8_t mask; // of a tvm_access_ptr,
    bool single;  // and whether its extent is 1
    bool taken;   // by address_of
    Term vouched; // the bits of a bare parameter that a view on the way says exist; optional
} Pointer;

struct View {
    IrRef buffer;
    Pointer base;
    Term *shape;          // NULL for an extent that is not known
    Term *strides;        // in elements
    Term offset;          // in elements
    Term included;        // how much of the offset the indices hold already
    const View *source;   // of a matched buffer,
    Term *mins;           // and where in it the view starts
    const Kernel *kernel; // that declares it; optional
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
    bool across_threads;      // TVM makes an all-reduce of it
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
    Term phase;                   // as in a Instant,
    size_t rank;                  // likewise
    size_t events;                // of its kernel, before it in the text
    const Operation *operation;   // whose engine makes it; optional
    size_t statement;             // numbers the statements as they are walked
    const Scalarized *scalarized; // optional
    bool writes, atomic;
    bool spans_rows;   // a vector that may run on from its row into the next
    bool idle;         // a store of what it has just read from the same cell
    bool hidden;       // from the pass that inserts barriers
    bool forwarded;    // a read whose value is that of a store before it
    bool collective;   // a warp makes it together
    const char *vague; // why it only may happen, or NULL
} Access;

// The memory that a pointer says a call may touch. All sizes are in bits.
typedef struct {
    Site site;
    const Place *place;
    Storage *storage;
    Term offset, extent; // no extent for an opaque handle
    unsigned width;      // of an element
    TermVec strides; // the call's other integers, any of which may be the length of a tile's row

} Span;

// A sum, difference or product that steers.
typedef struct {
    Site site;
    const Place *place;
    Term exact, lane;
    Term within; // it matters only if this holds
    IrType type;
    bool is_stored; // in a variable, which may never steer again
    bool fits;      // as the walk has shown,
    Step step;      // by this method
} Arithmetic;

// A divisor, or a condition: of an assertion that is no precondition, or one that is marked as the
// same in all threads.
typedef struct {
    Site site;
    const Place *place;
    Term value, lane;
    Term overflows; // optional: when the quotient does not fit
} Operand;

typedef struct {
    Site site;
    const Place *place;
    Term value, min, extent; // the last two are NULL without a domain
} AxisValue;

// A view whose buffer has an offset_factor.
typedef struct {
    Site site;
    const Place *place;
    const View *view;
} Alignment;

// An address that an instruction needs to be a multiple of `bytes`.
typedef struct {
    Site site;
    const Place *place;
    Pointer pointer;
    int64_t bytes;
} AlignedAddress;

typedef struct {
    Site site;
    const Place *place;
    Storage *storage;
    size_t before; // the accesses that come before it in the text
} Release;

// A call, attribute or use of a pointer whose acts of these kinds have all become other facts.
typedef struct {
    IrRef node;
    Acts acts;
} Modelled;

// Something that is not modelled, and may stand for any of these acts.
typedef struct {
    IrRef function;
    Site site;
    Acts acts;
    const char *reason;
} Doubt;

// A condition that the caller must meet, where it stands.
typedef struct {
    const Place *place;
    Term condition;
    bool traps; // otherwise, so that nothing after it runs
} Precondition;

typedef struct {
    Site site;
    const Place *place;
} Spot;

// A barrier, or an all-reduce.
typedef struct {
    Site site;
    const Place *place;
    TermVec groups; // of an all-reduce: threads that differ in these digits don't combine
    bool in_warp;   // so each group needs only its own threads
    bool may_be_in_warp;
} Barrier;

// A value that steers, or goes where it is not followed.
typedef struct {
    Term value;
    const Place *place;
} Use;

// A variable that is 1 on some back ends and 0 on others. What turns on it is unknown.
typedef struct {
    Term side;
    const char *reason;
} Disagreement;

// An obligation that its rule could not decide.
typedef struct {
    IrRef function;
    Rule rule;
    Site site;
    const char *reason;
    bool beyond_running; // it turns on the back end, or on something else that no run shows
} Open;

// A line on a parameter's elements, which the report lists if a proof used it.
typedef struct {
    const char *text;
    bool used;
} ContractLine;

typedef struct Facts {
    Arena *arena; // scratch: what goes into the verdicts is made in `results`
    Arena *results;
    Terms *terms;
    Prover *prover;
    IrRef module, entry;
    const CheckOptions *options;
    bool never_overflows; // for drafting a contract: nothing may be proved from such facts
    const char *error;
    Term given;         // everywhere
    TermVec sizes;      // in the order of a witness
    Map bounded;        // the sizes that an option or the hardware bounds
    uint32_t body_from; // variables before this id are the caller's
    IrClauses clauses;  // its contract
    Contract *contract; // optional: its part on elements, from
    VEC(ContractLine *) lines;
    VEC(Precondition) preconditions;
    VEC(Access) accesses;
    VEC(Access) addresses; // of elements that are not touched
    VEC(Span) spans;
    VEC(Arithmetic) arithmetic;
    VEC(Operand) divisors, assertions, uniforms;
    VEC(AxisValue) axes;
    VEC(Alignment) alignments;
    VEC(AlignedAddress) aligned_addresses;
    VEC(Release) releases;
    VEC(Modelled) modelled;
    VEC(Doubt) doubts;
    VEC(Disagreement) disagreements;
    VEC(Storage *) storages;
    VEC(Loop *) loops;
    VEC(Kernel *) kernels;
    VEC(const struct StateFunction *) states;
    unsigned inductions,
        unrollings; // calls of a solver for invariants, and what this rule has unrolled
    const struct StoredBounds *stored; // optional: see stored.c
    Spending unrolled;                 // unrolling has a budget of its own
    VEC(Use) uses;
    VEC(Barrier) barriers;
    VEC(Spot) peers;            // pointers into the shared memory of another block
    VEC(Spot) partial_shuffles; // in a warp that may lack some lanes
    Map likenesses;             // of kernels, for races/alike.c
    Map orders;                 // of kernels, for order/
    bool order_is_suspect;      // some kernel's waits and arrivals do not fit together
    Model *suspect_sizes;       // at which some read finds its cell unwritten; optional
    Model *stores_meet;         // in which two hit one cell, with values that are not known;
    Term meeting_blocks[2];     // optional, as are the numbers of their blocks
    bool runs_otherwise;        // once TVM has lowered it, than in a run of it
    bool mixes_atomics;         // on one storage, so that a run shows only one of their orders
    bool incomplete;            // part of the code was not walked
    Ledger ledger;
    VEC(Open) open;           // unknown so far; a run may settle them
    VEC(Verdicts *) verdicts; // of each function that was reached,
    Map verdicts_of;          // and by that function
} Facts;

// Walks `facts->entry`. The fields up to `options` are the caller's to set.
void facts_gather(Facts *facts);

Verdicts *facts_verdicts(Facts *facts, IrRef function);
void facts_prove(Facts *facts, const Place *place, Rule rule, Step step);
void facts_leave_open(Facts *facts, const Place *place, Rule rule, Site site, const char *reason);
// A doubt about the whole function, which reaches every rule.
void facts_give_up(Facts *facts, const char *reason);
// The condition of the disagreement with this reason.
Term facts_disagreement(Facts *facts, const char *reason);
void facts_assume(Facts *facts, const Place *place, const char *assumption);

// Whether some input meets all that is given, and the contract.
SolutionKind facts_find_input(Facts *facts);

// All that is known to hold at a place, soft guards aside.
Term facts_at(Facts *facts, const Place *place);
// Looks for arguments with which no iteration has the fault.
SolutionKind facts_solve_avoiding(Facts *facts, Term fault);

// Whether it is no S-TIR and not yet lowered, so that TVM's pipeline for TIRx may be meant.
bool may_be_built_as_tirx(IrRef function);
bool awaits_barriers(const Kernel *kernel); // that a pass will insert; false for NULL

// Whether `outer` is `inner` or a loop around it. NULL stands for the whole function.
bool loop_encloses(const Loop *outer, const Loop *inner);
const Loop *loop_common(const Loop *a, const Loop *b);
// Whether it has a write of the storage, or a read.
bool loop_touches(const Facts *facts, const Loop *loop, const Storage *storage, bool writes);

// Whether its iterations run in order.
bool loop_is_serial(const Loop *loop);

// The conjuncts of the path that mention the variable.
Term conjuncts_with(Terms *terms, Term var, Term path);
bool counter_feeds(Terms *terms, const Counter *counter, Term term);
// Whether the term depends on which thread of a block evaluates it.
bool kernel_thread_feeds(Terms *terms, const Kernel *kernel, Term term);
bool kernel_innermost_feeds(Terms *terms, const Kernel *kernel, Term term);
bool kernel_has_full_warps(Terms *terms, const Kernel *kernel);
IrRef pipeline_stages(
    IrRef statement); // of a loop that TVM is to make a software pipeline, or NULL
bool loop_is_virtual(const Loop *loop);
// A thread's number in its block.
Term kernel_thread(Terms *terms, const Kernel *kernel);
Term kernel_threads(Terms *terms, const Kernel *kernel); // of a block
// What a term without opaque parts is in the thread of that number. NULL if the block's extents are
// not constant.
Term kernel_in_thread(Terms *terms, const Kernel *kernel, Term term, Term thread);
// Whether threads that differ in this index never share the storage, though it is a warp's.
bool is_another_warps(const Kernel *kernel, const Storage *storage, IrThread index);

// That the sizes which nothing bounds are small; 1 if the two terms mention none.
Term facts_small_sizes(Facts *facts, Term a, Term b);
unsigned stored_bits(IrType type);
// What a matched buffer is part of in the end; any other view, or NULL, as it is.
const View *view_root(const View *view);
// In elements of the view, from its base.
Term view_position(Terms *terms, const View *view, const Term *indices);
// Indices into a matched buffer as indices into its source.
Term *source_indices(Terms *terms, const View *view, const Term *indices);
void block_declare(Terms *terms, Block *block, Region region);
bool block_encloses(const Block *outer, const Block *inner);
const char *storage_name(const Storage *storage);

// The row-major element of its buffer, for an access that has a view.
Term access_cell(Terms *terms, const Access *access);

const char *arithmetic_fits_text(Arena *arena, const Arithmetic *arithmetic);
// Of a store, only its target.
const char *access_text(Arena *arena, const Access *access);

// An expression for a message.
const char *facts_brief(Arena *arena, IrRef node);

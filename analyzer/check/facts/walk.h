// The state of the walk that gathers the facts, shared by its files.
#pragma once

#include "analyzer/check/facts/facts.h"
#include "analyzer/check/facts/state/recurrence.h"
#include "analyzer/check/facts/survey.h"
#include "analyzer/check/facts/symbols.h"

typedef struct Reread Reread;
typedef struct LoadedWindow LoadedWindow;
typedef struct Split Split;
typedef VEC(const Split *) Splits;

// What a variable or a buffer stands for.
typedef struct {
    Term term, lane;
    Pointer pointer;
    const View *view;
    const Reread *rereads; // optional
    const Reread *loads;   // that a bound integer was computed from; optional
    const Splits *splits;  // the floor divisions in its definition; optional
    bool is_one_of_passes; // of a loop that is walked once for each value of this variable
    bool is_called;        // its definition has a call with effects
    bool seems_fixed;      // to compaction, which follows only bindings of int32 and int64
} Meaning;

// A path on which a break, continue, return or trap has left the code ahead.
typedef struct {
    Term path;
    enum { EXIT_LOCAL, EXIT_THREAD, EXIT_PROGRAM } reach;
    bool continues;
} Exit;

// What the host asks for when it calls a device kernel. Each may be NULL.
typedef struct {
    Term extents[HARDWARE_INDICES];
    Term shared_bytes;
} LaunchRequest;

typedef struct {
    IrRef node;
    const Meaning *meaning;
} Shadowed;

// What the walk keeps for the variables of loops: see state/.
typedef struct {
    VEC(Storage *) tracked;    // that have had a cell
    IrVec variables;           // their pointers,
    Map is_variable, searched; // and the functions that they were looked for in
    Recurrence *rehearsed;     // the outermost loop of a rehearsal; optional
    unsigned carrying;         // the loops around that carry variables
    unsigned misfits;          // arithmetic on inputs that was not shown to fit under invariants
    bool in_pass;              // of a loop that is walked once for each iteration
    VEC(Use) outcomes;         // what holds after the loops that have ended in this iteration
} LoopState;

typedef struct {
    Term dividend, divisor;
    Term around; // the path of the innermost scope around it that is still open
} GuardedDivision;

// The one being walked, on the path `before` and `fails`.
typedef struct {
    IrRef next;
    Term before, fails, path;
} ElseBranch;

// What compaction may take from the guards around a place. Both are optional.
typedef struct {
    const Splits *splits; // in their orderings
    const Reread *loads;  // behind their bindings
} Guards;

typedef struct Walk Walk;

// The handlers of nodes recurse only through these, so the files of the walk form no cycle.
typedef struct {
    Term (*value)(Walk *w, IrRef expr);
    Pointer (*pointer)(Walk *w, IrRef expr);
    void (*statement)(Walk *w, IrRef statement);
} Dispatch;

struct Walk {
    Facts *facts;
    Arena *arena;
    Terms *terms;
    Survey survey;
    Dispatch dispatch;
    ElseBranch otherwise;
    Place place;
    const Place *kept; // the last copy of the place
    IrRef statement;
    size_t statement_count;
    IrRef expansion;           // the one being walked
    size_t unrolled_statement; // the last that doubt_unrolled_barrier looked at
    Term by_lanes;        // the control, if a vectorized loop may run this statement lane by lane
    Term phase;           // see Instant
    size_t rank;          // likewise
    Operation *operation; // being walked; optional
    VEC(Exit) exits;
    LoopState state;
    Map meanings;
    Map promised; // a scalar argument to the Interval that the contract gives it
    Map unstated; // an extent of a bare pointer to its parameter
    VEC(Shadowed) shadowed;
    Map memo, lets; // of expressions, within one `moment`
    size_t moment;
    size_t records;       // accesses and obligations so far
    Map arithmetic;       // each machine integer to its Site
    Map tried;            // casts of floats, to the same with their true range
    VEC(Use) held;        // see uses.c
    uint64_t vain_labour; // of the prover, on arithmetic that it did not show to fit
    size_t unknown_count;
    Map lanes;
    VEC(GuardedDivision) divisions;
    Map pools;       // a device kernel to its allocation of dynamic shared memory
    Map warp_shares; // see warp_memory.c
    Map plain_if;    // a remainder to the condition under which TVM bounds it rightly
    Map alias_root;  // a storage to the pointer that its accesses start from, or to itself
    VEC(LoadedWindow *) windows; // see loaded_windows.c, as for the next
    Map window_of;
    Map cached;           // see cached_operands.c
    const Reread *tested; // the loads in the conditions around, as note_tested gives them
    struct {
        IrRef function; // the last that was searched for a pragma that unrolls
        bool has_pragma;
    } unrolling;
    Map beliefs; // see misread.c
    Map splits;  // a floor division to its latest Split
    Guards guards;
    bool has_negative_divisor; // so far
    bool has_partition_hint;   // by an attribute so far, or a thread binding around
    Map promoted;              // see arithmetic.c
    Term promotes;             // whether the back end computes narrow integers as int
    Term vscale;
    Term warp_guards; // the last that were shown to hold alike in a whole warp
    Term offset_reading;
    Map totals;       // a buffer to the Block that has reduced into it across this launch's threads
    Block *declaring; // while its regions are evaluated
    IrVec callers;
    const LaunchRequest *launch; // of the function being walked; optional
    size_t budget;               // nodes left to visit
    unsigned arms;               // of if_then_else, around what is being evaluated
    unsigned operators;          // printed ones, likewise
    unsigned formulas;           // intrinsics that stand for an expression, likewise
    unsigned differences;        // of integers, likewise
    unsigned queue_barriers;     // so far: see doubt_queue_barrier
    unsigned depth;              // of the recursion
    unsigned quiet; // positive while evaluating what does not run, such as a declared region
    uint32_t symbol_count;
};

typedef struct {
    Place place;
    size_t shadowed;
    const Reread *tested;
    Guards guards;
} Scope;

// Adds to one of the facts' lists, unless what is being evaluated does not run.
#define RECORD(w, list, ...)                                                                       \
    ((w)->records++, (w)->quiet ? (void)0 : VEC_PUSH((w)->arena, (w)->facts->list, __VA_ARGS__))

// Each file below calls only those above it.

// ---- scope.c
Scope scope_open(const Walk *w);
void scope_close(Walk *w, const Scope *scope);
const Meaning *look_up(const Walk *w, IrRef node);
void give_meaning(Walk *w, IrRef node, Meaning meaning);
void guard(Walk *w, Term condition);
void know(Walk *w, Term invariant);
const Place *here(Walk *w);
Instant next_instant(Walk *w);
Site site_of(const Walk *w, IrRef node);
// False once the walk has run out of nodes or depth.
bool may_visit(Walk *w);
// The one way to say that something is not modelled. It reaches every rule that judges such acts
// at that node, and no run can lift it.
void doubt(Walk *w, IrRef node, Acts acts, const char *reason);
// For code that TVM turns into something else than it says. Neither a proof nor an error can rest
// on what follows in the scope, nor on a run.
void doubt_meaning(Walk *w, IrRef node, const char *reason);
// Whether the threads of a block may disagree on the condition.
bool differs_by_thread(Walk *w, Term condition);
// Without this, a call, an attribute or a use of a pointer stays unknown in the ledger.
void note_modelled(Walk *w, IrRef node, Acts acts);

// ---- printing.c
bool prints_source(const Walk *w); // the back end of the code here
void doubt_name(Walk *w, IrRef var);
void doubt_long_literal(Walk *w, IrRef shift); // of 32 bits, to the left

// ---- loop_rewrites.c
void note_partition_hint(Walk *w, IrRef attribute);
bool has_partition_hint(const Walk *w, IrRef loop);
bool may_peel_rounds(Walk *w, IrRef loop); // for a software pipeline or a partition
bool counts_from_zero_by_one(IrRef loop);
bool may_be_unrolled(Walk *w, IrRef loop, Term count);
Term path_before_unrolling(Walk *w); // into the outermost such loop around; NULL if there is none

// ---- lanes.c
// The lane that the terms of a vector of this type speak of; 0 for a scalar.
Term lane_of(Walk *w, IrType type);
Term at_lane(Walk *w, Term term, Term lane, Term wanted);
Term vscale_of(Walk *w);
bool may_mask(const Walk *w); // as ir_target_may_mask; a callee may get its caller's target
Term unknown_value(Walk *w, IrType type);
const Loop *vectorized_loop(const Walk *w); // around the place, or NULL
// As TVM's vectoriser sees it, by the variables that it mentions.
bool differs_by_lane(Walk *w, IrRef expr);
bool becomes_vector(Walk *w, IrRef expr); // or is one
// For Scalarized, of an expression that differs by lane.
Term lane_control(Walk *w, IrRef expr, Term value);
const Scalarized *scalarize(Walk *w, Term control);
// A vectorized loop runs a statement whose control differs by lane one lane after another.
void note_control(Walk *w, IrRef expr, Term value);

// ---- reread.c, loaded_windows.c, stale_bounds.c, cached_operands.c
// The list with the loads of `expr`, which is optional.
const Reread *note_rereads(Walk *w, const Reread *list, IrRef expr);
void attach_rereads(Walk *w, IrRef var, const Reread *list); // to a variable just defined
void doubt_rereads(Walk *w, const Reread *list);
void attach_loads(Walk *w, IrRef var, IrRef value); // to a variable just bound
void note_guard_loads(Walk *w, IrRef condition);    // until the scope closes
bool loads_behind(Walk *w, IrRef expr);             // itself, or in the bindings that it mentions
void note_window(Walk *w, const Access *access);    // of an allocation that TVM may shrink
void doubt_windows(Walk *w);                        // after the walk
// Until the scope closes: the loads that the condition bounds, and that `code` may write.
void note_tested(Walk *w, IrRef condition, IrRef code);
const Reread *renew_tested(Walk *w, const Reread *list); // for an arm that follows another's stores
bool has_stale_bounds(Walk *w, IrRef expr);
bool is_integer_difference(IrRef expr);
bool is_printed_operator(Walk *w, IrRef expr); // a binary one, which the simplifier will not remove
// After what made the accesses from `first_access` on: the index of a gather or a scatter, which
// `keeps` them, or a scatter's value; and any expression.
void note_cached_loads(Walk *w, IrRef access, size_t first_access, bool keeps);
void note_cached_operands(Walk *w, IrRef expr, size_t first_access);

// ---- trail.c
// Binds a variable, and notes it in the trail. `expr` is optional.
void define_value(Walk *w, IrRef var, IrRef expr, Term term, bool shown);
void note_iteration(Walk *w, Term number); // of a while loop
void note_value(Walk *w, IrRef expr, Term term);

// ---- uses.c
void hold_value(Walk *w, Term value);
void use_value(Walk *w, Term value);
void use_held(Walk *w, size_t from);
// After `expr` was evaluated. It is `exact` if nothing in it was replaced by an unknown value.
void pass_on_held(Walk *w, size_t from, IrRef expr, Term result, bool exact);

// ---- overflow.c: leaves no machine integer in the term.
Term settle(Walk *w, Term term, bool steers);

// ---- misread.c
void note_stored_integer(Walk *w, const Access *store, IrType type, Term value);
void note_loaded_integer(Walk *w, const Access *load, IrType type, Term value);
bool may_have_overflowed(Walk *w, Term value);
bool is_surely_misbounded(const Walk *w, Term term);
Term believed_cast(Walk *w, IrRef cast, Term operand,
                   Term result); // the result, or as for the next
// The `real` result of an operation on two integers of the type, or what TVM may make of it.
Term misbounded_value(Walk *w, IrRef expr, IrOp op, IrType type, const Term *operands, Term real);
Term believed_choice(Walk *w, Term condition, Term first, Term second); // a term_choice
// The `real` result of a division or remainder that truncates, or what TVM may make of it.
Term truncated_lanes(Walk *w, IrRef division, Term dividend, Term real);

// ---- flattening.c
void note_split(Walk *w, IrRef division, Term dividend, Term divisor); // of a floor division
const Splits *splits_in(Walk *w, IrRef expr); // which was just evaluated; NULL for none
void doubt_flattening(Walk *w, IrRef access);
void note_guard_splits(Walk *w, IrRef condition);
bool has_misread_digits(Walk *w, const Access *access); // for the bounds of its allocation

// ---- state/variables.c
bool is_variable(Walk *w, const Storage *storage);
bool bears_on_variables(Walk *w, IrRef statement);

// ---- webgpu_doubts.c, allocation_doubts.c
void doubt_webgpu_access(Walk *w, const Access *access);
void doubt_webgpu_integer(Walk *w, IrRef node, Term value);
void doubt_webgpu_grid(Walk *w); // of the kernel that was just launched
// For an operation whose `result` TVM bounds rightly only if `is_plain` holds of its operand.
void note_misbounded(Walk *w, Term result, Term operand, Term is_plain);
void note_fixed_binding(Walk *w, IrRef var, IrRef value); // just made
bool may_become_float32(IrType type);
void doubt_retyped_allocations(Walk *w); // after the walk
void doubt_index_bounds(Walk *w, IrRef access, const Storage *storage,
                        Term index);                                    // not yet settled
void doubt_allocation(Walk *w, const Access *access, bool is_expanded); // by an intrinsic

// ---- contents.c, thread_doubts.c, warp_memory.c, touch.c
bool is_private(const Walk *w, const Storage *storage); // so that a store to it can be tracked
bool cell_holds(Walk *w, const Storage *storage, const Cell *cell);
Term cell_value(Walk *w, Storage *storage, Cell cell); // at its address now, or NULL
void put_cell(Walk *w, Storage *storage, Cell cell, Term value);
// As a store here would, if `before` was the last one.
void update_cell(Walk *w, Storage *storage, Cell before, Term value);
// What a loop's variable gets. It steers, so it has no machine integers left.
Term variable_value_of(Walk *w, Term value, IrType type);
void look_up_contents(Walk *w, Access *read, IrType type); // sets its value, if that is known
void note_store(Walk *w, const Access *write, IrType type);
void doubt_threads(Walk *w, const Access *access, bool is_expanded); // by an intrinsic
bool differs_in_warp(Walk *w, Term term);
void doubt_warp_memory(Walk *w, const Access *access);
void doubt_device_region(Walk *w, IrRef body); // which becomes one kernel
void touch(Walk *w, Access access);
void doubt_lane_operand(Walk *w, Term value); // that an expansion binds
// For a vague access: any of `bits` from its address, which a span must bound.
void touch_within(Walk *w, Access access, Term bits);
// For a vague access: any of its storage, or beyond. That is a doubt.
void touch_anywhere(Walk *w, Access access);

// ---- visit.c
Term value_of(Walk *w, IrRef expr);
// The value of an index, an extent or a guard, whose arithmetic must not overflow.
Term steering_value(Walk *w, IrRef expr);
// The value of what does not run, such as a declared region: it has no obligations.
Term declared_value(Walk *w, IrRef expr);
// The value of what is bound or stored; NULL if it has another type.
Term carried_value(Walk *w, IrRef expr, IrType type);
void note_guard(Walk *w, IrRef condition); // just evaluated, until the scope closes
Pointer pointer_of(Walk *w, IrRef expr);
void walk_statement(Walk *w, IrRef statement);
// What the statement defines, assumes or guards lasts until the caller closes its scope.
void walk_in_scope(Walk *w, IrRef statement);
// Returns the barriers that the statement passes, and leaves the phase as it was.
Term walk_under(Walk *w, Term condition, IrRef statement);

// ---- by_lanes.c
void note_by_lanes(Walk *w, Term control);             // as for Scalarized
void note_operands_in_lanes(Walk *w, IrList operands); // of a node that can't be vectorized
void doubt_mask_bounds(Walk *w, IrRef node, Term base, Term limit);
void doubt_mask(Walk *w, IrRef condition); // of a branch, before its control is noted
void doubt_predicate(Walk *w, IrRef access);
bool stores_since(const Walk *w, size_t first_access);
// After a call that made the accesses from `first_access` on.
void doubt_repeated_operand(Walk *w, size_t first_access); // of a ramp or a broadcast
void note_call_in_lanes(Walk *w, IrRef call, size_t first_access);

// ---- rounding.c: an integer that floats compute from loop variables, with the range that trying
// them all shows.
Term with_tried_range(Walk *w, Term cast);
// A float, or what a back end prints of it. Arithmetic is tried with an error of its own.
Term literal_value(Walk *w, IrRef literal, bool is_in_arithmetic);

// ---- partitions.c
void doubt_hinted_cut(Walk *w, IrRef expr); // of any binary operator
void doubt_likely_cuts(Walk *w, IrRef condition);

// ---- narrowing.c
Term narrowed_shift(Walk *w, IrRef expr, Term a, Term count, Term shifted); // to the right
void doubt_narrowed_remainder(Walk *w, IrRef expr, Term a, Term b);
void doubt_narrowed_count(Walk *w, IrRef call, IrType type, Term operand); // of leading zeros
void doubt_narrowed_operands(Walk *w, IrRef expr, const IrRef *operands, Term result); // two

// ---- arithmetic.c, choices.c, promises.c
Term operation_value(Walk *w, IrRef expr, IrOp op, const IrRef *operands, size_t count);
// After an operand that made the accesses from `middle` on, and followed those from `first`. All
// began at that `moment`.
void doubt_operand_order(Walk *w, size_t moment, size_t first, size_t middle);
Term narrowed_value(const Walk *w, Term value); // as a store leaves it
Term named_value(Walk *w, Term value);          // as a binding or a parameter does
Term cast_value(Walk *w, IrRef cast);
Term gpu_scalar_value(Walk *w, IrRef call);
// `exact` as a value of the node's type. If it `wraps` by definition, that is no fault.
Term machine_value(Walk *w, IrRef node, Term exact, bool wraps);
// Whether it fits the node's type, if need be by an assumption on the sizes.
bool is_exact_as(Walk *w, IrRef node, Term value);
Term branch_value(Walk *w, IrRef condition, IrRef then, IrRef otherwise, bool lazy);
// That the condition, whose truth is `holds`, fails, as TVM's simplifier may write it.
Term negated_value(Walk *w, IrRef condition, Term holds);
Term logic_value(Walk *w, IrRef expr);
void walk_assertion(Walk *w, IrRef statement);
void walk_assumption(Walk *w, IrRef condition);
void walk_trap(Walk *w);

// ---- storage.c, views.c, allocations.c, matches.c, layout_doubts.c, access.c
Storage *new_storage(Walk *w, IrRef pointer);
Pointer allocate(Walk *w, IrRef pointer, IrRef allocation);
Pointer stray_pointer(Walk *w, IrRef expr);
void release(Walk *w, IrRef node, IrRef pointer);
// NULL if nothing binds it, as in a device kernel's view.
Term stated_extent(Walk *w, IrRef extent, bool steers);
const View *view_of(Walk *w, IrRef buffer);
Term vouched_bits(Walk *w, const View *view); // see Pointer
void size_storage(Walk *w, Storage *storage, IrRef buffer);
void note_alignment(Walk *w, IrRef statement, const View *view);
void walk_alloc(Walk *w, IrRef statement);
void walk_decl(Walk *w, IrRef statement);
void walk_match(Walk *w, IrRef statement);
void doubt_moved_layout(Walk *w, IrRef match, IrRef body); // after that
void doubt_layout(Walk *w, const Access *access);
Term load_value(Walk *w, IrRef load);
void walk_store(Walk *w, IrRef store);
void walk_atomic(Walk *w, IrRef call);
// The thread's own use of an mbarrier. Its storage is NULL if that is not modelled.
Access touch_mbarrier(Walk *w, IrRef element, bool writes);
Pointer element_address(Walk *w, IrRef load);

// ---- state/rehearsal.c, state/summary.c
typedef struct Rehearsal Rehearsal;
// NULL if the loop carries no variables. A while loop has no `count`.
Recurrence *recurrence_open(Walk *w, IrRef node, Term count);
Rehearsal *rehearsal_begin(Walk *w, Recurrence *root);
void rehearse_head(Walk *w, Recurrence *recurrence);
void rehearse_tail(Walk *w, Recurrence *recurrence, size_t exits); // from this exit on
void rehearsal_end(Walk *w, const Rehearsal *saved);
void summary_enter(Walk *w, const Recurrence *recurrence, Term iteration);
void summary_leave(Walk *w, const Recurrence *recurrence);

// ---- clusters.c, all within a kernel
bool differs_by_block(Walk *w); // whether a thread gets here
void doubt_partial_clusters(Walk *w);
Term cluster_index(Walk *w, IrThread axis);
Term cluster_rank(Walk *w, IrList pointer); // which may be empty
Term cancelled_cluster(Walk *w, IrRef call);
Pointer peer_pointer(Walk *w, IrRef call);

// ---- counter.c, kernel.c, pipelines.c, loop_doubts.c, loops.c, across_threads.c, blocks.c
// Guards what follows with its bounds. `vars` are those that will be bound to it. The rounds of
// a pipeline are counted, which takes a counter that is not `split` into digits.
Counter new_counter(Walk *w, IrList vars, Term extent, bool split);
// `condition` has made the accesses from `first_access` on; a for loop has none.
Optional open_optional(Walk *w, IrRef condition, size_t first_access);
void close_optional(Walk *w, Optional optional, Term barriers);
void walk_thread_binding(Walk *w, IrRef node);
void doubt_loop_or_binding(Walk *w, IrRef loop);
// For a wait on a queue, which each thread makes `count` times here.
void doubt_queue_barrier(Walk *w, IrRef node, Term count);
void doubt_pipeline(Walk *w, IrRef loop, Term count);
void doubt_saved_versions(Walk *w, const Loop *loop);              // once it is walked
void doubt_staged_copy(Walk *w, IrRef block, size_t first_access); // after its accesses
void doubt_loop(Walk *w, IrRef loop, Term *count);                 // which may change the count
void walk_for(Walk *w, IrRef node);
void walk_while(Walk *w, IrRef node);
Term reduce_value(Walk *w, IrRef reduce);
// `runs` is the block's predicate, and `first` the condition of its init.
void doubt_across_threads(Walk *w, const Block *block, Term runs, Term first);
void walk_block(Walk *w, IrRef node);

// ---- callee.c, shuffles.c, collectives.c, events.c, foreign.c, calls.c
bool warp_is_together(Walk *w); // a thread gets here only with all the others of its warp
bool threads_are_together(Walk *w, unsigned count); // likewise, of whole warps
void walk_block_barrier(Walk *w, IrRef call, BarrierSpan span);
bool walk_event(Walk *w, IrRef call);
void enter_team_mark(Walk *w, IrRef mark); // teams.c
void walk_operation(Walk *w, IrRef attr);
// False, or NULL, if the call is not of their kind or has a form that is not modelled.
bool walk_module_call(Walk *w, IrRef call);
Term warp_value(Walk *w, IrRef call);
Term collective_value(Walk *w, IrRef call);
Term foreign_value(Walk *w, IrRef call);
Term null_test_value(Walk *w, IrRef call);
Term foreign_node_value(Walk *w, IrRef node);
Term call_value(Walk *w, IrRef call);

// ---- clauses.c
bool clause_is_on_scalars(Arena *arena, const IrClause *clause);
// One on elements needs the parameters' storages.
void walk_clause(Walk *w, const IrClause *clause);

// ---- pointers.c, value.c, statement.c: the dispatchers.
Pointer compute_pointer(Walk *w, IrRef expr);
void bind_variable(Walk *w, IrRef binding);
Term compute_value(Walk *w, IrRef expr);
void dispatch_statement(Walk *w, IrRef statement);

// The values that ranges allow a term under what is known at this place.
static inline Interval bounds_here(Walk *w, Term term) {
    return ranges_bounds(w->facts->prover, facts_at(w->facts, &w->place), term);
}

// The state of the walk that gathers the facts, shared by its files.
#pragma once

#include "analyzer/check/facts/facts.h"
#include "analyzer/check/facts/survey.h"
#include "analyzer/check/facts/symbols.h"

// What a variable or a buffer stands for.
typedef struct {
    Term term, lane;
    Pointer pointer;
    const View *view;
} Meaning;

typedef struct {
    IrRef node;
    const Meaning *meaning;
} Shadowed;

typedef struct {
    Facts *facts;
    Arena *arena;
    Terms *terms;
    Survey survey;
    Place place;
    const Place *kept; // the last copy of the place
    IrRef statement;
    size_t statement_count;
    bool by_lanes; // a vectorized loop can't run this statement for all lanes at once
    Term phase;    // see Access
    TermVec exits; // the paths on which a break, continue or return has left the code ahead
    Map meanings;
    VEC(Shadowed) shadowed;
    Map memo, lets; // of expressions, within one `moment`
    size_t moment;
    size_t records; // accesses and obligations so far
    Map arithmetic; // each machine integer to its Site
    Map tried;      // casts of floats, to the same with their true range
    Map bounded;    // the sizes that an option bounds
    VEC(Use) held;  // see uses.c
    size_t unknown_count;
    Map lanes;
    Term vscale, offset_reading;
    Block *declaring; // while its regions are evaluated
    IrVec callers;
    size_t budget;  // nodes left to visit
    unsigned depth; // of the recursion
    unsigned quiet; // positive while evaluating what does not run, such as a declared region
    uint32_t symbol_count;
} Walk;

typedef struct {
    Place place;
    size_t shadowed;
} Scope;

// ---- scope.c
Scope scope_open(const Walk *w);
void scope_close(Walk *w, const Scope *scope);
const Meaning *look_up(const Walk *w, IrRef node);
void give_meaning(Walk *w, IrRef node, Meaning meaning);

// Binds a variable, and notes it in the trail. `expr` is optional.
void define_value(Walk *w, IrRef var, IrRef expr, Term term, bool shown);
void note_value(Walk *w, IrRef expr, Term term);
void guard(Walk *w, Term condition);
const Place *here(Walk *w);
Site site_of(const Walk *w, IrRef node);

// False once the walk has run out of nodes or depth.
bool may_visit(Walk *w, IrRef node);
void leave_open(Walk *w, Rule rule, IrRef node, const char *reason);
void add_demand(Walk *w, Claim *claim, Demand demand);

// Counts a claim without demands as proved, and keeps any other for the prover.
void state_claim(Walk *w, Claim *claim);

// ---- value.c
Term value_of(Walk *w, IrRef expr);

// The lane that the terms of a vector of this type speak of; 0 for a scalar.
Term lane_of(Walk *w, IrType type);
Term vscale_of(Walk *w);
Term unknown_value(Walk *w, IrType type);
Term branch_value(Walk *w, IrRef condition, IrRef then, IrRef otherwise, bool lazy);
void bind_variable(Walk *w, IrRef var, IrRef value);

// ---- uses.c
void hold_value(Walk *w, Term value);
void use_value(Walk *w, Term value);
void use_held(Walk *w, size_t from);

// The value of what is bound or stored; NULL if it has another type.
Term carried_value(Walk *w, IrRef expr, IrType type);

// After `expr` was evaluated. It is `exact` if nothing in it was replaced by an unknown value.
void pass_on_held(Walk *w, size_t from, IrRef expr, Term result, bool exact);

// ---- arithmetic.c
Term operation_value(Walk *w, IrRef expr, IrOp op, const IrRef *operands, size_t count);
Term cast_value(Walk *w, IrRef cast);

// `exact` as a value of the node's type. If it `wraps` by definition, that is no fault.
Term machine_value(Walk *w, IrRef node, Term exact, bool wraps);

// ---- overflow.c: both leave no machine integer in the term.

// The value of an index, an extent or a guard, whose arithmetic must not overflow.
Term steering_value(Walk *w, IrRef expr);
Term settle(Walk *w, Term term, bool steers);

// The value of what does not run, such as a declared region: it has no obligations.
Term declared_value(Walk *w, IrRef expr);

// ---- memory.c
Storage *new_storage(Walk *w, IrRef pointer);
Pointer pointer_of(Walk *w, IrRef expr);
const View *view_of(Walk *w, IrRef buffer);
unsigned stored_bits(IrType type);
void size_storage(Walk *w, Storage *storage, IrRef buffer);
Term element_position(Walk *w, const View *view, const Term *indices);

// Indices into a matched buffer as indices into its source.
Term *source_indices(Walk *w, const View *view, const Term *indices);
void demand_aligned(Walk *w, IrRef statement, const View *view);
void walk_alloc(Walk *w, IrRef statement);
void walk_decl(Walk *w, IrRef statement);
void walk_match(Walk *w, IrRef statement);

// ---- access.c, bounds.c
Term load_value(Walk *w, IrRef load);
void walk_store(Walk *w, IrRef store);
Pointer element_address(Walk *w, IrRef load);

void record_access(Walk *w, Access access);

// Checks that an access stays in its storage, and records it.
void touch(Walk *w, Access access);

// Records that any of `bits` from the address may be touched; without `bits`, any of the storage.
void touch_vaguely(Walk *w, Access access, Term bits);
void demand_inside(Walk *w, Claim *claim, const Access *access);

// ---- contents.c
void look_up_contents(Walk *w, Access *read, IrType type); // sets its value, if that is known
void note_store(Walk *w, const Access *write, IrType type);

// ---- calls.c, callee.c, collectives.c, foreign.c, tiles.c
Term call_value(Walk *w, IrRef call);
Term foreign_value(Walk *w, IrRef call);
Term unmodelled_value(Walk *w, IrRef node, IrList operands, const char *reason);

// False, or NULL, if the call is not of their kind or has a form that is not modelled.
bool walk_module_call(Walk *w, IrRef call);
Term collective_value(Walk *w, IrRef call);
bool walk_tile_call(Walk *w, IrRef call);
void assume_copies_land(Walk *w);

// ---- statement.c, loops.c, blocks.c
void walk_statement(Walk *w, IrRef statement);
void walk_assumption(Walk *w, IrRef condition);
void stop_unless(Walk *w, Term holds); // the whole call ends here otherwise

// What the statement defines, assumes or guards lasts until the caller closes its scope.
void walk_in_scope(Walk *w, IrRef statement);

// Returns the barriers that the statement passes, and leaves the phase as it was.
Term walk_under(Walk *w, Term condition, IrRef statement);
bool differs_by_lane(Walk *w, Term control);
void note_control(Walk *w, Term control);
void walk_for(Walk *w, IrRef node);
void walk_while(Walk *w, IrRef node);
Term reduce_value(Walk *w, IrRef reduce);
void walk_block(Walk *w, IrRef node);

// ---- regions.c
void declare_regions(Walk *w, Block *block);
void demand_declared(Walk *w, const Access *access);
void excuse_own_buffers(Facts *facts); // after the walk

// ---- counter.c, kernel.c

// Guards what follows with its bounds. `vars` are those that will be bound to it.
Counter new_counter(Walk *w, IrList vars, Term extent);
void walk_thread_binding(Walk *w, IrRef node);

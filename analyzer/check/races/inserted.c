// Which barriers TVM's ThreadSync is sure to insert. It puts one before a statement that reads what
// an earlier one wrote in shared memory, or writes what that one read, and it has blind spots.
#include "analyzer/check/races/races.h"
#include "analyzer/prove/enumerate.h"
#include "ir/equal.h"
#include "ir/walk.h"

static size_t number_of(const Facts *facts, const Access *access) {
    return (size_t)(access - facts->accesses.items);
}

const Access *may_get_barrier(const Facts *facts, size_t first, size_t end) {
    const Access *read = NULL;
    bool written = false;
    for (size_t i = first; i < end && !(read && written); i++) {
        const Access *access = &facts->accesses.items[i];
        if (access->storage->scope != IR_SCOPE_SHARED)
            continue;
        written |= access->writes;
        read = access->writes ? read : access;
    }
    return written ? read : NULL;
}

static IrList indices_of(const Access *access) {
    IrRef node = access->site.node;
    return ir_is_access(node) ? node->access.indices : (IrList){0};
}

static bool index_has_load(const Facts *facts, const Access *access) {
    IrList indices = indices_of(access);
    IR_EACH (index, indices) {
        if (ir_contains_kind(facts->arena, index, IR_LOAD))
            return true;
    }
    return false;
}

bool load_same_indices(const Facts *facts, const Access *a, const Access *b) {
    IrList first = indices_of(a), second = indices_of(b);
    bool same = first.count == second.count && index_has_load(facts, a);
    for (size_t i = 0; same && i < first.count; i++)
        same = ir_equal(facts->arena, first.items[i], second.items[i]);
    return same;
}

// Once unrolled, a loop whose guards leave it one iteration is gone.
static bool varies_apart(Facts *facts, const Access *access, const Loop *common, Term gap) {
    for (const Loop *loop = access->place->loop; loop != common; loop = loop->parent) {
        if (!counter_feeds(facts->terms, &loop->counter, gap))
            continue;
        Interval passes =
            ranges_bounds(facts->prover, facts_at(facts, access->place), loop->counter.value);
        if (passes.lo < passes.hi)
            return true;
    }
    return false;
}

// An allocation that only vectors reach gets vectors for elements, and an index that has no lanes.
static Term first_lane(Terms *terms, const Access *access) {
    const Loop *loop = access->place->loop ? access->place->loop->concurrent : NULL;
    Term address = access->address;
    for (size_t i = 0;
         loop && loop->node->loop.kind == IR_LOOP_VECTORIZED && i < loop->counter.digits.count; i++)
        address = term_substitute(terms, address, loop->counter.digits.items[i], terms->zero);
    return address;
}

// The simplifier runs first, and uses the guards.
static bool may_simplify_to_zero(Facts *facts, const Access *a, const Access *b, Term gap) {
    Terms *terms = facts->terms;
    const Loop *common = loop_common(a->place->loop, b->place->loop);
    if (varies_apart(facts, a, common, gap) || varies_apart(facts, b, common, gap))
        return false;
    bool is_linear = true;
    for (size_t i = 0; i < term_parts(gap); i++)
        is_linear &= term_part(gap, i)->kind == TERM_VAR;
    Term both = term_and(terms, facts_at(facts, a->place), b->place->path);
    Term same = term_eq(terms, gap, terms->zero);
    return is_linear ? ranges_prove(facts->prover, both, same)
                     : prover_prove(facts->prover, both, same).kind != SOLUTION_FOUND;
}

// A software pipeline puts the statements of different rounds side by side.
static bool may_agree_in_pipeline(Terms *terms, const Access *a, const Access *b) {
    enum { MOST_STAGES_APART = 4 };
    for (const Loop *loop = loop_common(a->place->loop, b->place->loop); loop;
         loop = loop->parent) {
        if (!loop->may_write_out || !pipeline_stages(loop->node) || loop->counter.digits.count != 1)
            continue;
        Term round = loop->counter.digits.items[0];
        for (Wide ahead = 1; ahead <= MOST_STAGES_APART; ahead++) {
            Term later = term_plus(terms, round, ahead);
            if (a->address != b->address &&
                (term_substitute(terms, a->address, round, later) == b->address ||
                 term_substitute(terms, b->address, round, later) == a->address))
                return true;
        }
    }
    return false;
}

// It takes a cell for a thread's own if two indices read the same and mention the innermost thread.
static bool may_look_private(Rivals *rivals, const Access *a, const Access *b, bool exactly) {
    Terms *terms = rivals->facts->terms;
    const Kernel *kernel = rivals->kernel;
    if (a->address->origins & b->address->origins & ORIGIN_OPAQUE ||
        (index_has_load(rivals->facts, a) && index_has_load(rivals->facts, b)))
        return !a->vague && !b->vague;
    Term gap =
        term_combine(terms, first_lane(terms, a), b->width, first_lane(terms, b), -(Wide)a->width);
    return kernel_innermost_feeds(terms, kernel, a->address) &&
           (term_is_constant(gap) ? !exactly || gap == terms->zero
                                  : may_agree_in_pipeline(terms, a, b) ||
                                        may_simplify_to_zero(rivals->facts, a, b, gap));
}

static bool varies_by_unrolling(Terms *terms, const Access *access) {
    for (const Loop *loop = access->place->loop; loop; loop = loop->parent) {
        if (loop->may_write_out && counter_feeds(terms, &loop->counter, access->address))
            return true;
    }
    return false;
}

// Once unrolled, the index of one round may read as that of another does. Two threads then meet
// there unseen if they differ only in digits that it doesn't tell apart. This says when they do.
static Term meet_unrolled(Rivals *rivals, const Access *a, const Access *b) {
    Terms *terms = rivals->facts->terms;
    const Kernel *kernel = rivals->kernel;
    if (!kernel_innermost_feeds(terms, kernel, a->address) ||
        !(varies_by_unrolling(terms, a) || varies_by_unrolling(terms, b)))
        return terms->zero;
    Term swapped = a->address;
    for (IrThread index = IR_THREAD_X; index <= IR_THREAD_Z; index++) {
        const Counter *thread = &kernel->indices[index];
        if (counter_feeds(terms, thread, a->address) != counter_feeds(terms, thread, b->address))
            return terms->zero;
        VEC_EACH (digit, thread->digits)
            swapped = term_substitute(terms, swapped, *digit, rival_term(rivals, *digit));
    }
    return term_eq(terms, a->address, swapped);
}

// Whether that can be so for two different threads.
static bool may_meet_unrolled(Rivals *rivals, const Access *a, const Access *b) {
    Terms *terms = rivals->facts->terms;
    Term meet = meet_unrolled(rivals, a, b);
    return meet != terms->zero &&
           prover_prove(rivals->facts->prover, meet,
                        term_not(terms, rivals_differ(rivals, rivals->distinct)))
                   .kind != SOLUTION_NONE;
}

static bool may_hold_barrier(const Facts *facts, const Optional *optional) {
    return optional->has_barrier ||
           (!optional->refuses_barrier && may_get_barrier(facts, optional->first, optional->end));
}

// It never compares a branch with its other arm, refuses to insert a barrier under a condition, and
// counts on one in code that may not run, or in the other arm.
static bool optional_code_intervenes(Rivals *rivals, const Access *a, const Access *b) {
    const Facts *facts = rivals->facts;
    size_t first = number_of(facts, a < b ? a : b), second = number_of(facts, a < b ? b : a);
    size_t from = first, to = second;
    for (const Loop *loop = loop_common(a->place->loop, b->place->loop);
         loop != rivals->kernel->loop; loop = loop->parent) {
        from = loop->first;
        to = loop->end;
    }
    VEC_EACH (optional, rivals->kernel->optionals) {
        bool has_first = optional->first <= first && first < optional->end;
        bool has_second = optional->first <= second && second < optional->end;
        if (has_first && has_second &&
            ((first < optional->middle && second >= optional->middle) ||
             (optional->refuses_barrier && a->statement != b->statement)))
            return true;
        bool beside = has_first != has_second && optional->has_else;
        bool between = !has_first && !has_second && optional->first >= from && optional->end <= to;
        if ((beside || between) && may_hold_barrier(facts, optional))
            return true;
    }
    return false;
}

bool skipped_barrier_between(const Rivals *rivals, const Access *a, const Access *b) {
    const Facts *facts = rivals->facts;
    size_t first = number_of(facts, a < b ? a : b), second = number_of(facts, a < b ? b : a);
    VEC_EACH (optional, rivals->kernel->optionals) {
        if (first < optional->first && optional->end <= second && may_hold_barrier(facts, optional))
            return true;
    }
    return false;
}

static bool is_compared(Rivals *rivals, const Access *a, const Access *b, bool exactly) {
    return a->writes != b->writes && !a->hidden && !b->hidden &&
           !may_look_private(rivals, a, b, exactly);
}

static IrWalk stop_at_choice(IrRef node, void *context) {
    (void)context;
    return node->kind == IR_SELECT || ir_is_call(node, IR_OP_IF_THEN_ELSE) ? IR_WALK_STOP
                                                                           : IR_WALK_INTO;
}

static bool may_be_zero(Arena *arena, IrRef factor) {
    if (factor->kind == IR_CAST)
        return may_be_zero(arena, factor->operand);
    if (factor->kind == IR_FLOAT_IMM)
        return factor->float_value == 0;
    if (factor->kind == IR_INT_IMM)
        return !factor->int_value;
    return !ir_contains_kind(arena, factor, IR_LOAD) ||
           (is_integral(factor->type) && factor->kind == IR_BINARY);
}

// Whether only operations that keep their operand lie between the expression and the load.
static bool needs(Arena *arena, IrRef expr, IrRef load) {
    enum { DEEPEST = 12 };
    if (expr == load || expr->depth > load->depth + DEEPEST)
        return expr == load;
    if (expr->kind == IR_CAST || expr->kind == IR_BROADCAST)
        return needs(arena, expr->operand, load);
    bool is_float = ir_type_is_float(expr->type);
    if (expr->kind == IR_CALL && is_float && ir_op_info(expr->call.op)->op_class == IR_CLASS_MATH)
        return expr->call.args.count && needs(arena, expr->call.args.items[0], load);
    if (expr->kind != IR_BINARY)
        return false;
    IrRef a = expr->binary.a, b = expr->binary.b;
    IrOp op = expr->binary.op;
    if (op == IR_OP_MUL)
        return (!may_be_zero(arena, b) && needs(arena, a, load)) ||
               (!may_be_zero(arena, a) && needs(arena, b, load));
    return (op == IR_OP_ADD || op == IR_OP_SUB || is_float) &&
           (needs(arena, a, load) || needs(arena, b, load));
}

static IrWalk stop_at_difference(IrRef node, void *context) {
    (void)context;
    if (node->kind == IR_LOAD)
        return IR_WALK_PRUNE;
    bool subtracts = node->kind == IR_BINARY ? node->binary.op == IR_OP_SUB
                                             : node->kind == IR_INT_IMM && node->int_value < 0;
    return subtracts ? IR_WALK_STOP : IR_WALK_INTO;
}

// The numbers of the accesses that its statement makes.
static Interval statement_around(const Facts *facts, const Access *access) {
    const Access *first = access, *last = access,
                 *end = facts->accesses.items + facts->accesses.count;
    while (first > facts->accesses.items && first[-1].statement == access->statement)
        first--;
    while (last + 1 < end && last[1].statement == access->statement)
        last++;
    return (Interval){(Wide)number_of(facts, first), (Wide)number_of(facts, last)};
}

// By another load of its cell, or because the statement stores the cell's own value.
static bool may_cancel(const Facts *facts, const Access *read) {
    IrRef value = read->site.statement->access.value;
    unsigned loads = 0;
    bool stores = false;
    Interval numbers = statement_around(facts, read);
    for (Wide number = numbers.lo; number <= numbers.hi; number++) {
        const Access *other = &facts->accesses.items[number];
        if (other->storage == read->storage && other->address == read->address) {
            loads += !other->writes;
            stores |= other->writes;
        }
    }
    return (stores && ir_collect(facts->arena, value, IR_LOAD).count == loads) ||
           ((stores || loads > 1) && !ir_walk(facts->arena, value, stop_at_difference, NULL));
}

static bool may_be_dead(const Facts *facts, const Access *access) {
    const Place *place = access->place;
    return place->path != place->kernel->launched &&
           prover_solve(facts->prover, &(Query){place->path, .seeks_proof = true}).kind !=
               SOLUTION_FOUND;
}

// The simplifier runs before that pass, so only a load that a store or a call plainly uses counts.
static bool may_be_removed(const Facts *facts, const Access *read) {
    IrRef statement = read->site.statement;
    if (may_be_dead(facts, read) || !ir_walk(facts->arena, statement, stop_at_choice, NULL))
        return true;
    if (statement->kind == IR_STORE && read->view)
        return !needs(facts->arena, statement->access.value, read->site.node) ||
               may_cancel(facts, read);
    return statement->kind == IR_BIND ||
           (statement->kind == IR_EVALUATE && statement->operand->kind != IR_CALL);
}

// A store stays if some thread makes it, of a value from other memory.
static bool store_stays(const Facts *facts, const Access *write) {
    enum { MOST_STEPS = 1 << 16 };
    if (write->site.statement != write->site.node || write->site.node->kind != IR_STORE ||
        write->site.node->access.predicate || write->vague)
        return false;
    bool loads = false;
    Interval numbers = statement_around(facts, write);
    for (Wide number = numbers.lo; number <= numbers.hi; number++) {
        const Access *other = &facts->accesses.items[number];
        if (other != write && other->storage == write->storage)
            return false;
        loads |=
            other != write && needs(facts->arena, write->site.node->access.value, other->site.node);
    }
    if (!loads)
        return false;
    const Values *runs =
        enumerate(facts->prover, (Enumeration){write->place->path, facts->terms->one, MOST_STEPS});
    return runs->complete && runs->items[runs->count - 1];
}

// The first access that gets a barrier because of this one, or NULL.
static const Access *fence_after(Rivals *rivals, const Access *access) {
    const Facts *facts = rivals->facts;
    const Storage *storage = access->storage;
    const Access *known = map_get(&rivals->fences, access);
    size_t end = storage_position(storage, rivals->end);
    for (size_t i = storage_position(storage, number_of(facts, access)); !known && i < end; i++) {
        const Access *later = &facts->accesses.items[storage->accesses.items[i]];
        if (later->statement > access->statement && is_compared(rivals, access, later, true) &&
            !optional_code_intervenes(rivals, access, later) &&
            (later->writes ? store_stays(facts, later) : !may_be_removed(facts, later)) &&
            !may_meet_unrolled(rivals, access, later))
            known = later;
    }
    map_put(facts->arena, &rivals->fences, access, known ? known : access);
    return known == access ? NULL : known;
}

// The innermost loop in each of whose iterations a barrier follows the access.
static const Loop *fenced_loop(Rivals *rivals, const Access *access) {
    const Access *fence = access->writes ? fence_after(rivals, access) : NULL;
    return fence ? loop_common(access->place->loop, fence->place->loop) : rivals->kernel->loop;
}

// It does not look along the back edge of a while loop.
static Term across_while_loops(Rivals *rivals, const Loop *loop) {
    Terms *terms = rivals->facts->terms;
    Term across = terms->zero;
    for (; loop != rivals->kernel->loop; loop = loop->parent) {
        if (loop->node->kind == IR_WHILE)
            across = term_or(terms, across, rivals_differ(rivals, loop->counter.digits));
    }
    return across;
}

Unparted when_unparted(Rivals *rivals, Group first, Group second) {
    Terms *terms = rivals->facts->terms;
    const Access *a = first.items[0], *b = second.items[0];
    const Loop *common = loop_common(a->place->loop, b->place->loop);
    if (rivals->none_inserted || rivals->kernel->has_void_barrier ||
        optional_code_intervenes(rivals, a, b))
        return (Unparted){terms->one, rivals->kernel->loop};
    bool single = first.count == 1 && second.count == 1;
    if (is_compared(rivals, a, b, single))
        return (Unparted){
            term_or(terms, across_while_loops(rivals, common), meet_unrolled(rivals, a, b)),
            rivals->kernel->loop};
    const Access *earlier = a < b ? a : b, *later = a < b ? b : a;
    const Access *fence = earlier->writes ? fence_after(rivals, earlier) : NULL;
    const Loop *same =
        loop_common(common, loop_common(fenced_loop(rivals, a), fenced_loop(rivals, b)));
    bool parted = fence && fence->statement <= later->statement && same == common;
    return (Unparted){parted ? terms->zero : terms->one, same};
}

size_t last_unparted(Rivals *rivals, Group group) {
    const Facts *facts = rivals->facts;
    const Kernel *kernel = rivals->kernel;
    const Access *access = group.items[0];
    // If the one read is removed, it needs no barrier. Among several, it must stay for the others.
    if (rivals->none_inserted || kernel->has_void_barrier ||
        (!access->writes && group.count > 1 && may_be_removed(facts, access)))
        return rivals->end;
    size_t own = number_of(facts, access), end = own;
    for (const Loop *loop = access->place->loop; loop != kernel->loop; loop = loop->parent)
        end = loop->end;
    VEC_EACH (optional, kernel->optionals) {
        bool is_around = optional->first <= own;
        if (optional->end <= own)
            continue;
        if ((!is_around || optional->has_else) && may_hold_barrier(facts, optional))
            return rivals->end;
        if (is_around && (optional->has_else || optional->refuses_barrier) && optional->end > end)
            end = optional->end;
    }
    const Access *fence = fence_after(rivals, access);
    if (!fence)
        return rivals->end;
    return (number_of(facts, fence) > end ? number_of(facts, fence) : end) - 1;
}

#include "analyzer/run/pairing.h"

#include <string.h>

static size_t count_params(IrRef function, bool scalars) {
    size_t count = 0;
    IR_EACH (param, function->function.params)
        count += ir_is_scalar_var(param) == scalars;
    return count;
}

static bool has_pointer(IrRef function) {
    IR_EACH (param, function->function.params) {
        if (param->kind == IR_VAR && !ir_is_scalar_var(param))
            return true;
    }
    return false;
}

// SIZE_MAX unless exactly one parameter of the same sort has the name.
static size_t namesake(IrList params, IrRef wanted) {
    size_t found = SIZE_MAX, count = 0;
    for (size_t i = 0; i < params.count; i++) {
        if (ir_is_scalar_var(params.items[i]) == ir_is_scalar_var(wanted) &&
            strcmp(ir_name(params.items[i]), ir_name(wanted)) == 0 && !count++)
            found = i;
    }
    return count == 1 ? found : SIZE_MAX;
}

static bool pair_by_name(IrList params, IrList others, bool scalars, size_t *partners) {
    bool complete = true;
    for (size_t i = 0; i < params.count; i++) {
        if (ir_is_scalar_var(params.items[i]) != scalars)
            continue;
        bool unique = namesake(params, params.items[i]) == i;
        partners[i] = unique ? namesake(others, params.items[i]) : SIZE_MAX;
        complete &= partners[i] != SIZE_MAX;
    }
    return complete;
}

static void pair_in_order(IrList params, IrList others, bool scalars, size_t *partners) {
    for (size_t i = 0, next = 0; i < params.count; i++) {
        if (ir_is_scalar_var(params.items[i]) != scalars)
            continue;
        while (ir_is_scalar_var(others.items[next]) != scalars)
            next++;
        partners[i] = next++;
    }
}

const size_t *pair_parameters(Arena *arena, IrRef function, IrRef other) {
    if (count_params(function, false) != count_params(other, false))
        return NULL;
    IrList params = function->function.params, others = other->function.params;
    size_t *partners = ARENA_ARRAY(arena, size_t, params.count);
    // A bare statement or a device kernel has its pointers in an order that nobody chose.
    bool by_name = has_pointer(function) || has_pointer(other);
    if (!by_name || !pair_by_name(params, others, false, partners))
        pair_in_order(params, others, false, partners);
    bool as_many = count_params(function, true) == count_params(other, true);
    bool named = pair_by_name(params, others, true, partners);
    if (as_many && !(by_name && named))
        pair_in_order(params, others, true, partners);
    return partners;
}

const char *pairing_error(Arena *arena, const Runnable *kernel, const Runnable *other) {
    return arena_format(arena, "it takes %zu buffers, but %s takes %zu",
                        count_params(kernel->function, false), other->path,
                        count_params(other->function, false));
}

Arguments arguments_like(Arena *arena, const Runnable *kernel, const Runnable *leader,
                         const Arguments *lead, const RunOptions *options) {
    const size_t *partners = pair_parameters(arena, kernel->function, leader->function);
    if (!partners)
        return (Arguments){.error = pairing_error(arena, kernel, leader)};
    size_t count = kernel->function->function.params.count;
    Given *given = ARENA_ARRAY(arena, Given, count);
    for (size_t i = 0; i < count; i++) {
        if (partners[i] == SIZE_MAX)
            continue;
        IrRef partner = leader->function->function.params.items[partners[i]];
        given[i] =
            (Given){.array = &lead->parameters[partners[i]].values,
                    .origin = arena_format(arena, "%s of %s", ir_name(partner), leader->path),
                    .other_stage = true};
    }
    return kernel_arguments(arena, kernel, given, arguments_named_values(arena, lead), options);
}

static size_t stated_dimensions(IrRef function) {
    size_t count = 0;
    IR_EACH (param, function->function.params) {
        IrList shape = param->kind == IR_BUFFER ? param->buffer.shape : (IrList){0};
        IR_EACH (extent, shape)
            count += extent->kind != IR_ANY;
    }
    return count;
}

// The side that states more of the contract chooses the arguments, else the one that states more
// of its shapes. On a tie it is the reference, so that seeded indices are not trimmed to suit a
// fault of the kernel under test.
static bool reference_leads(Arena *arena, IrRef own, IrRef other, const RunOptions *options) {
    size_t own_lines = ir_contract(arena, own, options->assumptions).clauses.count;
    size_t other_lines = ir_contract(arena, other, options->assumptions).clauses.count;
    if (own_lines != other_lines)
        return other_lines > own_lines;
    return stated_dimensions(other) >= stated_dimensions(own);
}

// What is given for the kernel, by the reference's parameters. NULL if some of it has no place.
static const Given *given_to_reference(Arena *arena, IrRef own, IrRef other, const Given *given) {
    const size_t *partners = pair_parameters(arena, own, other);
    Given *moved = ARENA_ARRAY(arena, Given, other->function.params.count);
    for (size_t i = 0; partners && i < own->function.params.count; i++) {
        if (partners[i] != SIZE_MAX)
            moved[partners[i]] = given[i];
        else if (given[i].array)
            return NULL;
    }
    return partners ? moved : NULL;
}

const char *arguments_for_both(Arena *arena, const Runnable *kernel, const Runnable *reference,
                               const Given *given, const RunOptions *options, Arguments *own,
                               Arguments *other) {
    const Runnable *leader = kernel, *follower = reference;
    const Given *moved = given_to_reference(arena, kernel->function, reference->function, given);
    Arguments *lead = own, *follow = other;
    if (moved && reference_leads(arena, kernel->function, reference->function, options)) {
        leader = reference, follower = kernel;
        lead = other, follow = own;
        given = moved;
    }
    *lead = kernel_arguments(arena, leader, given, (NamedValues){0}, options);
    if (lead->error)
        return kernel_error(arena, leader, lead->error);
    *follow = arguments_like(arena, follower, leader, lead, options);
    return kernel_error(arena, follower, follow->error);
}

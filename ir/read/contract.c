#include "ir/read/contract.h"

#include "ir/make.h"
#include "ir/query.h"

#include <string.h>

#define ATTRIBUTE "tirlint.assume"

static IrRef flat_view(Arena *arena, IrRef pointer) {
    IrList shape = IR_LIST(arena, IR_MAKE(arena, .kind = IR_ANY, .type = IR_INT64));
    return IR_MAKE(arena, .kind = IR_BUFFER, .type = pointer->var.pointee,
                   .buffer = {ir_name(pointer), pointer, shape});
}

IrList ir_contract_names(Arena *arena, IrRef function) {
    IrList sizes = ir_size_vars(arena, function);
    IrVec names = {0};
    IR_EACH (size, sizes)
        VEC_PUSH(arena, names, size);
    IR_EACH (param, function->function.params) {
        if (param->kind == IR_BUFFER || param->type.code != IR_HANDLE)
            VEC_PUSH(arena, names, param);
        else if (param->var.pointee.code != IR_VOID)
            VEC_PUSH(arena, names, flat_view(arena, param));
    }
    return ir_list_of(names);
}

static void add_clauses(Arena *arena, IrContract *contract, IrClauses clauses) {
    VEC_EACH (clause, clauses)
        VEC_PUSH(arena, contract->clauses, *clause);
}

// One condition a line, and # starts a comment.
static void add_stated(Arena *arena, IrContract *contract, IrRef stated, IrList names) {
    if (stated->kind == IR_TUPLE) {
        IR_EACH (item, stated->items)
            add_stated(arena, contract, item, names);
        return;
    }
    if (stated->kind != IR_STRING) {
        contract->error = ATTRIBUTE " must be a string or a list of strings";
        return;
    }
    for (const char *at = stated->string; *(at += strspn(at, " \t\r\n")); at += strcspn(at, "\n")) {
        size_t length = strcspn(at, "#\n");
        while (length && strchr(" \t\r", at[length - 1]))
            length--;
        if (!length)
            continue;
        const char *text = arena_strndup(arena, at, length);
        ScriptCondition read = script_read_condition(arena, text, names);
        if (read.unknown_name)
            read.error =
                arena_format(arena, "no parameter or size is called %s", read.unknown_name);
        if (read.error)
            contract->error = arena_format(arena, ATTRIBUTE " '%s': %s", text, read.error);
        add_clauses(arena, contract, read.clauses);
    }
}

IrContract ir_contract(Arena *arena, IrRef function, IrAssumptions assumptions) {
    IrContract contract = {0};
    IrRef stated = ir_lookup(function->function.attrs, ATTRIBUTE);
    IrList names = stated || assumptions.count ? ir_contract_names(arena, function) : (IrList){0};
    VEC_EACH (assumption, assumptions) {
        if (assumption->function && strcmp(assumption->function, ir_name(function)) != 0)
            continue;
        ScriptCondition read = script_read_condition(arena, assumption->text, names);
        if (read.error)
            contract.error = arena_format(arena, "--assume '%s': %s", assumption->text, read.error);
        add_clauses(arena, &contract, read.clauses);
    }
    if (stated)
        add_stated(arena, &contract, stated, names);
    return contract;
}

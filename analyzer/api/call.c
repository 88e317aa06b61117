#include "analyzer/api/call.h"

#include "ir/schema.h"
#include "ir/support/text.h"

#include <stdlib.h>

static const struct TirNodeData no_memory = {.error = "out of memory"};
static const struct TirNodeData no_context = {.error = "the context is NULL"};

TirContext *tir_context_new(void) {
    TirContext *context = calloc(1, sizeof *context);
    if (context && (context->arena = arena_new(NULL)))
        return context;
    free(context);
    return NULL;
}

void tir_context_free(TirContext *context) {
    if (context)
        arena_free(context->arena);
    free(context);
}

const char *tir_error(TirNode node) {
    return node ? node->error : "the node is NULL";
}

static TirNode wrap(Call *call, IrRef ir, const char *error) {
    struct TirNodeData data = {call->context, ir, error};
    return arena_copy(call->arena, &data, sizeof data);
}

// A refusal unwinds to the call's guard by the same road as a lack of memory.
static _Noreturn void end_with(Call *call, const char *error) {
    call->made = wrap(call, NULL, error);
    arena_exhausted(call->arena);
}

void call_refuse(Call *call, const char *format, ...) {
    Text message = {.arena = call->arena};
    text_format(&message, "%s: ", call->function);
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&message, format, arguments);
    va_end(arguments);
    end_with(call, text_string(&message));
}

static void run_maker(void *context) {
    Call *call = context;
    IrRef node = call->make(call);
    if (node->depth > IR_MAX_DEPTH)
        call_refuse(call, "the nesting is deeper than %d", IR_MAX_DEPTH);
    call->made = wrap(call, node, NULL);
}

TirNode call_make(Call *call) {
    if (!call->context)
        return &no_context;
    call->arena = call->context->arena;
    call->made = &no_memory;
    arena_guard(call->arena, run_maker, call);
    arena_free(call->scratch);
    return call->made;
}

TirResult call_serve(Call *call) {
    const char *error = call_make(call)->error;
    return error ? (TirResult){TIR_ERROR, error} : call->result;
}

static bool is_as_wanted(IrRef node, int want) {
    switch (want) {
    case WANT_EXPR: return ir_is_expr(node);
    case WANT_STMT: return ir_is_stmt(node);
    case WANT_INTEGER:
        return node->kind == IR_ANY || (ir_is_expr(node) && ir_type_is_integer(node->type) &&
                                        !ir_type_is_vector(node->type));
    case WANT_CONDITION: return ir_is_expr(node) && ir_type_equal(node->type, IR_BOOL_TYPE);
    case WANT_ANY: return node->kind < IR_FUNCTION;
    default: return node->kind == (IrKind)want;
    }
}

static const char *wanted_text(Arena *arena, int want) {
    static const char *const categories[] = {"an expression", "a statement", "a scalar integer",
                                             "a scalar bool", "a part of a function"};
    if (want >= WANT_EXPR)
        return categories[want - WANT_EXPR];
    return arena_format(arena, "of the kind '%s'", ir_schema((IrKind)want)->name);
}

IrRef take(Call *call, TirNode node, int want, const char *role) {
    if (!node)
        call_refuse(call, "%s is NULL", role);
    if (node->error)
        end_with(call, node->context == call->context ? node->error
                                                      : arena_strdup(call->arena, node->error));
    if (node->context != call->context)
        call_refuse(call, "%s belongs to another context", role);
    if (!is_as_wanted(node->ir, want))
        call_refuse(call, "%s must be %s, but is a '%s'%s%s", role, wanted_text(call->arena, want),
                    ir_schema(node->ir->kind)->name, ir_is_expr(node->ir) ? " of type " : "",
                    ir_is_expr(node->ir) ? ir_type_name(node->ir->type).text : "");
    return node->ir;
}

IrRef take_optional(Call *call, TirNode node, int want, const char *role) {
    return node ? take(call, node, want, role) : NULL;
}

IrList take_list(Call *call, TirList list, int want, const char *role) {
    if (list.count && !list.items)
        call_refuse(call, "a list of %zu has no items", list.count);
    IrRef *items = ARENA_ARRAY(call->arena, IrRef, list.count);
    for (size_t i = 0; i < list.count; i++)
        items[i] = take(call, list.items[i], want, role);
    return (IrList){items, list.count};
}

const char *take_text(Call *call, const char *text, const char *role) {
    if (!text)
        call_refuse(call, "%s is NULL", role);
    return arena_strdup(call->arena, text);
}

IrType take_type(Call *call, const char *text) {
    IrType type;
    if (!text || !ir_type_parse(text, &type) || type.code == IR_VOID)
        call_refuse(call, "'%s' is not a type", text ? text : "(NULL)");
    return ir_type_uint1_as_bool(type);
}

void require_type(Call *call, IrRef value, IrType type, const char *role) {
    if (!ir_type_equal(value->type, type))
        call_refuse(call, "%s must be %s, but is %s", role, ir_type_name(type).text,
                    ir_type_name(value->type).text);
}

// Symbols in the machine's registers. Each has the taint of an input, so the machine copies it
// like any value, and notices if anything else of its own depends on it.
#include "analyzer/compare/symbols/trace.h"

#include <math.h>

enum { TAG_SHIFT = 48, TAG_SYMBOL = 0x5a5a, TAG_CHOICE = 0x5a5b, MOST_CHOICE_DEPTH = 1000 };

typedef struct {
    AlgRef condition, last; // `last` is the value in the type that it was last used as
    Value then, otherwise;
} RegisterChoice;

void trace_refuse(SymbolTrace *t, const char *reason) {
    halt(t->m, EXEC_UNSUPPORTED, reason);
}

void *trace_hold(SymbolTrace *t, size_t count, size_t size) {
    t->held += count * size;
    if (t->m && (count > MOST_HELD_BYTES || t->held > MOST_HELD_BYTES))
        halt(t->m, EXEC_STEP_LIMIT, NULL);
    return arena_array(t->arena, count, size);
}

static Value tagged(uint64_t tag, const void *pointer) {
    return (Value){{.u = tag << TAG_SHIFT | (uintptr_t)pointer}, {TAINT_INPUT}};
}

static void *untagged(uint64_t tag, Value value) {
    bool has_tag = value.taint == TAINT_INPUT && value.scalar.u >> TAG_SHIFT == tag;
    return has_tag ? (void *)map_integer(value.scalar.u ^ tag << TAG_SHIFT) : NULL;
}

IrScalar symbol_handle(AlgRef symbol) {
    return tagged(TAG_SYMBOL, symbol).scalar;
}

Value register_of(AlgRef value) {
    return value->kind == ALG_CONSTANT ? (Value){value->constant} : tagged(TAG_SYMBOL, value);
}

AlgRef register_symbol(Value value) {
    return untagged(TAG_SYMBOL, value);
}

Value register_choice(SymbolTrace *t, AlgRef condition, Value then, Value otherwise) {
    if (condition->kind == ALG_CONSTANT)
        return condition->number ? then : otherwise;
    if (then.scalar.u == otherwise.scalar.u && then.taint == otherwise.taint)
        return then;
    RegisterChoice *choice = trace_hold(t, 1, sizeof *choice);
    *choice = (RegisterChoice){condition, .then = then, .otherwise = otherwise};
    return tagged(TAG_CHOICE, choice);
}

// A float may be a NaN, so that nothing cancels it.
AlgRef fresh_symbol(SymbolTrace *t, IrType type) {
    AlgRef nan = alg_constant(t->algebra, IR_FLOAT32, (IrScalar){.f = NAN});
    return alg_function(t->algebra, type, t, t->unknowns++, &nan, 1);
}

// A register holds an integer extended to 64 bits, so the compiler leaves such casts out.
static bool may_be_used_as(IrType own, IrType type) {
    if (!is_integral(own) || !is_integral(type))
        return ir_type_equal(own, type);
    return type.code == IR_BOOL || type.bits == 64 || ir_type_equal(own, type) ||
           (type.bits > own.bits && (type.code == IR_INT || own.code != IR_INT));
}

static AlgRef typed(SymbolTrace *t, Value value, IrType type, unsigned depth) {
    if (is_number(value) && type.code == IR_BOOL)
        return alg_bool(t->algebra, value.scalar.u);
    AlgRef symbol = register_symbol(value);
    if (is_number(value)) {
        symbol = alg_constant(t->algebra, type, value.scalar);
        if (symbol->number != value.scalar.u)
            trace_refuse(t, "an expression is ill-typed");
    }
    if (symbol && !may_be_used_as(symbol->type, type) && !is_number(value))
        trace_refuse(t, "an expression is ill-typed");
    if (symbol)
        return alg_cast(t->algebra, type, symbol);
    RegisterChoice *choice = untagged(TAG_CHOICE, value);
    if (!choice)
        return fresh_symbol(t, type);
    if (depth > MOST_CHOICE_DEPTH)
        halt(t->m, EXEC_STEP_LIMIT, NULL);
    if (!choice->last || !ir_type_equal(choice->last->type, type)) {
        AlgRef then = typed(t, choice->then, type, depth + 1);
        choice->last = alg_select(t->algebra, choice->condition, then,
                                  typed(t, choice->otherwise, type, depth + 1));
    }
    return choice->last;
}

AlgRef register_as(SymbolTrace *t, Value value, IrType type) {
    return typed(t, value, ir_type_element(type), 0);
}

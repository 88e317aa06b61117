#include "analyzer/check/facts/symbols.h"

#include "ir/gpu_scalar.h"

enum { MOST_OPERANDS = 3 };

static uint64_t pack_type(IrType type) {
    return (uint64_t)type.code << 16 | type.bits;
}

static IrType unpack_type(Wide packed) {
    return IR_TYPE((uint8_t)(packed >> 16), (uint16_t)packed);
}

Wide symbol_function(Symbol symbol) {
    return (Wide)symbol.kind << 96 | (Wide)symbol.detail << 64 |
           (Wide)pack_type(symbol.operand) << 32 | pack_type(symbol.result);
}

Term symbol_apply(Terms *terms, Symbol symbol, const char *name, Origin origin, const Term *args,
                  size_t count) {
    return term_apply(terms, symbol_function(symbol), name, origin, interval_of_type(symbol.result),
                      args, count);
}

Symbol symbol_of(Term application) {
    Wide function = application->constant;
    return (Symbol){(SymbolKind)(function >> 96), (uint32_t)(function >> 64),
                    unpack_type(function >> 32), unpack_type(function)};
}

unsigned opacity_of(Terms *terms, Term term) {
    if (!(term->origins & ORIGIN_OPAQUE))
        return 0;
    Arena *scratch = arena_new(terms->arena);
    TermSet set = {0};
    unsigned opacity = 0;
    term_gather(scratch, &set, term);
    VEC_EACH (part, set.list) {
        SymbolKind kind = (*part)->kind == TERM_APPLY ? symbol_of(*part).kind : SYMBOL_UNKNOWN;
        if ((*part)->own_origin == ORIGIN_OPAQUE)
            opacity |= kind == SYMBOL_STATE                             ? OPAQUE_BY_STATE
                       : kind >= SYMBOL_OPERATION && kind <= SYMBOL_GPU ? OPAQUE_BY_OPERATION
                                                                        : OPAQUE_FOR_GOOD;
    }
    arena_free(scratch);
    return opacity;
}

Wide symbol_from_scalar(IrType type, IrScalar value) {
    if (type.code == IR_INT)
        return value.i;
    return ir_type_is_float(type) ? ir_scalar_encode(type, value) : value.u;
}

IrScalar symbol_to_scalar(IrType type, Wide value) {
    return ir_type_is_float(type) ? ir_scalar_decode(type, (uint64_t)value)
                                  : (IrScalar){.u = (uint64_t)value};
}

bool symbol_evaluate(Symbol symbol, const Wide *operands, size_t count, Wide *result) {
    IrScalar scalars[MOST_OPERANDS] = {0}, value = {0};
    if (count > MOST_OPERANDS)
        return false;
    for (size_t i = 0; i < count; i++)
        scalars[i] = symbol_to_scalar(symbol.operand, operands[i]);
    IrEval status = IR_EVAL_UNSUPPORTED;
    if (symbol.kind == SYMBOL_CAST)
        status = ir_scalar_cast(symbol.operand, symbol.result, scalars[0], &value);
    else if (symbol.kind == SYMBOL_OPERATION)
        status = ir_scalar_apply((IrOp)symbol.detail, symbol.operand, scalars, &value);
    else if (symbol.kind == SYMBOL_GPU)
        status = ir_gpu_apply(ir_gpu_form(symbol.detail), symbol.result, scalars, &value);
    *result = symbol_from_scalar(symbol.result, value);
    return status == IR_EVAL_OK;
}

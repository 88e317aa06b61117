// Turns a row's formula into the core IR. What may steer becomes plain integer arithmetic, which
// the prover follows, and all else one IR_OP_GPU_SCALAR.
#include "ir/intrinsics/formulas.h"

#include "ir/gpu_scalar.h"
#include "ir/intrinsics/origins.h"
#include "ir/intrinsics/pairs.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ARGUMENTS = 3 };

#define UINT64 IR_TYPE(IR_UINT, 64)

typedef struct {
    IrExpansion *x;
    const char *at; // in the formula
    IrList operands;
    IrGpuForm form;
    unsigned types; // that the modifiers have named
    int orders;     // for which a comparison holds
    bool is_known;  // all modifiers are
} Formula;

// ---- Modifiers.

typedef struct {
    const char *word;
    int rounding, flags, orders;
} Modifier;

enum { LT = IR_GPU_LESS, EQ = IR_GPU_EQUAL, GT = IR_GPU_GREATER, UN = IR_GPU_UNORDERED };

// clang-format off
static const Modifier modifiers[] = {
    {"rn"}, {"rz", IR_GPU_TO_ZERO}, {"rm", IR_GPU_DOWN}, {"rp", IR_GPU_UP}, {"rna", IR_GPU_TIES_AWAY},
    {"rni", 0, IR_GPU_WHOLE}, {"rzi", IR_GPU_TO_ZERO, IR_GPU_WHOLE}, {"rmi", IR_GPU_DOWN, IR_GPU_WHOLE},
    {"rpi", IR_GPU_UP, IR_GPU_WHOLE}, {"approx", IR_GPU_APPROXIMATE}, {"full"}, {"wide"},
    {"ftz", 0, IR_GPU_FLUSHES}, {"sat", 0, IR_GPU_SATURATES}, {"satfinite", 0, IR_GPU_FINITE},
    {"relu", 0, IR_GPU_RELU}, {"NaN", 0, IR_GPU_KEEPS_NAN}, {"abs", 0, IR_GPU_MAGNITUDE},
    {"eq", 0, 0, EQ}, {"ne", 0, 0, LT | GT}, {"lt", 0, 0, LT}, {"le", 0, 0, LT | EQ}, {"gt", 0, 0, GT},
    {"ge", 0, 0, GT | EQ}, {"lo", 0, 0, LT}, {"ls", 0, 0, LT | EQ}, {"hi", 0, 0, GT}, {"hs", 0, 0, GT | EQ},
    {"equ", 0, 0, EQ | UN}, {"neu", 0, 0, LT | GT | UN}, {"ltu", 0, 0, LT | UN}, {"leu", 0, 0, LT | EQ | UN},
    {"gtu", 0, 0, GT | UN}, {"geu", 0, 0, GT | EQ | UN}, {"num", 0, 0, LT | EQ | GT}, {"nan", 0, 0, UN},
};
// clang-format on

static bool is_spelled(const char *name, const char *word, size_t length) {
    return *name == *word && strncmp(name, word, length) == 0 && !name[length];
}

// The first type is the result's, and the last the operands'.
static bool take_type(Formula *f, const char *word, size_t length) {
    bool is_pair = length > 2 && strncmp(word + length - 2, "x2", 2) == 0;
    for (unsigned i = 0; ir_gpu_format(i); i++) {
        const IrGpuFormat *format = ir_gpu_format(i);
        if (!is_spelled(format->name, word, length - (is_pair ? 2 : 0)) ||
            (is_pair && format->bits == 64))
            continue;
        if (!f->types++) {
            f->form.to = i;
            f->form.flags |= is_pair ? IR_GPU_TO_PAIR : 0;
        }
        f->form.from = i;
        f->form.flags = (f->form.flags & ~IR_GPU_FROM_PAIR) | (is_pair ? IR_GPU_FROM_PAIR : 0);
        return true;
    }
    return false;
}

static bool take_modifier(Formula *f, const char *word, size_t length) {
    for (const Modifier *m = modifiers; m < modifiers + COUNT_OF(modifiers); m++) {
        if (is_spelled(m->word, word, length)) {
            f->form.rounding |= m->rounding;
            f->form.flags |= m->flags;
            f->orders |= m->orders;
            return true;
        }
    }
    return take_type(f, word, length);
}

static void take_stated_modifiers(Formula *f) {
    if (!strchr(f->at, '='))
        return;
    for (size_t length; *f->at != '='; f->at += length + 1) {
        length = strcspn(f->at, " ");
        f->is_known &= take_modifier(f, f->at, length);
    }
    f->at += 2;
}

static void take_modifiers_of_call(Formula *f, size_t first) {
    const IrExpansion *x = f->x;
    for (size_t i = first; i + 1 < x->count; i++) {
        const char *word = x->args[i]->kind == IR_STRING ? x->args[i]->string : "?";
        f->is_known &= !*word || take_modifier(f, word, strlen(word)) ||
                       strstr(f->at, arena_format(x->arena, "%s:", word));
    }
}

// Moves to the terms of the first alternative that applies. False if there is none.
static bool choose_alternative(Formula *f) {
    for (bool applies = true;;) {
        size_t length = strcspn(f->at, ":;");
        if (f->at[length] == ':')
            applies &= x_has_word(f->x, arena_format(f->x->arena, "%.*s", (int)length, f->at));
        else if (applies || !f->at[length])
            return applies;
        else
            applies = true;
        f->at += length + 2;
    }
}

// ---- Words.

static IrType operand_type(const Formula *f) {
    return ir_gpu_format(f->form.from)->type;
}

static IrRef on_the_gpu(const Formula *f, IrGpuForm form, const IrRef *args, size_t count) {
    IrExpansion *x = f->x;
    const IrGpuFormat *to = ir_gpu_format(form.to);
    int bits = form.op == IR_GPU_UNKNOWN ? 64 : to->bits << !!(form.flags & IR_GPU_TO_PAIR);
    IrRef operands[MOST_ARGUMENTS + 1] = {ir_int(x->arena, WORD, ir_gpu_code(form))};
    for (size_t i = 0; i < count; i++)
        operands[i + 1] = ir_type_is_float(args[i]->type)
                              ? x_bits_as(x, IR_TYPE(IR_UINT, args[i]->type.bits), args[i])
                              : args[i];
    return ir_call(
        x->arena, IR_OP_GPU_SCALAR,
        IR_TYPE(to->type.code == IR_INT ? IR_INT : IR_UINT, (uint16_t)(bits < 8 ? 8 : bits)),
        ir_list(x->arena, operands, count + 1));
}

static IrRef applied(const Formula *f, IrGpuOp op, const IrRef *args, size_t count) {
    IrGpuForm form = f->form;
    form.op = op;
    return on_the_gpu(f, form, args, count);
}

// Some function of all the operands, which is this call's own.
static IrRef unknown_result(const Formula *f) {
    IrExpansion *x = f->x;
    IrRef value = x_int(x, x->around->unknown_results++);
    value = on_the_gpu(f, (IrGpuForm){0}, &value, 1);
    IR_EACH (operand, f->operands)
        value = on_the_gpu(f, (IrGpuForm){0}, (IrRef[]){value, operand}, 2);
    return value;
}

static bool is_plain_integer(const Formula *f) {
    return ir_type_is_integer(operand_type(f)) && !f->form.flags;
}

static IrRef in_core(const Formula *f, IrOp op, const IrRef *args, size_t count) {
    IrExpansion *x = f->x;
    IrType own = operand_type(f);
    bool is_unsigned = own.code != IR_INT && (op == IR_OP_MUL || own.bits == 64) &&
                       op != IR_OP_ADD && op != IR_OP_SUB;
    IrType type = is_unsigned ? UINT64 : IR_INT64;
    IrRef a = x_bits_as(x, type, args[0]), b = x_bits_as(x, type, args[count - 1]);
    if (ir_op_info(op)->op_class != IR_CLASS_BITS)
        return ir_binary(x->arena, op, a, b);
    return count == 1 ? X_CALL(x, op, type, a) : X_CALL(x, op, type, a, b);
}

static IrRef without_sign(const Formula *f, const IrRef *args) {
    return x_bits_as(f->x, IR_TYPE(IR_UINT, args[0]->type.bits), args[0]);
}

static IrRef chosen(const Formula *f, const IrRef *args) {
    IrExpansion *x = f->x;
    IrType type = ir_type_equal(args[1]->type, args[2]->type) ? args[1]->type
                  : operand_type(f).bits == 64                ? UINT64
                                                              : IR_INT64;
    return ir_select(x->arena, x_bits_as(x, IR_BOOL_TYPE, args[0]), x_bits_as(x, type, args[1]),
                     x_bits_as(x, type, args[2]));
}

static IrRef compared(const Formula *f, const IrRef *args) {
    static const IrOp tests[] = {[LT] = IR_OP_LT,        [EQ] = IR_OP_EQ,      [GT] = IR_OP_GT,
                                 [LT | EQ] = IR_OP_LE,   [LT | GT] = IR_OP_NE, [GT | EQ] = IR_OP_GE,
                                 [LT | EQ | GT | UN] = 0};
    IrExpansion *x = f->x;
    IrType type = operand_type(f);
    if (ir_type_is_integer(type) && tests[f->orders])
        return ir_binary(x->arena, tests[f->orders], x_bits_as(x, type, args[0]),
                         x_bits_as(x, type, args[1]));
    IrRef order = x_bits_as(x, IR_INT64, applied(f, IR_GPU_ORDER, args, 2));
    return x_bits_as(x, IR_BOOL_TYPE,
                     X_CALL(x, IR_OP_BITWISE_AND, IR_INT64, order, x_int(x, f->orders)));
}

static IrRef converted(const Formula *f, const IrRef *args) {
    IrType to = ir_gpu_format(f->form.to)->type;
    if (is_plain_integer(f) && ir_type_is_integer(to))
        return x_bits_as(f->x, to, x_bits_as(f->x, operand_type(f), args[0]));
    if (!args[1] || args[0]->kind != IR_FLOAT_IMM || (IrScalar){.f = args[0]->float_value}.u)
        return applied(f, IR_GPU_CONVERT, args, args[1] ? 2 : 1);
    // A high half of 0 is how a kernel converts one number, which is then no pair.
    IrGpuForm one = f->form;
    one.op = IR_GPU_CONVERT;
    one.flags &= ~IR_GPU_TO_PAIR;
    return x_bits_as(f->x, IR_TYPE(IR_UINT, (uint16_t)(2 * ir_gpu_format(one.to)->bits)),
                     on_the_gpu(f, one, args + 1, 1));
}

// From the second type, if there is one, to the first.
static IrRef widened(const Formula *f, const IrRef *args) {
    return f->types < 2
               ? args[0]
               : on_the_gpu(f, (IrGpuForm){IR_GPU_CONVERT, f->form.from, f->form.to}, args, 1);
}

static IrRef packed(const Formula *f, const IrRef *args) {
    return x_packed(f->x, args[0], args[1]);
}

static IrRef first_half(const Formula *f, const IrRef *args) {
    return x_half(f->x, args[0], 0);
}

static IrRef second_half(const Formula *f, const IrRef *args) {
    return x_half(f->x, args[0], 1);
}

// The OR of the rows of a truth table that operand d holds.
static IrRef looked_up(const Formula *f, const IrRef *args) {
    IrExpansion *x = f->x;
    int64_t table = 0;
    IrRef result = x_int(x, 0);
    if (f->operands.count != MOST_ARGUMENTS + 1 ||
        !ir_as_int(f->operands.items[MOST_ARGUMENTS], &table))
        return unknown_result(f);
    for (int row = 0; row < 8; row++) {
        IrRef all = x_int(x, -1);
        for (int i = 0; table >> row & 1 && i < MOST_ARGUMENTS; i++) {
            IrRef part = row >> (2 - i) & 1 ? args[i] : in_core(f, IR_OP_BITWISE_NOT, args + i, 1);
            all = in_core(f, IR_OP_BITWISE_AND, (IrRef[]){all, part}, 2);
        }
        if (table >> row & 1)
            result = in_core(f, IR_OP_BITWISE_OR, (IrRef[]){result, all}, 2);
    }
    return result;
}

// With both operations, the core's is for integers.
typedef struct {
    const char *name;
    IrOp core;
    IrGpuOp gpu;
    IrRef (*other)(const Formula *f, const IrRef *args);
} FormulaWord;

// clang-format off
static const FormulaWord words[] = {
    {"add", IR_OP_ADD, IR_GPU_ADD}, {"sub", IR_OP_SUB, IR_GPU_SUB}, {"mul", IR_OP_MUL, IR_GPU_MUL},
    {"div", IR_OP_DIV, IR_GPU_DIV}, {"rem", IR_OP_MOD, IR_GPU_REM}, {"min", IR_OP_MIN, IR_GPU_MIN},
    {"max", IR_OP_MAX, IR_GPU_MAX}, {"less", IR_OP_LT}, {"equal", IR_OP_EQ},
    {"and", IR_OP_BITWISE_AND}, {"or", IR_OP_BITWISE_OR}, {"xor", IR_OP_BITWISE_XOR},
    {"not", IR_OP_BITWISE_NOT}, {"shl", IR_OP_SHIFT_LEFT}, {"shr", IR_OP_SHIFT_RIGHT},
    {"popc", IR_OP_POPCOUNT}, {"fma", 0, IR_GPU_FMA}, {"abs", 0, IR_GPU_ABS}, {"neg", 0, IR_GPU_NEG},
    {"copysign", 0, IR_GPU_COPYSIGN}, {"rcp", 0, IR_GPU_RCP}, {"sqrt", 0, IR_GPU_SQRT},
    {"rsqrt", 0, IR_GPU_RSQRT}, {"ex2", 0, IR_GPU_EX2}, {"lg2", 0, IR_GPU_LG2}, {"sin", 0, IR_GPU_SIN},
    {"cos", 0, IR_GPU_COS}, {"tanh", 0, IR_GPU_TANH}, {"high", 0, IR_GPU_HIGH_PRODUCT},
    {"length", 0, IR_GPU_LENGTH}, {"reverse", 0, IR_GPU_REVERSE}, {"permute", 0, IR_GPU_PERMUTE},
    {"nth", 0, IR_GPU_NTH_BIT}, {"pack", .other = packed},
    {"first", .other = first_half}, {"second", .other = second_half},
    {"bits", .other = without_sign}, {"if", .other = chosen},
    {"compare", .other = compared}, {"convert", .other = converted}, {"widen", .other = widened},
    {"table", .other = looked_up},
};
// clang-format on

// The core's arithmetic is at fault where PTX's wraps past 64 bits, or divides by zero.
static bool core_agrees(const Formula *f, IrOp op, const IrRef *args) {
    if (op == IR_OP_DIV || op == IR_OP_MOD)
        return args[1] && args[1]->kind == IR_INT_IMM && args[1]->int_value > 0;
    return op > IR_OP_MUL || operand_type(f).bits < 64;
}

static IrRef on_each_half(const Formula *f, IrGpuForm form, const IrRef *args, size_t count) {
    IrRef results[2], halves[MOST_ARGUMENTS] = {0};
    form.flags &= ~(IR_GPU_FROM_PAIR | IR_GPU_TO_PAIR);
    for (int half = 0; half < 2; half++) {
        for (size_t i = 0; i < count; i++)
            halves[i] = x_half(f->x, args[i], half);
        results[half] = on_the_gpu(f, form, halves, count);
    }
    return x_packed(f->x, results[0], results[1]);
}

static IrRef word_value(Formula *f, const FormulaWord *word, const IrRef *args, size_t count) {
    if (word->other)
        return word->other(f, args);
    if (word->core && (!word->gpu || (is_plain_integer(f) && core_agrees(f, word->core, args))))
        return in_core(f, word->core, args, count);
    IrGpuForm form = f->form;
    form.op = word->gpu;
    form.from = form.to;
    bool is_wide_pair = form.flags & IR_GPU_TO_PAIR && ir_gpu_format(form.to)->bits == 32;
    return (is_wide_pair ? on_each_half : on_the_gpu)(f, form, args, count);
}

// ---- Terms.

static IrRef read_term(Formula *f) {
    const char *start = f->at;
    size_t length = strcspn(start, "(),;"), count = 0;
    f->at += length;
    if (*f->at != '(') {
        size_t operand = (size_t)(*start - 'a');
        if (*start == '?')
            return unknown_result(f);
        if (!islower((unsigned char)*start))
            return x_int(f->x, *start == 'W' ? operand_type(f).bits : strtoll(start, NULL, 0));
        f->x->declined |= operand >= f->operands.count;
        return f->operands.items && !f->x->declined ? f->operands.items[operand] : x_int(f->x, 0);
    }
    IrRef args[MOST_ARGUMENTS] = {0};
    do {
        f->at += *f->at == ',' ? 2 : 1;
        args[count++] = read_term(f);
    } while (*f->at == ',' && count < MOST_ARGUMENTS);
    f->at++;
    const FormulaWord *word = words;
    while (word + 1 < words + COUNT_OF(words) && !is_spelled(word->name, start, length))
        word++;
    return word_value(f, word, args, count);
}

// `discarded` destinations have a position, but no operand.
static IrList read_operands(IrExpansion *x, size_t first, size_t end, size_t discarded) {
    IrVec operands = {0};
    for (size_t i = first; i < end; i++) {
        x->declined |= !is_register(x->args[i]->type);
        bool is_predicate = x_has_mark(x, arena_format(x->arena, "p%zu", i + discarded));
        VEC_PUSH(x->arena, operands, is_predicate ? x_truth(x, i) : x_register(x, i));
    }
    return ir_list_of(operands);
}

void x_compute_into(IrExpansion *x) {
    Formula f = {x, x->row->formula, .is_known = true};
    size_t terms = formula_terms(f.at), destinations = x_possible_destinations(x, x->call), end = 0;
    while (end < x->count && x->args[end]->kind != IR_STRING)
        end++;
    take_modifiers_of_call(&f, end);
    bool is_predicated = x_has_mark(x, "pred");
    x->declined |= end == x->count || x->args[x->count - 1]->kind != IR_STRING ||
                   end < destinations + is_predicated || !f.types;
    for (size_t i = 0; !x->declined && i < destinations; i++)
        x->declined |= !is_register(x->args[i]->type);
    if (x->declined)
        return;
    if (is_predicated)
        x_if(x, x_truth(x, --end));
    f.operands = read_operands(x, destinations, end, terms - destinations);
    f.is_known &= choose_alternative(&f);
    for (size_t i = 0, operand = 0; !x->declined && i < terms; i++) {
        f.at += i && f.is_known ? 2 : 0;
        IrRef value = f.is_known ? read_term(&f) : unknown_result(&f);
        if (!x_discards(x, i))
            x_assign_register(x, operand++, value);
    }
    x_spoil_if_skipped(x, destinations);
}

IrRef x_formula(IrExpansion *x, const char *formula, IrType type, IrList operands) {
    Formula f = {x, formula, operands, .is_known = true};
    take_stated_modifiers(&f);
    return x_bits_as(x, type, read_term(&f));
}

IrRef x_computed(IrExpansion *x) {
    // An instruction can take this one apart again only if nothing is bound around it.
    if (strcmp(x->row->formula, "pack(a, b)") == 0 && is_register(x->args[0]->type) &&
        ir_type_equal(x->args[0]->type, x->args[1]->type) && ir_type_is_integer(x->call->type))
        return x_bits_as(x, x->call->type, x_packed(x, x_take(x, 0), x_take(x, 1)));
    IrList operands = read_operands(x, 0, x->count, 0);
    return x->declined || !is_register(x->call->type)
               ? NULL
               : x_formula(x, x->row->formula, x->call->type, operands);
}

// From a normal form back to values.
#include "analyzer/compare/algebra/forms.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_WEIGHT = 4096, MOST_POWER = 16 };

static AlgRef sum_value(Algebra *algebra, IrType type, FormRef form);

static AlgRef number_value(Algebra *algebra, IrType type, double real, int64_t whole) {
    return alg_constant(algebra, type,
                        ir_type_is_float(type) ? (IrScalar){.f = real} : (IrScalar){.i = whole});
}

static AlgRef one_of(Algebra *algebra, IrType type) {
    return number_value(algebra, type, 1, 1);
}

// Where a factor has no value yet and none can be made, 1 stands in, which the caller notices.
static AlgRef factor_value(Algebra *algebra, IrType type, FormRef factor) {
    if (factor->witness)
        return alg_cast(algebra, type, factor->witness);
    if (factor->kind == FORM_LOGARITHM)
        return number_value(algebra, type, log((double)factor->number), 0);
    if (factor->kind == FORM_SUM)
        return sum_value(algebra, type, factor);
    FormRef part = factor->count ? factor->parts[0].form : NULL;
    if (part && factor->kind == FORM_INDICATOR)
        return alg_cast(algebra, type, sum_value(algebra, IR_BOOL_TYPE, part));
    if (part && factor->kind == FORM_DIVISOR)
        return sum_value(algebra, type, part);
    if (factor->value_kind != ALG_APPLY || factor->count > 2 || !part || !is_real(part))
        return one_of(algebra, type);
    IrType operand_type = ir_type_is_float(type) ? type : IR_FLOAT32;
    AlgRef value =
        alg_binary(algebra, factor->op, sum_value(algebra, operand_type, part),
                   sum_value(algebra, operand_type, factor->parts[factor->count - 1].form));
    return value ? value : one_of(algebra, type);
}

static AlgRef product_value(Algebra *algebra, IrType type, AlgProduct product) {
    AlgRef value = one_of(algebra, type);
    VEC_EACH (factor, product.factors)
        value = alg_binary(algebra, IR_OP_MUL, value, *factor);
    return value;
}

static AlgProduct product_of(Algebra *algebra, IrType type, FormPart term) {
    AlgProduct product = {0};
    if (!ratio_is_one(term.ratio) || !form_length(term.form, FORM_PRODUCT))
        VEC_PUSH(algebra->arena, product.factors,
                 number_value(algebra, type, ratio_value(term.ratio), term.ratio.top));
    for (size_t i = 0; i < form_length(term.form, FORM_PRODUCT); i++) {
        FormPart part = form_part(term.form, FORM_PRODUCT, i);
        int power = ratio_small_whole(part.ratio, MOST_POWER);
        AlgRef factor;
        if (part.form->kind == FORM_EXPONENTIAL) {
            FormPart exponent = {part.form->parts[0].form, part.ratio};
            factor = product_value(algebra, type, product_of(algebra, type, exponent));
            factor = alg_apply(algebra, IR_OP_EXP, &factor);
            power = 1;
        } else {
            factor = factor_value(algebra, type, part.form);
        }
        if (power < 0)
            factor = alg_binary(algebra, IR_OP_DIV, one_of(algebra, type), factor);
        for (int k = 0; k < abs(power); k++)
            VEC_PUSH(algebra->arena, product.factors, factor);
    }
    return product;
}

static AlgRef total_of(Algebra *algebra, IrType type, AlgProducts products) {
    AlgRef total = NULL;
    VEC_EACH (product, products) {
        AlgRef value = product_value(algebra, type, *product);
        total = total ? alg_binary(algebra, IR_OP_ADD, total, value) : value;
    }
    return total ? total : number_value(algebra, type, 0, 0);
}

static AlgProducts products_of(Algebra *algebra, IrType type, FormRef form) {
    AlgProducts products = {0};
    for (size_t i = 0; i < form_length(form, FORM_SUM); i++)
        VEC_PUSH(algebra->arena, products, product_of(algebra, type, form_part(form, FORM_SUM, i)));
    return products;
}

static AlgRef sum_value(Algebra *algebra, IrType type, FormRef form) {
    return total_of(algebra, type, products_of(algebra, type, form));
}

AlgProducts alg_expand(Algebra *algebra, AlgRef value) {
    FormRef form = form_of(algebra, value, ALG_EXPANDED);
    if (form->weight <= MOST_WEIGHT && !form->is_wild) {
        AlgProducts products = products_of(algebra, value->type, form);
        AlgRef total = total_of(algebra, value->type, products);
        // A coefficient may have no constant that stands for it.
        if (form_of(algebra, total, ALG_EXPANDED) == form) {
            algebra->assumed |= total == value ? 0 : value->traits;
            return products;
        }
    }
    AlgProduct whole = {0};
    AlgProducts products = {0};
    VEC_PUSH(algebra->arena, whole.factors, value);
    VEC_PUSH(algebra->arena, products, whole);
    return products;
}

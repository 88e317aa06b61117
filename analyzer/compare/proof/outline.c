#include "analyzer/compare/proof/outline.h"

Term cell_position(Indices *ix, Term shape, Term cell) {
    Term position = cell->count ? cell->args[0] : ix->terms->zero;
    for (size_t i = 1; shape && i < shape->count; i++)
        position =
            term_add(ix->terms, term_mul(ix->terms, position, shape->args[i]), cell->args[i]);
    return position;
}

Term cell_at(Indices *ix, Term shape, Term position, Term known) {
    if (!shape)
        return index_tuple(ix, &position, 1);
    Term indices[TERM_MAX_ARGS];
    for (size_t i = 0; i < shape->count; i++) {
        Term stride = ix->terms->one;
        for (size_t j = i + 1; j < shape->count; j++)
            stride = term_mul(ix->terms, stride, shape->args[j]);
        TermDivision split = {ix->terms->zero, position};
        if (i + 1 == shape->count || shape->args[i] != ix->terms->one)
            split = index_divide(ix, position, stride, known);
        indices[i] = split.quotient;
        position = split.remainder;
    }
    return index_tuple(ix, indices, shape->count);
}

Val plane_on_entry(Vals *vals, const Plane *plane, Term cell) {
    bool is_as_wide = ir_type_storage_bits(plane->type) == ir_type_storage_bits(plane->passed_as);
    Val input =
        VAL(vals, VAL_INPUT, .type = is_as_wide ? plane->passed_as : plane->type,
            .number = plane->parameter, .term = cell_position(vals->ix, plane->shape, cell));
    return val_seen_as(vals, plane->type, input);
}

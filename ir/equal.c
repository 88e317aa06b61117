#include "ir/equal.h"

#include "ir/schema.h"
#include "ir/support/map.h"

#include <string.h>

typedef struct Matching {
    IrRef node;
    const struct Matching *next;
} Matching;

typedef struct {
    Arena *arena;
    bool pairs_variables;
    Map matches; // a node on the left to those on the right that it is known to equal
    Map paired;  // the variables on the right that have a partner
} Comparer;

static bool equal(Comparer *comparer, IrRef a, IrRef b);

static bool equal_lists(Comparer *comparer, IrList a, IrList b) {
    if (a.count != b.count)
        return false;
    for (size_t i = 0; i < a.count; i++) {
        if (!equal(comparer, a.items[i], b.items[i]))
            return false;
    }
    return true;
}

static bool equal_text(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool equal_field(Comparer *comparer, IrRef a, IrRef b, const IrField *field) {
    const void *left = ir_field(a, field), *right = ir_field(b, field);
    switch (field->type) {
    case IR_FIELD_NODE:
    case IR_FIELD_LIST:
        return equal_lists(comparer, ir_field_children(a, field), ir_field_children(b, field));
    case IR_FIELD_TEXT: return equal_text(*(const char *const *)left, *(const char *const *)right);
    case IR_FIELD_TYPE: return ir_type_equal(*(const IrType *)left, *(const IrType *)right);
    case IR_FIELD_BOOL: return *(const bool *)left == *(const bool *)right;
    case IR_FIELD_INT64:
    case IR_FIELD_DOUBLE: return memcmp(left, right, sizeof(int64_t)) == 0;
    default: return memcmp(left, right, sizeof(int32_t)) == 0;
    }
}

static bool equal(Comparer *comparer, IrRef a, IrRef b) {
    if (a == b && !comparer->pairs_variables)
        return true;
    if (a->kind != b->kind || !ir_type_equal(a->type, b->type))
        return false;
    const Matching *known = map_get(&comparer->matches, a);
    for (const Matching *match = known; match; match = match->next) {
        if (match->node == b)
            return true;
    }
    if (a->kind == IR_VAR &&
        (!comparer->pairs_variables || known || !map_add(comparer->arena, &comparer->paired, b)))
        return false;
    const IrSchema *schema = ir_schema(a->kind);
    for (size_t i = 0; i < schema->count; i++) {
        if (!equal_field(comparer, a, b, &schema->fields[i]))
            return false;
    }
    Matching match = {b, known};
    map_put(comparer->arena, &comparer->matches, a,
            arena_copy(comparer->arena, &match, sizeof match));
    return true;
}

static bool compare(Arena *scratch, IrRef a, IrRef b, bool pairs_variables) {
    Comparer comparer = {.arena = arena_new(scratch), .pairs_variables = pairs_variables};
    bool same = equal(&comparer, a, b);
    arena_free(comparer.arena);
    return same;
}

bool ir_equal(Arena *scratch, IrRef a, IrRef b) {
    return a == b || compare(scratch, a, b, false);
}

bool ir_isomorphic(Arena *scratch, IrRef a, IrRef b) {
    return compare(scratch, a, b, true);
}

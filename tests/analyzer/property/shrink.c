// Greedy reduction of a kernel that the product gets wrong.
#include "tests/analyzer/property/kernel.h"

typedef struct {
    Kernel *kernel;
    bool (*still_fails)(Kernel *, const void *);
    const void *context;
    bool changed;
} Shrinker;

// Variables, then buffers, as one bit set.
static uint64_t names_in(const Expr *expr) {
    if (!expr)
        return 0;
    uint64_t own = expr->op == VARIABLE ? 1ULL << expr->value
                   : expr->op == CELL   ? 1ULL << (VARIABLES + expr->value)
                                        : 0;
    return own | names_in(expr->args[0]) | names_in(expr->args[1]) | names_in(expr->args[2]);
}

static bool is_closed(const Kernel *kernel, const Stmt *stmt, uint64_t defined) {
    for (; stmt; stmt = stmt->next) {
        uint64_t used = names_in(stmt->kind == BLOCK ? stmt->target->args[0] : stmt->target) |
                        names_in(stmt->value);
        uint64_t inner = stmt->kind == LOOP    ? 1ULL << stmt->subject
                         : stmt->kind == BLOCK ? 1ULL << V
                                               : 0;
        if (stmt->kind == DECLARE && kernel->buffers[stmt->subject].scope == VIEW)
            used = 1ULL << (VARIABLES + kernel->buffers[stmt->subject].base);
        if ((used & ~defined) || !is_closed(kernel, stmt->body, defined | inner) ||
            !is_closed(kernel, stmt->otherwise, defined))
            return false;
        if (stmt->kind == BIND || stmt->kind == DECLARE)
            defined |= 1ULL << (stmt->subject + (stmt->kind == BIND ? 0 : VARIABLES));
    }
    return true;
}

static bool accept(Shrinker *shrinker) {
    uint64_t given = 1U << N | 1U << S | ((1ULL << PARAMETERS) - 1) << VARIABLES;
    bool fails = is_closed(shrinker->kernel, shrinker->kernel->body, given) &&
                 shrinker->still_fails(shrinker->kernel, shrinker->context);
    shrinker->changed |= fails;
    return fails;
}

static void shrink_expr(Shrinker *shrinker, Expr **slot);

static void shrink_arguments(Shrinker *shrinker, Expr *expr) {
    for (int i = 0; expr && i < 3 && expr->args[i]; i++)
        shrink_expr(shrinker, &expr->args[i]);
}

static void shrink_expr(Shrinker *shrinker, Expr **slot) {
    Expr *expr = *slot;
    for (int i = 0; expr && i < 3 && expr->args[i]; i++) {
        *slot = expr->args[i];
        if ((*slot)->type == expr->type && accept(shrinker))
            return;
        *slot = expr;
    }
    shrink_arguments(shrinker, expr);
}

static bool has_exit(const Stmt *stmt) {
    return stmt && (stmt->kind >= BREAK || has_exit(stmt->body) || has_exit(stmt->otherwise) ||
                    has_exit(stmt->next));
}

static bool unwrap(Shrinker *shrinker, Stmt **slot) {
    Stmt *stmt = *slot, *last = stmt->body;
    if (!last || (stmt->kind != IF && has_exit(last)) ||
        (stmt->kind == LOOP && stmt->loop >= GPU_BLOCKS && stmt->subject != TY))
        return false;
    while (last->next)
        last = last->next;
    *slot = stmt->body;
    last->next = stmt->next;
    if (accept(shrinker))
        return true;
    *slot = stmt;
    last->next = NULL;
    return false;
}

static void shrink_body(Shrinker *shrinker, Stmt **slot) {
    while (*slot) {
        Stmt *stmt = *slot;
        *slot = stmt->next;
        if (accept(shrinker))
            continue;
        *slot = stmt;
        if (unwrap(shrinker, slot))
            continue;
        shrink_body(shrinker, &stmt->body);
        shrink_body(shrinker, &stmt->otherwise);
        shrink_arguments(shrinker, stmt->target);
        if (stmt->kind == RAMP_COPY)
            shrink_arguments(shrinker, stmt->value);
        else
            shrink_expr(shrinker, &stmt->value);
        slot = &stmt->next;
    }
}

void kernel_shrink(Kernel *kernel, bool (*still_fails)(Kernel *, const void *),
                   const void *context) {
    Shrinker shrinker = {kernel, still_fails, context};
    do {
        shrinker.changed = false;
        shrink_body(&shrinker, &kernel->body);
    } while (shrinker.changed);
}

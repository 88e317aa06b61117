// Random statements and kernels.
#include "tests/analyzer/property/generator.h"

static Stmt *random_body(Generator *g, int levels);

static Stmt *keep(Generator *g, Stmt stmt) {
    return arena_copy(g->arena, &stmt, sizeof stmt);
}

static Stmt *followed_by(Stmt *first, Stmt *second) {
    Stmt **end = &first;
    while (*end)
        end = &(*end)->next;
    *end = second;
    return first;
}

static int new_buffer(Generator *g, Scope scope, int rank) {
    Kernel *kernel = g->kernel;
    kernel->buffers[kernel->buffer_count] = (Buffer){scope, I32, rank, {{0, 8}, {0, 8}}};
    g->place.buffers |= (unsigned)(scope != DOMAIN) << kernel->buffer_count;
    return kernel->buffer_count++;
}

// Buffer 0 is only read, and threads mostly work on the latest.
static int random_target(Generator *g) {
    unsigned writable = g->place.buffers & ~1U;
    return chance(g, 30) ? 31 - __builtin_clz(writable) : random_member(g, writable);
}

static Stmt *store_to(Generator *g, Expr *target) {
    Place outer = g->place;
    if (chance(g, 50))
        g->place.buffers &= ~(1U << target->value);
    Expr *value = expr_as(g->arena, target->type, random_data(g));
    g->place = outer;
    return keep(g, (Stmt){STORE, .target = target, .value = value});
}

static Stmt *random_store(Generator *g) {
    Expr *target = random_cell(g, random_target(g));
    if (target->type != I32 || g->place.vectorized || !sometimes(g, WITH_VIEWS, 25))
        return store_to(g, target);
    Stmt *copy = keep(g, (Stmt){RAMP_COPY, .target = target});
    copy->value = random_cell(g, roll(g, 0, 1));
    copy->strides[0] = chance(g, 70) ? 1 : chance(g, 50) ? 2 : -1;
    copy->strides[1] = roll(g, -1, 2);
    return copy;
}

// Stores to scratch memory, and reads what an earlier iteration of some loop stored, perhaps in
// another iteration of the innermost loop or in another thread.
static Stmt *recurrence(Generator *g, int buffer) {
    Arena *arena = g->arena;
    Variable carrier = (Variable)(I + roll(g, 0, g->place.depth - 1));
    Variable other = g->kernel->features & WITH_THREADS ? TX : (Variable)(I + g->place.depth - 1);
    Expr *step = expr_variable(arena, carrier), *rest = expr_variable(arena, other);
    Expr *index =
        other == carrier
            ? step
            : expr_new(arena, ADD, I32,
                       expr_new(arena, MUL, I32, step, expr_constant(arena, I32, 8)), rest);
    Expr *row = g->kernel->buffers[buffer].rank > 1 ? expr_constant(arena, I32, 0) : NULL;
    Stmt *write = store_to(g, new_cell(g, buffer, index, row));
    Expr *earlier = expr_with(arena, index, carrier, expr_plus(arena, step, -1));
    if (other != carrier && chance(g, 70))
        earlier = expr_with(arena, earlier, other, expr_constant(arena, I32, roll(g, 0, 2)));
    Stmt *read = keep(
        g, (Stmt){STORE, .target = random_cell(g, 2), .value = new_cell(g, buffer, earlier, row)});
    Expr *late = expr_new(arena, LE, BOOL, expr_constant(arena, I32, chance(g, 90)), step);
    read = keep(g, (Stmt){IF, .value = late, .body = read});
    return chance(g, 50) ? followed_by(write, read) : followed_by(read, write);
}

static LoopKind random_loop_kind(Generator *g) {
    if (!g->place.concurrent && sometimes(g, WITH_PARALLEL, g->place.depth ? 70 : 50))
        return PARALLEL;
    return !g->place.vectorized && sometimes(g, WITH_VECTORIZED, 60) ? VECTORIZED : SERIAL;
}

static Stmt *random_loop(Generator *g, int levels) {
    Place outer = g->place;
    Stmt *loop = keep(g, (Stmt){LOOP, random_loop_kind(g), I + outer.depth});
    loop->value = g->usual_extents[outer.depth];
    if (loop->loop == VECTORIZED || outer.vectorized) {
        if (loop->value->op != CONSTANT)
            loop->value = expr_constant(g->arena, I32, 4);
    } else if (chance(g, 25)) {
        loop->value = chance(g, 50) ? random_extent(g) : random_index(g, 1);
        loop->start = loop->loop == SERIAL && chance(g, 40) ? roll(g, -2, 2) : 0;
    }
    g->place.variables |= 1U << loop->subject;
    g->place.depth++;
    g->place.concurrent |= loop->loop != SERIAL;
    g->place.vectorized |= loop->loop == VECTORIZED;
    loop->body = random_body(g, levels - 1);
    g->place = outer;
    return loop;
}

static Stmt *random_branch(Generator *g, int levels) {
    Stmt *branch = keep(g, (Stmt){IF, .value = random_condition(g, 1)});
    branch->body = random_body(g, levels - 1);
    branch->otherwise = chance(g, 25) ? random_body(g, 0) : NULL;
    return branch;
}

// The way to guard a gather: test the very value that is then the index.
static Stmt *guarded_store(Generator *g) {
    Arena *arena = g->arena;
    Expr *index = random_index(g, 2);
    Expr *below = expr_new(arena, LT, BOOL, index, random_extent(g));
    Expr *above = expr_new(arena, LE, BOOL, expr_constant(arena, I32, 0), index);
    Expr *guard = chance(g, 80) ? expr_new(arena, AND, BOOL, above, below) : below;
    int buffer = random_target(g);
    Expr *target = new_cell(g, buffer, index, g->kernel->buffers[buffer].rank > 1 ? index : NULL);
    return keep(g, (Stmt){IF, .value = guard, .body = store_to(g, target)});
}

static Region region_around(Generator *g, Expr *cell) {
    Region region = {cell, chance(g, 85) ? 0 : roll(g, -1, 1)};
    region.length = roll(g, 1, 3);
    return region;
}

static Stmt *random_block(Generator *g) {
    Place outer = g->place;
    int target = random_target(g), domain = new_buffer(g, DOMAIN, 1);
    Stmt *block = keep(g, (Stmt){BLOCK, .target = new_cell(g, domain, random_index(g, 1), NULL)});
    block->value = chance(g, 30) ? random_condition(g, 0) : NULL;
    g->place = (Place){(outer.variables & 1U << N) | 1U << V};
    Expr *written = random_cell(g, target), *first = random_cell(g, 0), *second = random_cell(g, 0);
    Expr *sum = chance(g, 50) ? first : expr_new(g->arena, ADD, I32, first, second);
    block->body =
        keep(g, (Stmt){STORE, .target = written, .value = expr_as(g->arena, written->type, sum)});
    block->reads = region_around(g, first);
    block->writes = region_around(g, written);
    g->place = outer;
    return block;
}

static Stmt *random_view(Generator *g) {
    static const Type types[] = {I32, I32, I16, I64};
    int base = random_target(g);
    if (g->kernel->buffers[base].rank > 1 || g->kernel->buffers[base].scope == VIEW)
        return NULL;
    int number = new_buffer(g, VIEW, 1);
    Buffer *view = &g->kernel->buffers[number];
    view->base = base;
    view->type = DICE_PICK(&g->dice, types);
    view->offset = roll(g, 0, 3);
    return keep(g, (Stmt){DECLARE, .subject = number});
}

// Scratch memory, and a store that fills some of it.
static Stmt *random_scratch(Generator *g, Scope scope) {
    Place outer = g->place;
    int buffer = new_buffer(g, scope, chance(g, 85) ? 1 : 2);
    Stmt *declaration = keep(g, (Stmt){DECLARE, .subject = buffer});
    bool looped = outer.depth <= L - I && chance(g, scope == SHARED ? 30 : 70);
    g->place.variables |= (unsigned)looped << (I + outer.depth);
    g->place.buffers = outer.buffers;
    Stmt *fill = store_to(g, random_cell(g, buffer));
    if (chance(g, 15))
        fill = keep(g, (Stmt){IF, .value = random_condition(g, 0), .body = fill});
    if (looped)
        fill = keep(g, (Stmt){LOOP, SERIAL, I + outer.depth, .value = g->usual_extents[outer.depth],
                              .body = fill});
    g->place = outer;
    g->place.buffers |= 1U << buffer;
    return followed_by(declaration, scope == LOCAL && chance(g, 10) ? NULL : fill);
}

static Stmt *random_binding(Generator *g) {
    Variable variable = g->place.variables >> X & 1 ? Y : X;
    if (g->place.variables >> variable & 1)
        return NULL;
    Stmt *binding = keep(g, (Stmt){BIND, .subject = variable, .value = random_index(g, 2)});
    g->place.variables |= 1U << variable;
    return binding;
}

static Stmt *random_barrier(Generator *g, int percent) {
    bool written_out = !(g->kernel->features & IN_LOCK_STEP);
    return written_out && sometimes(g, WITH_THREADS, percent) ? keep(g, (Stmt){BARRIER}) : NULL;
}

static Stmt *set_counter(Generator *g, Expr *counter, Expr *value) {
    return keep(g, (Stmt){STORE, .target = counter, .value = value});
}

static Stmt *random_counters(Generator *g) {
    int buffer = new_buffer(g, LOCAL, 1);
    Stmt *declaration = keep(g, (Stmt){DECLARE, .subject = buffer});
    for (int i = 0; i < 2 && chance(g, 95); i++) {
        Expr *counter = new_cell(g, buffer, expr_constant(g->arena, I32, i), NULL);
        followed_by(declaration, set_counter(g, counter, random_index(g, 0)));
    }
    g->kernel->buffers[buffer].is_counter = true;
    g->place.buffers &= ~(1U << buffer);
    g->place.counters |= 1U << buffer;
    return declaration;
}

static Stmt *random_control(Generator *g, int levels) {
    if (!g->place.depth)
        return NULL;
    if (!g->place.counters || chance(g, 35)) {
        StmtKind kind = (StmtKind)roll(g, BREAK, RETURN);
        return keep(g, (Stmt){IF, .value = random_condition(g, 0), .body = keep(g, (Stmt){kind})});
    }
    Expr *counter = random_counter(g);
    Stmt *update = set_counter(g, counter, expr_plus(g->arena, counter, 1));
    if (levels > 0 && chance(g, 25)) {
        Expr *condition = expr_new(g->arena, LT, BOOL, counter, random_extent(g));
        Stmt *body = random_body(g, 0);
        return keep(g, (Stmt){WHILE, .value = condition,
                              .body = chance(g, 50) ? followed_by(body, update)
                                                    : followed_by(update, body)});
    }
    update->value = chance(g, 50) ? update->value : random_index(g, 0);
    return chance(g, 50) ? update
                         : keep(g, (Stmt){IF, .value = random_condition(g, 0), .body = update});
}

// What may stand before a statement, or NULL.
static Stmt *random_preamble(Generator *g) {
    bool room = g->kernel->buffer_count < MAX_BUFFERS;
    if (g->place.vectorized)
        return NULL;
    if (room && g->kernel->buffer_count < 6 && sometimes(g, WITH_SCRATCH, g->place.depth ? 20 : 70))
        return random_scratch(g, LOCAL);
    if (room && !g->place.counters && sometimes(g, WITH_CONTROL, 60))
        return random_counters(g);
    if (room && sometimes(g, WITH_VIEWS, 25))
        return random_view(g);
    if (!g->place.concurrent && chance(g, 3))
        return keep(g, (Stmt){ASSERTION, .value = random_condition(g, 1)});
    return chance(g, 10) ? random_binding(g) : NULL;
}

static Stmt *random_statement(Generator *g, int levels) {
    bool outermost = !g->place.depth && !g->place.concurrent;
    if (levels > 0 && g->place.depth <= L - I && chance(g, outermost ? 95 : 35))
        return random_loop(g, levels);
    if (levels > 0 && chance(g, 30))
        return random_branch(g, levels);
    if (g->kernel->buffer_count < MAX_BUFFERS && sometimes(g, WITH_BLOCKS, 60))
        return random_block(g);
    int latest = 31 - __builtin_clz(g->place.buffers);
    Scope scope = g->kernel->buffers[latest].scope;
    if (g->place.depth && (scope == LOCAL || scope == SHARED) && chance(g, 30))
        return recurrence(g, latest);
    return chance(g, 15) ? guarded_store(g) : random_store(g);
}

static Stmt *random_body(Generator *g, int levels) {
    Place outer = g->place;
    Stmt *body = NULL;
    for (int count = chance(g, 70) ? 1 : 2; count--;) {
        body = followed_by(body, random_preamble(g));
        body = followed_by(body, sometimes(g, WITH_CONTROL, 35) ? random_control(g, levels) : NULL);
        body = followed_by(body, random_statement(g, levels));
        body = followed_by(body, sometimes(g, WITH_CONTROL, 25) ? random_control(g, levels) : NULL);
        body = followed_by(body, random_barrier(g, 45));
    }
    g->place = outer;
    return body;
}

static Stmt *launch(Generator *g, LoopKind kind, Variable variable, Expr *extent) {
    g->place.variables |= 1U << variable;
    return keep(g, (Stmt){LOOP, kind, variable, .value = extent});
}

static Stmt *random_gpu_kernel(Generator *g) {
    Arena *arena = g->arena;
    Expr *count = chance(g, 30) ? random_extent(g) : expr_constant(arena, I32, roll(g, 1, 2));
    Stmt *blocks = launch(g, GPU_BLOCKS, BX, count), *inner = blocks;
    if (chance(g, 20))
        inner = inner->body = launch(g, GPU_THREADS, TY, expr_constant(arena, I32, 2));
    inner = inner->body = launch(g, GPU_THREADS, TX, expr_constant(arena, I32, roll(g, 2, 4)));
    g->place.concurrent = true;
    inner->body = random_scratch(g, SHARED);
    inner->body = followed_by(inner->body, random_barrier(g, 75));
    inner->body = followed_by(inner->body, random_body(g, 2));
    return blocks;
}

Kernel *kernel_generate(Arena *arena, unsigned seed, unsigned features) {
    Kernel *kernel = ARENA_NEW(arena, Kernel);
    Generator generator = {arena, {(uint64_t)features << 32 | seed}, kernel}, *g = &generator;
    // With every feature in every kernel, hardly any would be correct.
    if ((features & MIXED) == MIXED)
        features &= ~(unsigned)(dice_bits(&g->dice) & MIXED);
    kernel->features = features;
    kernel->symbolic = chance(g, features & WITH_TYPES ? 25 : 50);
    g->place.variables = (unsigned)kernel->symbolic << N | (unsigned)sometimes(g, WITH_INPUTS, 50)
                                                               << S;
    for (size_t i = 0; i < COUNT_OF(g->usual_extents); i++)
        g->usual_extents[i] = random_extent(g);
    for (int i = 0; i < PARAMETERS; i++)
        new_buffer(g, PARAMETER, chance(g, 75) ? 1 : 2);
    kernel->body = features & WITH_THREADS ? random_gpu_kernel(g) : random_body(g, 3);
    kernel_fit(arena, kernel, &g->dice);
    return kernel;
}

// Which threads take a branch, and which values are the same in all of them.
#include "ir/compute.h"
#include "ir/intrinsics/tilelang/tilelang.h"

#include <string.h>

static const char no_table[] = "", yes[] = "yes", no[] = "no";

// ---- What follows from a thread's number alone.

static const IrScalar *table_of(TileLaunch *launch, IrRef expr);

static const IrScalar *tabulate(TileLaunch *launch, IrRef expr) {
    IrRef parts[IR_MOST_COMPUTED];
    size_t count = ir_computed_from(expr, parts);
    if (!count && expr->kind != IR_INT_IMM && expr != launch->x) {
        IrRef value = map_get(&launch->bound, expr);
        return value ? table_of(launch, value) : NULL;
    }
    const IrScalar *tables[IR_MOST_COMPUTED];
    for (size_t i = 0; i < count; i++) {
        tables[i] = table_of(launch, parts[i]);
        if (!tables[i])
            return NULL;
    }
    IrScalar *table = ARENA_ARRAY(launch->arena, IrScalar, (size_t)launch->threads);
    for (int64_t t = 0; t < launch->threads; t++) {
        IrScalar operands[IR_MOST_COMPUTED];
        for (size_t i = 0; i < count; i++)
            operands[i] = tables[i][t];
        table[t].i = expr->kind == IR_INT_IMM ? expr->int_value : t;
        if (count && ir_compute(expr, operands, &table[t]) != IR_EVAL_OK)
            return NULL;
    }
    return table;
}

// NULL unless the thread's number is all that it depends on.
static const IrScalar *table_of(TileLaunch *launch, IrRef expr) {
    if (!launch->x || !is_integral(expr->type) || ir_type_is_vector(expr->type))
        return NULL;
    const void *table = map_get(&launch->tables, expr);
    if (!table) {
        map_put(launch->arena, &launch->tables, expr, no_table); // a binding may mention itself
        table = tabulate(launch, expr);
        map_put(launch->arena, &launch->tables, expr, table ? table : no_table);
    }
    return table == no_table ? NULL : table;
}

static bool is_constant_in(const TileTeam *team, IrRef expr) {
    const IrScalar *table = table_of(team->launch, expr);
    for (int64_t t = team->first; table && t <= team->last; t++) {
        if (team->members[t] && table[t].i != table[team->first].i)
            return false;
    }
    return table != NULL;
}

static TileTeam *team_of(TileLaunch *launch, const bool *members) {
    VEC_EACH (known, launch->teams) {
        if (memcmp((*known)->members, members, (size_t)launch->threads) == 0)
            return *known;
    }
    TileTeam team = {launch, arena_copy(launch->arena, members, (size_t)launch->threads),
                     .last = -1};
    for (int64_t t = 0; t < launch->threads; t++) {
        team.first = members[t] && !team.count ? t : team.first;
        team.last = members[t] ? t : team.last;
        team.count += members[t];
    }
    VEC_PUSH(launch->arena, launch->teams, arena_copy(launch->arena, &team, sizeof team));
    return launch->teams.items[launch->teams.count - 1];
}

TileTeam *tile_whole_team(TileLaunch *launch) {
    bool members[TILE_MOST_THREADS];
    memset(members, true, sizeof members);
    return team_of(launch, members);
}

// Whether both operands must have that truth for the whole to have it.
static bool needs_both(IrRef condition, bool holds) {
    return condition->kind == IR_BINARY && condition->binary.op == (holds ? IR_OP_AND : IR_OP_OR);
}

// Those of the team that may take the arm.
static TileTeam *candidates(TileTeam *team, IrRef condition, bool holds) {
    enum { DEEPEST = 16 };
    const IrScalar *table = table_of(team->launch, condition);
    if (!table)
        return needs_both(condition, holds) && condition->depth < DEEPEST
                   ? candidates(candidates(team, condition->binary.a, holds), condition->binary.b,
                                holds)
                   : team;
    bool members[TILE_MOST_THREADS] = {0};
    for (int64_t t = team->first; t <= team->last; t++)
        members[t] = team->members[t] && (table[t].i != 0) == holds;
    return team_of(team->launch, members);
}

// ---- What may differ between the threads of a team.

static bool is_among(IrRef call, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (tile_is_call(call, names[i]))
            return true;
    }
    return false;
}

static bool tells_threads_apart(IrRef call) {
    static const char *const names[] = {
        "tl.get_*",      "tl.shfl_*",  "tl.warp_*",  "tl.tl_shuffle_elect",
        "tl.activemask", "tl.ballot*", "tl.match_*", "tl.launch_thread_idx"};
    IrOp op = call->call.op;
    return (op >= IR_OP_THREAD_ALLREDUCE && op <= IR_OP_WARP_SHUFFLE_XOR) ||
           op == IR_OP_THREAD_RANK || ir_call_traits(call) & (COLLECTIVE | BARRIER) ||
           is_among(call, names, COUNT_OF(names));
}

static bool follows_its_operands(IrRef call) {
    static const char *const names[] = {"tl.region",
                                        "tl.access_ptr",
                                        "tl.tileop.*",
                                        "tl.any_of",
                                        "tl.all_of",
                                        "tl.infinity",
                                        "tl.block_rank_in_cluster",
                                        "tl.syncthreads_*"};
    if (tile_is_call(call, "tl.rng_*"))
        return false;
    return is_among(call, names, COUNT_OF(names)) ||
           (!tells_threads_apart(call) && (ir_op_info(call->call.op)->op_class != IR_CLASS_EFFECT ||
                                           ir_call_traits(call) & PURE));
}

typedef struct {
    TileTeam *team;
    bool all;
} AlikeParts;

static bool is_alike(TileTeam *team, IrRef expr);

static void note_part(IrRef part, void *context) {
    AlikeParts *parts = context;
    parts->all = parts->all && is_alike(parts->team, part);
}

static bool is_alike(TileTeam *team, IrRef expr) {
    const char *known = map_get(&team->alike, expr);
    if (known)
        return known == yes;
    AlikeParts parts = {team, !map_get(&team->differing, expr) &&
                                  (expr->kind != IR_CALL || follows_its_operands(expr))};
    if (parts.all)
        ir_each_child(expr, note_part, &parts);
    bool alike = parts.all || (ir_is_expr(expr) && is_constant_in(team, expr));
    map_put(team->launch->arena, &team->alike, expr, alike ? yes : no);
    return alike;
}

// One round over the kernel, as one team goes through it.
typedef struct {
    TileTeam *team;
    Map seen[2];
    IrRef loop; // the innermost
    bool apart; // only some of the team may be here
    bool learnt;
} Study;

static void differs(Study *study, IrRef node) {
    study->learnt |= map_add(study->team->launch->arena, &study->team->differing, node);
}

static IrWalk note_handed_over(IrRef node, void *context) {
    IrRef storage = tile_may_write(node);
    if (storage && ir_scope(storage) == IR_SCOPE_LOCAL)
        differs(context, storage);
    if (ir_is_call(node, IR_OP_THREAD_ALLREDUCE)) {
        IR_EACH (operand, node->call.args) {
            if (operand->kind == IR_LOAD && ir_scope(operand->access.buffer) == IR_SCOPE_LOCAL)
                differs(context, operand->access.buffer->buffer.data);
        }
    }
    return node->kind == IR_BUFFER ? IR_WALK_PRUNE : IR_WALK_INTO;
}

static void study_simple(Study *study, IrRef node) {
    TileTeam *team = study->team;
    if (node->kind == IR_BREAK || node->kind == IR_CONTINUE || node->kind == IR_RETURN) {
        if (study->apart)
            differs(study,
                    node->kind != IR_RETURN && study->loop ? study->loop : team->launch->body);
    } else if (node->kind == IR_BIND) {
        if (!is_alike(team, node->let.value)) {
            differs(study, node->let.var);
            ir_walk(team->launch->arena, node->let.value, note_handed_over, study);
        }
    } else if (study->apart || node->kind == IR_UNKNOWN_STMT || !is_alike(team, node)) {
        IrList uses = node->kind == IR_UNKNOWN_STMT ? node->unknown.uses : (IrList){0};
        IR_EACH (used, uses)
            note_handed_over(used->kind == IR_BUFFER ? used->buffer.data : used, study);
        ir_walk(team->launch->arena, node, note_handed_over, study);
    }
}

static bool goes_round_together(TileTeam *team, IrRef loop) {
    if (map_get(&team->differing, loop))
        return false;
    if (loop->kind != IR_FOR)
        return loop->kind != IR_WHILE || is_alike(team, loop->repeat.condition);
    return is_alike(team, loop->loop.min) && is_alike(team, loop->loop.extent) &&
           (!loop->loop.step || is_alike(team, loop->loop.step));
}

static void study_statement(IrRef node, void *context) {
    Study *study = context;
    TileTeam *team = study->team;
    Arena *arena = team->launch->arena;
    if (!ir_is_stmt(node) || !map_add(arena, &study->seen[study->apart], node) ||
        tile_is_dealt_out(arena, node))
        return;
    Study outer = *study;
    if (node->kind == IR_IF) {
        study->apart |= !is_alike(team, node->branch.condition);
        if (candidates(team, node->branch.condition, true)->count)
            study_statement(node->branch.then, study);
        if (node->branch.otherwise && candidates(team, node->branch.condition, false)->count)
            study_statement(node->branch.otherwise, study);
    } else if (node->kind == IR_FOR || node->kind == IR_WHILE) {
        study->loop = node;
        study->apart |= !goes_round_together(team, node);
        if (study->apart && node->kind == IR_FOR)
            differs(study, node->loop.var);
        ir_each_child(node, study_statement, study);
    } else if (node->kind == IR_SEQ || node->kind == IR_ATTR || node->kind == IR_BLOCK) {
        ir_each_child(node, study_statement, study);
    } else if (node->kind != IR_ALLOC && node->kind != IR_DECL) {
        study_simple(study, node);
    }
    study->loop = outer.loop;
    study->apart = outer.apart;
}

static TileTeam *studied(TileTeam *team) {
    if (team->is_studied)
        return team;
    team->is_studied = true;
    IR_EACH (index, team->launch->indices)
        map_add(team->launch->arena, &team->differing, index);
    for (bool learnt = true; learnt;) {
        Study study = {team};
        team->alike = (Map){0};
        study_statement(team->launch->body, &study);
        learnt = study.learnt;
    }
    return team;
}

bool tile_is_alike(TileTeam *team, IrRef expr) {
    return is_alike(studied(team), expr);
}

bool tile_stays_together(TileTeam *team, IrRef statement) {
    return goes_round_together(studied(team), statement);
}

static bool parts_by_number(TileTeam *team, IrRef condition, bool holds) {
    enum { DEEPEST = 16 };
    if (table_of(team->launch, condition) || tile_is_alike(team, condition))
        return true;
    return needs_both(condition, holds) && condition->depth < DEEPEST &&
           parts_by_number(team, condition->binary.a, holds) &&
           parts_by_number(candidates(team, condition->binary.a, holds), condition->binary.b,
                           holds);
}

TileTeam *tile_team_under(TileTeam *team, IrRef condition, bool holds) {
    return parts_by_number(team, condition, holds) ? candidates(team, condition, holds) : NULL;
}

// An atomic or an external call yields what it does whoever makes it.
static IrWalk stop_at_thread(IrRef node, void *context) {
    TileTeam *team = context;
    if (ir_is_stmt(node))
        return IR_WALK_INTO;
    if (is_alike(team, node))
        return IR_WALK_PRUNE;
    return node->kind == IR_VAR || (node->kind == IR_CALL && tells_threads_apart(node))
               ? IR_WALK_STOP
               : IR_WALK_INTO;
}

bool tile_ignores_thread(TileTeam *team, IrRef statement) {
    return ir_walk(team->launch->arena, statement, stop_at_thread, studied(team));
}

static IrWalk stop_at_common_memory(IrRef node, void *context) {
    (void)context;
    IrRef written = tile_may_write(node);
    if (written && ir_scope(written) != IR_SCOPE_LOCAL)
        return IR_WALK_STOP;
    if (node->kind == IR_BUFFER)
        return tile_is_fragment(node) ? IR_WALK_STOP : IR_WALK_PRUNE;
    return IR_WALK_INTO;
}

bool tile_is_dealt_out(Arena *scratch, IrRef statement) {
    return statement->kind == IR_FOR && statement->loop.kind == IR_LOOP_PARALLEL &&
           !ir_walk(scratch, statement, stop_at_common_memory, NULL);
}

#include "analyzer/check/facts/survey.h"

#include "ir/intrinsics/intrinsics.h"
#include "ir/launch.h"
#include "ir/query.h"
#include "ir/sync.h"
#include "ir/walk.h"

enum { FAMILY_WORDS = 32, FAMILY_BITS = 64 * FAMILY_WORDS, MOST_RADICES = 16, MOST_SUMMANDS = 3 };

typedef struct Family {
    struct Family *merged;
    const uint64_t *alone; // the set of it, once a write has been seen
} Family;

static Family *family_of(Survey *survey, IrRef pointer) {
    Family *family = map_get(&survey->families, pointer);
    if (!family) {
        family = ARENA_NEW(survey->arena, Family);
        map_put(survey->arena, &survey->families, pointer, family);
    }
    for (; family->merged; family = family->merged) {
        if (family->merged->merged)
            family->merged = family->merged->merged;
    }
    return family;
}

static IrRef pointer_in(IrRef node) {
    if (node->kind == IR_BUFFER)
        return node->buffer.data;
    return node->kind == IR_VAR && node->type.code == IR_HANDLE ? node : NULL;
}

typedef struct {
    Survey *survey;
    IrRef pointer;
    Effects *effects;
} Visit;

// What an index or an offset loads is no part of a pointer's family.
static IrRef without_offsets(IrRef pointer) {
    while ((ir_is_call(pointer, IR_OP_HANDLE_ADD_BYTE_OFFSET) || ir_is_call(pointer, IR_OP_PEER)) &&
           pointer->call.args.count == 2 && pointer->call.args.items[0]->type.code == IR_HANDLE)
        pointer = pointer->call.args.items[0];
    bool is_address = ir_is_call(pointer, IR_OP_ADDRESS_OF) && pointer->call.args.count == 1 &&
                      pointer->call.args.items[0]->kind == IR_LOAD;
    return is_address ? pointer->call.args.items[0]->access.buffer : pointer;
}

static IrWalk merge_pointer(IrRef node, void *context) {
    const Visit *visit = context;
    node = without_offsets(node);
    if (!pointer_in(node))
        return IR_WALK_INTO;
    Family *a = family_of(visit->survey, visit->pointer);
    Family *b = family_of(visit->survey, pointer_in(node));
    if (a != b)
        a->merged = b;
    return IR_WALK_PRUNE;
}

static void merge(Survey *survey, IrRef defined, IrRef value) {
    if (pointer_in(defined))
        ir_walk(survey->arena, value, merge_pointer, &(Visit){survey, pointer_in(defined)});
}

static bool is_division(IrRef node) {
    return node->kind == IR_BINARY && node->binary.op >= IR_OP_DIV &&
           node->binary.op <= IR_OP_FLOORMOD;
}

static void add_radix(Survey *survey, IrRef var, Radix radix, int depth) {
    var = var->kind == IR_CAST ? var->operand : var;
    if (var->kind == IR_BINARY && var->binary.op == IR_OP_ADD && depth > 0) {
        add_radix(survey, var->binary.a, radix, depth - 1);
        add_radix(survey, var->binary.b, radix, depth - 1);
    }
    if (var->kind != IR_VAR)
        return;
    IrRef named = map_get(&survey->bindings, var); // TIRx binds a name to each hardware index
    var = named && named->kind == IR_VAR ? named : var;
    Radices *radices = map_get(&survey->radices, var);
    if (!radices) {
        radices = ARENA_NEW(survey->arena, Radices);
        map_put(survey->arena, &survey->radices, var, radices);
    }
    VEC_EACH (known, *radices) {
        if (known->scale == radix.scale && known->divisor->kind == IR_INT_IMM &&
            ir_is_int(radix.divisor, known->divisor->int_value))
            return;
    }
    if (radices->count < MOST_RADICES)
        VEC_PUSH(survey->arena, *radices, radix);
}

// Recognises v // d and v % d, also of v % c or v // c, and of a sum that v stands in.
static void note_radix(Survey *survey, IrRef division) {
    IrRef bound = map_get(&survey->bindings, division->binary.b); // it may be bound inside the loop
    Radix radix = {bound ? bound : division->binary.b, 1};
    IrRef var = division->binary.a;
    if (is_division(var)) {
        bool quotient = var->binary.op == IR_OP_DIV || var->binary.op == IR_OP_FLOORDIV;
        if (quotient && !ir_as_int(var->binary.b, &radix.scale))
            return;
        var = var->binary.a;
    }
    while (is_division(var) && var->binary.op == IR_OP_FLOORMOD)
        var = var->binary.a;
    add_radix(survey, var, radix, MOST_SUMMANDS);
}

static void note_shape(Survey *survey, IrRef buffer) {
    IR_EACH (extent, buffer->buffer.shape) {
        IrList vars =
            extent->kind == IR_INT_IMM ? (IrList){0} : ir_collect(survey->arena, extent, IR_VAR);
        IR_EACH (var, vars)
            map_add(survey->arena, &survey->in_shapes, var);
    }
}

typedef struct {
    Survey *survey;
    IrVec functions;
    Map listed;
    IrVec buffers, allocated;
} Reach;

static void note_call(Reach *reach, IrRef call) {
    IrList arguments = {0};
    IrRef callee = ir_callee(reach->survey->module, call, &arguments);
    for (size_t i = 0; callee && i < callee->function.params.count; i++)
        merge(reach->survey, callee->function.params.items[i], arguments.items[i]);
    if (callee && map_add(reach->survey->arena, &reach->listed, callee))
        VEC_PUSH(reach->survey->arena, reach->functions, callee);
}

static void count_node(Survey *survey, IrRef node) {
    survey->node_count++;
    survey->has_likely |= ir_is_call(node, IR_OP_LIKELY);
    if (node->kind == IR_ALLOC) {
        survey->warp_buffers += ir_scope(node->alloc.buffer) == IR_SCOPE_WARP;
        survey->pooled_buffers += ir_is_dynamic_shared(node->alloc.buffer);
    }
}

static IrWalk note_node(IrRef node, void *context) {
    Reach *reach = context;
    count_node(reach->survey, node);
    if ((node->kind == IR_BIND || node->kind == IR_LET) && node->let.var->type.code != IR_HANDLE)
        map_put(reach->survey->arena, &reach->survey->bindings, node->let.var, node->let.value);
    else if (node->kind == IR_BIND || node->kind == IR_LET)
        merge(reach->survey, node->let.var, node->let.value);
    else if (node->kind == IR_MATCH)
        merge(reach->survey, node->match.buffer, node->match.source->region.buffer);
    else if (node->kind == IR_CALL)
        note_call(reach, node);
    else if (node->kind == IR_BUFFER)
        VEC_PUSH(reach->survey->arena, reach->buffers, node);
    else if (node->kind == IR_ALLOC)
        VEC_PUSH(reach->survey->arena, reach->allocated, node->alloc.buffer->buffer.data);
    else if (is_division(node))
        note_radix(reach->survey, node);
    return IR_WALK_INTO;
}

// Those of the parameters, and of the views of a bare pointer among them.
static void note_passed_shapes(const Reach *reach, IrRef function) {
    Survey *survey = reach->survey;
    Map bare = {0};
    IR_EACH (param, function->function.params) {
        if (param->kind == IR_BUFFER)
            note_shape(survey, param);
        else if (param->type.code == IR_HANDLE)
            map_add(survey->arena, &bare, family_of(survey, param));
    }
    IR_EACH (param, function->function.params) {
        if (param->kind == IR_BUFFER)
            map_put(survey->arena, &bare, family_of(survey, param->buffer.data), NULL);
    }
    IR_EACH (pointer, reach->allocated)
        map_put(survey->arena, &bare, family_of(survey, pointer), NULL);
    IR_EACH (buffer, reach->buffers) {
        if (map_get(&bare, family_of(survey, buffer->buffer.data)))
            note_shape(survey, buffer);
    }
}

Survey survey_function(Arena *arena, IrRef module, IrRef function) {
    Survey survey = {.arena = arena, .module = module};
    Reach reach = {&survey};
    VEC_PUSH(arena, reach.functions, function);
    map_add(arena, &reach.listed, function);
    for (size_t i = 0; i < reach.functions.count; i++)
        ir_walk(arena, reach.functions.items[i], note_node, &reach);
    note_passed_shapes(&reach, function);
    return survey;
}

static bool includes(const uint64_t *set, const uint64_t *part) {
    for (size_t i = 0; set && set != part && i < FAMILY_WORDS; i++) {
        if (part[i] & ~set[i])
            return false;
    }
    return set != NULL;
}

// Most nodes write nothing, or what one child does, so sets are shared until they must differ.
static void add_writes(Survey *survey, Effects *effects, const uint64_t *more) {
    if (!more || includes(effects->writes, more))
        return;
    if (!effects->writes) {
        effects->writes = more;
        return;
    }
    if (!effects->own_writes)
        effects->writes = effects->own_writes =
            arena_copy(survey->arena, effects->writes, FAMILY_WORDS * sizeof *more);
    for (size_t i = 0; i < FAMILY_WORDS; i++)
        effects->own_writes[i] |= more[i];
}

static void note_write(Survey *survey, Effects *effects, IrRef pointer) {
    Family *family = family_of(survey, pointer);
    if (!family->alone) {
        uint64_t *set = ARENA_ARRAY(survey->arena, uint64_t, FAMILY_WORDS);
        unsigned number = survey->family_count++ % FAMILY_BITS;
        set[number / 64] = UINT64_C(1) << number % 64;
        family->alone = set;
    }
    add_writes(survey, effects, family->alone);
}

static IrWalk note_written_pointer(IrRef node, void *context) {
    const Visit *visit = context;
    if (pointer_in(node))
        note_write(visit->survey, visit->effects, pointer_in(node));
    return IR_WALK_INTO;
}

static bool only_reads(IrRef call) {
    IrOp op = call->call.op;
    return ir_op_info(op)->op_class != IR_CLASS_EFFECT || op == IR_OP_ASSUME ||
           op == IR_OP_ALIGNED || (op >= IR_OP_THREAD_INVARIANT && op <= IR_OP_WARP_SHUFFLE_XOR);
}

// An unmodelled call may write through each pointer that it gets.
static void note_call_effects(Survey *survey, Effects *effects, IrRef call) {
    IR_EACH (argument, call->call.args) {
        if (argument->type.code == IR_HANDLE || argument->kind == IR_BUFFER ||
            argument->kind == IR_LOAD)
            ir_walk(survey->arena, argument, note_written_pointer, &(Visit){survey, NULL, effects});
    }
}

static bool hands_over(Survey *survey, IrRef call) {
    IrRef callee = ir_callee(survey->module, call, &(IrList){0});
    if (callee)
        return survey_effects(survey, callee->function.body)->hands_over;
    return call->call.op == IR_OP_MBARRIER_WAIT ||
           (call->call.op == IR_OP_MEET && !ir_is_int(call->call.args.items[0], IR_MEETING_WARP));
}

static void add_child(IrRef child, void *context) {
    const Visit *visit = context;
    if (child->kind <= IR_ANY || child->kind == IR_BUFFER)
        return;
    // Most nodes are such, and a record for each would take more memory than they do.
    IrKinds acting = IR_KINDS(IR_CALL) | IR_KINDS(IR_UNKNOWN_EXPR);
    if ((child->lacks & acting) == acting && (ir_is_expr(child) || child->kind == IR_STORE)) {
        if (child->kind == IR_STORE)
            note_write(visit->survey, visit->effects, child->access.buffer->buffer.data);
        return;
    }
    const Effects *inner = survey_effects(visit->survey, child);
    Effects *effects = visit->effects;
    add_writes(visit->survey, effects, inner->writes);
    bool contains_exits = child->kind == IR_FOR || child->kind == IR_WHILE;
    effects->breaks |= inner->breaks && !contains_exits;
    effects->continues |= inner->continues && !contains_exits;
    effects->returns |= inner->returns;
    effects->launches |= inner->launches;
    effects->signals |= inner->signals;
    effects->hands_over |= inner->hands_over;
    effects->doubles |= inner->doubles;
}

const Effects *survey_effects(Survey *survey, IrRef node) {
    Effects *effects = map_get(&survey->effects, node);
    if (effects)
        return effects;
    effects = ARENA_NEW(survey->arena, Effects);
    map_put(survey->arena, &survey->effects, node, effects);
    effects->breaks = node->kind == IR_BREAK;
    effects->continues = node->kind == IR_CONTINUE;
    effects->returns = node->kind == IR_RETURN;
    effects->launches = node->kind == IR_FOR ? ir_loop_thread(node) <= IR_THREAD_Z
                                             : node->kind == IR_CALL &&
                                                   ir_callee(survey->module, node, &(IrList){0});
    effects->signals = node->kind == IR_CALL && node->call.op >= IR_OP_COMMIT &&
                       node->call.op <= IR_OP_MBARRIER_WAIT;
    effects->hands_over = node->kind == IR_CALL && hands_over(survey, node);
    effects->doubles = ir_is_call(node, IR_OP_SHIFT_LEFT) && node->call.args.count == 2 &&
                       node->call.args.items[1]->kind != IR_INT_IMM;
    if (node->kind == IR_STORE)
        note_write(survey, effects, node->access.buffer->buffer.data);
    else if (node->kind == IR_UNKNOWN_STMT || node->kind == IR_UNKNOWN_EXPR)
        ir_walk(survey->arena, node, note_written_pointer, &(Visit){survey, NULL, effects});
    else if (node->kind == IR_CALL && !only_reads(node))
        note_call_effects(survey, effects, node);
    if (ir_expanded_statement(node))
        add_child(node->attr.body, &(Visit){survey, NULL, effects});
    else
        ir_each_child(node, add_child, &(Visit){survey, NULL, effects});
    return effects;
}

bool survey_writes(Survey *survey, IrRef statement, IrRef pointer) {
    const Effects *effects = survey_effects(survey, statement);
    const uint64_t *alone = family_of(survey, pointer)->alone;
    return alone && includes(effects->writes, alone);
}

static IrWalk stop_at_effect(IrRef node, void *context) {
    (void)context;
    IrOp op = node->kind == IR_CALL ? node->call.op : IR_OP_ADD;
    bool acts = op == IR_OP_ATOMIC || op == IR_OP_CALL_EXTERN || op == IR_OP_CALL_PACKED ||
                op == IR_OP_CALL_CPACKED ||
                (op == IR_OP_UNMODELLED && !(ir_call_traits(node) & IR_TRAIT_PURE));
    return acts ? IR_WALK_STOP : IR_WALK_INTO;
}

bool has_effects(Arena *arena, IrRef expr) {
    return !ir_walk_to(arena, expr, IR_KINDS(IR_CALL), stop_at_effect, NULL);
}

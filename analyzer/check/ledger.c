#include "analyzer/check/ledger.h"

#include "ir/query.h"
#include "ir/walk.h"

// Walking a node this shallow again costs less than remembering it.
enum { SHALLOW = 4 };

typedef struct {
    Arena *arena;
    Ledger ledger;
    IrRef module, function, statement;
    unsigned within;
} LedgerWalk;

static void find_pointer(IrRef child, void *found) {
    *(bool *)found |=
        child->type.code == IR_HANDLE && ir_is_expr(child) && child->kind != IR_STRING;
}

static Acts acts_on_pointers(IrRef node) {
    bool found = false;
    ir_each_child(node, find_pointer, &found);
    return found ? ACT_ACCESS : 0;
}

static Acts acts_of_call(IrRef call) {
    if (call->call.op == IR_OP_ASSUME)
        return 0;
    bool has_effects = ir_op_info(call->call.op)->op_class == IR_CLASS_EFFECT;
    return has_effects ? ACT_ACCESS | ACT_BARRIER : acts_on_pointers(call);
}

static Acts acts_of_binary(IrRef node) {
    IrRef divisor = node->binary.b;
    bool divides = node->binary.op >= IR_OP_DIV && node->binary.op <= IR_OP_FLOORMOD &&
                   !ir_type_is_float(node->type) && node->type.code != IR_CUSTOM;
    return divides && (divisor->kind != IR_INT_IMM || !divisor->int_value) ? ACT_DIVISION : 0;
}

static Acts acts_of_view(IrRef buffer) {
    return buffer->buffer.offset_factor > 1 && buffer->buffer.elem_offset ? ACT_VIEW : 0;
}

static Acts acts_of(IrRef node) {
    switch (node->kind) {
    case IR_LOAD: return ACT_LOAD;
    case IR_STORE: return ACT_STORE;
    case IR_CALL: return acts_of_call(node);
    case IR_BINARY: return acts_of_binary(node);
    case IR_ASSERT: return ACT_ASSERTION;
    case IR_AXIS: return node->axis.value ? ACT_AXIS : 0;
    case IR_DECL: return acts_of_view(node->alloc.buffer);
    case IR_MATCH: return acts_of_view(node->match.buffer);
    case IR_CAST:
    case IR_SELECT:
    case IR_BROADCAST:
    case IR_SHUFFLE:
    case IR_LET:
    case IR_BIND: return acts_on_pointers(node);
    case IR_ATTR:
    case IR_UNKNOWN_EXPR:
    case IR_UNKNOWN_STMT: return ACT_ANY;
    default: return 0;
    }
}

static unsigned surrounds(IrRef node) {
    if (node->kind == IR_BLOCK)
        return node->block.reads.count || node->block.writes.count ? WITHIN_REGIONS : 0;
    if (node->kind != IR_FOR)
        return node->kind == IR_UNKNOWN_STMT ? WITHIN_ANY : 0;
    return node->loop.kind == IR_LOOP_PARALLEL     ? WITHIN_PARALLEL
           : node->loop.kind == IR_LOOP_VECTORIZED ? WITHIN_VECTORIZED
           : ir_loop_thread(node) != IR_NO_THREAD  ? WITHIN_THREADS
                                                   : 0;
}

// False if the node has been listed in such surroundings already.
static bool enter(LedgerWalk *listing, IrRef node, Acts acts) {
    Ledger *ledger = &listing->ledger;
    LedgerEntry *entry = map_get(&ledger->by_node, node);
    if (entry && !(listing->within & ~entry->within) && !(acts & ~entry->acts))
        return false;
    if (!entry) {
        entry = ARENA_NEW(listing->arena, LedgerEntry);
        *entry = (LedgerEntry){listing->function, {node, listing->statement}};
        map_put(listing->arena, &ledger->by_node, node, entry);
    }
    if (acts && !entry->acts)
        VEC_PUSH(listing->arena, ledger->entries, entry);
    entry->acts |= acts;
    entry->within |= listing->within;
    ledger->within |= listing->within;
    return true;
}

static void list(IrRef node, void *context);

static void list_all(LedgerWalk *listing, IrList nodes) {
    IR_EACH (node, nodes)
        list(node, listing);
}

static void list_call(LedgerWalk *listing, IrRef call) {
    IrList args = call->call.args;
    if (call->call.op == IR_OP_ADDRESS_OF && args.count == 1 && args.items[0]->kind == IR_LOAD) {

        if (enter(listing, args.items[0], ACT_ADDRESS))
            list_all(listing, args.items[0]->access.indices);
    } else if (call->call.op != IR_OP_ASSUME) {
        list_all(listing, args);
    }
    IrRef caller = listing->function, callee = ir_callee(listing->module, call, &args);
    if (callee && enter(listing, callee, 0)) {
        listing->function = callee;
        list(callee->function.body, listing);
        listing->function = caller;
    }
}

// What only declares, such as a block's regions and an attribute's value, never runs.
static void list_children(LedgerWalk *listing, IrRef node) {
    switch (node->kind) {
    case IR_CALL: list_call(listing, node); break;
    case IR_ATTR: list(node->attr.body, listing); break;
    case IR_AXIS: list(node->axis.value ? node->axis.value : node->axis.domain, listing); break;
    case IR_ALLOC:
        list(node->alloc.condition, listing);
        list_all(listing, node->alloc.buffer->buffer.shape);
        break;
    case IR_MATCH: list_all(listing, node->match.source->region.ranges); break;
    case IR_UNKNOWN_EXPR:
    case IR_UNKNOWN_STMT: break;
    default: ir_each_child(node, list, listing);
    }
}

// `node` may be NULL.
static void list(IrRef node, void *context) {
    LedgerWalk *listing = context;
    if (!node || node->kind <= IR_ANY || node->kind == IR_BUFFER || node->kind == IR_REGION ||
        node->kind == IR_PAIR)
        return;
    IrRef statement = listing->statement;
    unsigned within = listing->within;
    listing->statement = ir_is_stmt(node) ? node : statement;
    listing->within |= surrounds(node);
    Acts acts = acts_of(node);
    if ((!acts && node->depth <= SHALLOW) || enter(listing, node, acts))
        list_children(listing, node);
    listing->statement = statement;
    listing->within = within;
}

Ledger ledger_open(Arena *arena, IrRef module, IrRef function) {
    LedgerWalk listing = {arena, .module = module, .function = function};
    list(function->function.body, &listing);
    return listing.ledger;
}

void ledger_claim(Ledger *ledger, Rule rule, IrRef node) {
    LedgerEntry *entry = map_get(&ledger->by_node, node);
    if (entry)
        entry->claimed |= (RuleSet)1 << rule;
}

unsigned ledger_within(const Ledger *ledger, IrRef node) {
    const LedgerEntry *entry = map_get(&ledger->by_node, node);
    // An attribute reaches the loops and blocks inside it too.
    return node->kind == IR_FUNCTION                       ? WITHIN_ANY
           : entry && entry->acts && node->kind != IR_ATTR ? entry->within
                                                           : ledger->within;
}

const char *ledger_reason(const LedgerEntry *entry) {
    return entry->acts == ACT_ACCESS ? "a pointer goes where it is not followed"
                                     : "this form is not modelled, so no verdict was given on it";
}

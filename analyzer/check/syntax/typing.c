#include "analyzer/check/syntax/typing.h"

#include "ir/print.h"
#include "ir/support/text.h"
#include "ir/walk.h"

static const char untyped[] = "the type of an operand is not known";
static const char faulty[] = "an operand is faulty, so its type means nothing";

typedef struct {
    Verdicts *verdicts;
    Arena *scratch;
    IrRef module, statement;
    RuleSet judges[IR_KIND_COUNT];
    Map seen, doubts;  // `doubts` maps an expression to `untyped` or `faulty`
    const char *doubt; // the graver one among the children so far
} TypeWalk;

void typing_leave_unknown(Typing *typing, const char *reason) {
    typing->unknown = reason;
}

void typing_refute(Typing *typing, const char *format, ...) {
    if (typing->faulted)
        return;
    typing->faulted = true;
    if (typing->doubt) {
        typing_leave_unknown(typing, typing->doubt);
        return;
    }
    Text message = {.arena = typing->verdicts->arena};
    text_format(&message, "%s ", ir_brief(message.arena, typing->site.node, 60));
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&message, format, arguments);
    va_end(arguments);
    Finding finding = {
        .rule = typing->rule, .message = text_string(&message), .site = typing->site};
    verdicts_refute(typing->verdicts, STEP_SYNTAX, &finding);
}

// True if a rule objects. A node may agree with the type that a faulty operand states, but nothing
// agrees with no type.
static bool judge(const TypeWalk *walk, IrRef node) {
    bool faulted = false;
    for (RuleSet rest = walk->judges[node->kind]; rest; rest &= rest - 1) {
        Rule rule = (Rule)__builtin_ctzll(rest);
        const RuleCheck *check = rule_check(rule);
        Typing typing = {walk->verdicts,
                         walk->module,
                         rule,
                         {node, walk->statement},
                         check->ignores_types ? NULL : walk->doubt};
        check->judge_node(&typing, node);
        faulted |= typing.faulted;
        if (typing.unknown || typing.doubt == untyped)
            verdicts_leave_unknown(walk->verdicts, rule, typing.site,
                                   typing.unknown ? typing.unknown : untyped);
        else if (typing.held && !typing.faulted)
            verdicts_prove(walk->verdicts, rule, STEP_SYNTAX, 1);
    }
    return faulted;
}

static void visit(IrRef node, void *context) {
    TypeWalk *walk = context;
    if (node->kind == IR_VAR || node->kind == IR_PAIR)
        return;
    if (map_add(walk->scratch, &walk->seen, node)) {
        IrRef outer = walk->statement;
        const char *of_siblings = walk->doubt;
        walk->statement = ir_is_stmt(node) ? node : outer;
        walk->doubt = NULL;
        ir_each_child(node, visit, walk);
        if (node->kind == IR_UNKNOWN_EXPR && node->type.code == IR_VOID)
            map_put(walk->scratch, &walk->doubts, node, untyped);
        else if (judge(walk, node) && ir_is_expr(node))
            map_put(walk->scratch, &walk->doubts, node, walk->doubt ? walk->doubt : faulty);
        walk->statement = outer;
        walk->doubt = of_siblings;
    }
    const char *doubt = map_get(&walk->doubts, node);
    if (doubt && walk->doubt != untyped)
        walk->doubt = doubt;
}

void walk_types(Verdicts *verdicts, IrRef module) {
    IrRef function = verdicts->function;
    TypeWalk walk = {verdicts, arena_new(verdicts->arena), module, function->function.body};
    for (Rule rule = 0; rule < RULE_COUNT; rule++) {
        for (IrKinds rest = rule_check(rule)->kinds; rest; rest &= rest - 1)
            walk.judges[__builtin_ctzll(rest)] |= (RuleSet)1 << rule;
    }
    visit(function, &walk);
    arena_free(walk.scratch);
}

// From the times that Python comes to a kernel to the functions that stand for it.
#include "ir/equal.h"
#include "ir/read/script/host.h"
#include "ir/support/text.h"

#include <string.h>

enum { MOST_TRIES = 512, MOST_INSTANCES = 64 };

static const char advice[] = "to check the kernel as Python builds it, run "
                             "'python -m tirlint script.py' or 'pytest --tirlint'";

static IrRef unknown_function(Arena *arena, const ScriptKernel *kernel, IrSpan at, const char *what,
                              const char *remedy) {
    const char *reason = arena_format(arena, "%s on line %u (%s)", what, at.line, remedy);
    IrRef body = IR_MAKE(arena, .kind = IR_UNKNOWN_STMT, .span = arena_copy(arena, &at, sizeof at),
                         .unknown.reason = reason);
    return IR_MAKE(arena, .kind = IR_FUNCTION,
                   .span = arena_copy(arena, &kernel->def->span, sizeof at),
                   .function = {.name = kernel->name, .body = body});
}

static KernelReading *reading_of(const ScriptHost *host, const ScriptKernel *kernel) {
    return &host->readings[kernel - host->outline->kernels.items];
}

// NULL if it gives up.
static IrRef translate(Translator *t) {
    if (setjmp(t->escape))
        return NULL;
    if (t->dialect == DIALECT_TILELANG)
        script_give_up(t, "the TileLang kernel %s", t->kernel->def->text);
    if (t->dialect == DIALECT_HYBRID)
        script_hybrid_signature(t, reading_of(t->host, t->kernel)->types);
    return script_function(t);
}

static const char *label_of(const Translator *t) {
    Text label = {.arena = t->host->scratch};
    VEC_EACH (part, t->varying)
        text_format(&label, "%s%s", label.length ? ", " : "", *part);
    return text_string(&label);
}

static KernelAttempt attempt(ScriptHost *host, const ScriptKernel *kernel, ScriptScope *scope,
                             bool needs_memory) {
    Translator t = {host->arena,
                    arena_new(host->scratch),
                    host->outline,
                    host,
                    kernel,
                    kernel->dialect,
                    kernel->def->span,
                    .scope = &(ScriptScope){scope, .is_script = true},
                    .epoch = ++host->moment,
                    .needs_memory = needs_memory,
                    .is_repeat = reading_of(host, kernel)->tries > 1,
                    .advice = advice};
    IrRef function = translate(&t);
    KernelAttempt made = {function, label_of(&t), host->root, !scope->is_case, function && !t.lost};
    if (t.too_deep)
        host->error = arena_format(host->arena, "line %u, column %u: %s", t.span.line,
                                   t.span.column, t.failure);
    if (!function)
        made.function = unknown_function(host->arena, kernel, t.span, t.failure, t.advice);
    arena_free(t.scratch);
    return t.needs_memory == needs_memory ? made : attempt(host, kernel, scope, true);
}

bool reading_is_settled(const KernelReading *reading) {
    bool has_general = false;
    VEC_EACH (each, reading->attempts) {
        if (each->is_general && !each->is_whole)
            return false;
        has_general |= each->is_general;
    }
    return has_general;
}

static bool is_unknown(IrRef function) {
    return function->function.body->kind == IR_UNKNOWN_STMT && !function->function.params.count;
}

static bool repeats(ScriptHost *host, const KernelReading *reading, const KernelAttempt *made) {
    Arena *scratch = arena_new(host->scratch);
    bool found = false;
    VEC_EACH (each, reading->attempts) {
        found =
            found || (each->is_general >= made->is_general && each->is_whole == made->is_whole &&
                      (made->is_whole || each->root == made->root) &&
                      ir_isomorphic(scratch, each->function, made->function));
    }
    arena_free(scratch);
    return found;
}

void reading_attempt(ScriptHost *host, const ScriptKernel *kernel, ScriptScope *scope) {
    KernelReading *reading = reading_of(host, kernel);
    if (scope->is_case && reading_is_settled(reading))
        return;
    if (reading->tries++ >= MOST_TRIES || reading->instances >= MOST_INSTANCES) {
        reading->is_cut = true;
        return;
    }
    KernelAttempt made = attempt(host, kernel, scope, false);
    if (repeats(host, reading, &made))
        return;
    reading->instances += !is_unknown(made.function);
    VEC_PUSH(host->scratch, reading->attempts, made);
}

static bool has_only_known_calls(const ScriptHost *host, PyRef def, unsigned depth);

// A run with opaque arguments says nothing more than those with the real ones.
static bool is_moot_run(const ScriptHost *host, const ScriptRoot *root, unsigned depth) {
    for (; root && root->closure; root = root->parent) {
        if (!root->cases && has_only_known_calls(host, root->closure->syntax, depth))
            return true;
    }
    return false;
}

// `depth` bounds the chain of escapes that is followed.
static bool has_only_known_calls(const ScriptHost *host, PyRef def, unsigned depth) {
    bool is_known = map_get(&host->covered, def) && !host->outline->source->is_dynamic;
    for (const ScriptEscape *escape = map_get(&host->escaped, def); is_known && escape;
         escape = escape->earlier)
        is_known = depth && is_moot_run(host, escape->root, depth - 1);
    return is_known;
}

static bool is_moot(const ScriptHost *host, const ScriptKernel *kernel, const KernelAttempt *made) {
    return (kernel->is_jit && made->is_general && has_only_known_calls(host, kernel->def, 1)) ||
           is_moot_run(host, made->root, 1);
}

// `name` is its own in the module.
static IrRef instance_of(Arena *arena, const KernelAttempt *made, const char *name) {
    IrNode node = *made->function;
    IrVec attrs = {0};
    IR_EACH (pair, node.function.attrs) {
        bool is_symbol = name != node.function.name && strcmp(pair->pair.key, "global_symbol") == 0;
        VEC_PUSH(arena, attrs,
                 is_symbol ? ir_pair(arena, pair->pair.key, ir_string(arena, name)) : pair);
    }
    if (*made->label && !is_unknown(made->function))
        VEC_PUSH(
            arena, attrs,
            ir_pair(arena, "tirlint.premise",
                    ir_string(arena, arena_format(arena, "it is built with %s", made->label))));
    node.function.name = name;
    node.function.attrs = ir_list_of(attrs);
    return ir_make(arena, &node);
}

typedef VEC(const KernelAttempt *) KernelAttempts;

static const char *instance_name(Arena *arena, KernelAttempts kept, size_t at) {
    const KernelAttempt *made = kept.items[at];
    size_t namesakes = 0;
    for (size_t i = 0; i < at; i++)
        namesakes += strcmp(kept.items[i]->label, made->label) == 0;
    const char *name = arena_format(arena, "%s[%s]", ir_name(made->function), made->label);
    return namesakes ? arena_format(arena, "%s#%zu", name, namesakes + 1) : name;
}

static void keep(ScriptHost *host, KernelAttempts *kept, const KernelAttempt *made) {
    VEC_EACH (other, *kept) {
        if (ir_isomorphic(host->scratch, (*other)->function, made->function))
            return;
    }
    VEC_PUSH(host->scratch, *kept, made);
}

// The kernel's own name is that of its only function, or else of what stays unknown.
static void conclude(ScriptHost *host, const ScriptKernel *kernel, IrVec *functions) {
    const KernelReading *reading = reading_of(host, kernel);
    if (!reading->attempts.count) {
        VEC_PUSH(host->arena, *functions,
                 unknown_function(host->arena, kernel, kernel->def->span,
                                  "a definition that Python does not reach", advice));
        return;
    }
    bool is_settled = reading_is_settled(reading);
    KernelAttempts kept = {0};
    const KernelAttempt *failure = NULL;
    VEC_EACH (made, reading->attempts) {
        bool counts =
            is_settled ? made->is_general : made->is_whole || !is_moot(host, kernel, made);
        if (counts && is_unknown(made->function))
            failure = failure ? failure : made;
        else if (counts)
            keep(host, &kept, made);
    }
    IrRef rest = failure      ? failure->function
                 : kept.count ? NULL
                              : reading->attempts.items[0].function;
    if (!rest && (reading->is_cut || (reading->is_called && kept.count > 1)))
        rest = unknown_function(host->arena, kernel, kernel->def->span,
                                "each further form of the kernel", advice);
    if (rest)
        VEC_PUSH(host->arena, *functions, rest);
    for (size_t i = 0; i < kept.count; i++) {
        const char *name =
            rest || kept.count > 1 ? instance_name(host->arena, kept, i) : kernel->name;
        IrRef instance = instance_of(host->arena, kept.items[i], name);
        VEC_PUSH(host->arena, *functions, instance);
    }
}

IrList readings_conclude(ScriptHost *host) {
    IrVec functions = {0};
    VEC_EACH (kernel, host->outline->kernels)
        conclude(host, kernel, &functions);
    return ir_list_of(functions);
}

const char *reading_note_call(Translator *t, const ScriptKernel *callee) {
    reading_of(t->host, callee)->is_called = true;
    return callee->name;
}

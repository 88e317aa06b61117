// Calls of the module's own functions, which are walked where they are called.
#include "analyzer/check/facts/walk.h"
#include "ir/launch.h"

enum { DEEPEST_CALL = 32 };

static bool may_enter(const Walk *w, IrRef callee) {
    IR_EACH (caller, w->callers) {
        if (caller == callee)
            return false;
    }
    return w->callers.count < DEEPEST_CALL;
}

static Meaning argument_for(Walk *w, IrRef param, IrRef argument) {
    if (param->kind == IR_BUFFER || param->type.code == IR_HANDLE)
        return (Meaning){.pointer = pointer_of(w, argument)};
    Term value = named_value(w, value_of(w, argument));
    if (!ir_type_equal(param->type, argument->type))
        value = is_integral(param->type) && is_integral(argument->type)
                    ? term_wrap(w->terms, settle(w, value, false), interval_of_type(param->type))
                    : unknown_value(w, param->type);
    return (Meaning){.term = value};
}

// A buffer that gets a whole tensor takes its sizes from it.
static void pass_buffer(Walk *w, IrRef param, Pointer pointer) {
    give_meaning(w, param->buffer.data, (Meaning){.pointer = pointer});
    const View *whole = pointer.offset == w->terms->zero ? pointer.storage->view : NULL;
    IrList shape = param->buffer.shape;
    for (size_t i = 0; whole && whole->buffer->buffer.shape.count == shape.count && i < shape.count;
         i++) {
        if (shape.items[i]->kind == IR_VAR && !look_up(w, shape.items[i]) && whole->shape[i] &&
            ir_type_equal(whole->buffer->type, param->type))
            define_value(w, shape.items[i], NULL, whole->shape[i], false);
    }
}

static void pass_arguments(Walk *w, IrList params, IrList arguments) {
    Meaning *meanings = ARENA_ARRAY(w->arena, Meaning, params.count);
    size_t moment = w->moment, first = w->facts->accesses.count;
    for (size_t i = 0; i < params.count; i++) {
        size_t own = w->facts->accesses.count;
        meanings[i] = argument_for(w, params.items[i], arguments.items[i]);
        doubt_operand_order(w, moment, first, own);
    }

    for (size_t i = 0; i < params.count; i++) {
        IrRef param = params.items[i];
        if (meanings[i].term)
            define_value(w, param, NULL, meanings[i].term, false);
        else if (param->kind == IR_VAR)
            give_meaning(w, param, meanings[i]);
    }
    for (size_t i = 0; i < params.count; i++) {
        if (params.items[i]->kind == IR_BUFFER)
            pass_buffer(w, params.items[i], meanings[i].pointer);
    }
}

// All of a kernel's threads get the same pointers, whatever scope the host gave them.
static void share_arguments(Walk *w, IrRef kernel) {
    IR_EACH (param, kernel->function.params) {
        Storage *storage =
            look_up(w, param->kind == IR_BUFFER ? param->buffer.data : param)->pointer.storage;
        if (storage && (storage->scope == IR_SCOPE_LOCAL || storage->scope == IR_SCOPE_SHARED) &&
            !w->place.kernel)
            storage->scope = IR_SCOPE_GLOBAL;
    }
}

static const LaunchRequest *read_launch(Walk *w, IrRef callee, IrList arguments) {
    IrLaunch asked = ir_launch(w->arena, callee, arguments);
    LaunchRequest *launch = ARENA_NEW(w->arena, LaunchRequest);
    for (IrThread index = IR_BLOCK_X; index <= IR_THREAD_Z; index++)
        launch->extents[index] =
            asked.extents[index] ? steering_value(w, asked.extents[index]) : NULL;
    launch->shared_bytes = asked.shared_bytes ? steering_value(w, asked.shared_bytes) : NULL;
    IR_EACH (value, asked.others)
        value_of(w, value);
    return asked.listed ? launch : NULL;
}

static bool asks_for_threads(const Walk *w, const LaunchRequest *launch) {
    for (IrThread index = IR_BLOCK_X; index <= IR_THREAD_Z; index++) {
        if (launch->extents[index] && launch->extents[index] != w->terms->one)
            return true;
    }
    return false;
}

// Whether the function being walked, and none that it calls, has made the kernels from `first` on.
static bool binds_own_threads(const Walk *w, size_t first) {
    for (size_t i = first; i < w->facts->kernels.count; i++) {
        if (w->facts->kernels.items[i]->function != w->place.function)
            return false;
    }
    return first < w->facts->kernels.count;
}

static void walk_callee(Walk *w, IrRef callee, IrList arguments) {
    Scope scope = scope_open(w);
    size_t exits = w->exits.count;
    const LaunchRequest *outer_launch = w->launch;
    w->launch = read_launch(w, callee, arguments);
    pass_arguments(w, callee->function.params, arguments);
    if (ir_is_device_kernel(callee))
        share_arguments(w, callee);
    w->place.function = callee;
    facts_verdicts(w->facts, callee);
    if (!ir_is_device_kernel(callee) && ir_lookup(callee->function.attrs, "global_symbol"))
        facts_assume(w->facts, &w->place, "only this module calls it");
    VEC_PUSH(w->arena, w->callers, callee);
    Term phase = w->phase;
    size_t kernels = w->facts->kernels.count;
    walk_statement(w, callee->function.body);
    if (w->launch && !binds_own_threads(w, kernels) && asks_for_threads(w, w->launch))
        facts_give_up(w->facts, "the host may launch a kernel with other extents than it binds");
    if (w->phase != phase && w->exits.count > exits) // a return may have skipped a barrier
        w->phase = term_add(w->terms, phase, term_opaque(w->terms, (Interval){0, WIDE_INFINITY}));
    w->callers.count--;
    w->launch = outer_launch;
    for (size_t i = exits; i < w->exits.count; i++) {
        if (w->exits.items[i].reach == EXIT_PROGRAM)
            w->exits.items[exits++] = w->exits.items[i];
    }
    w->exits.count = exits;
    scope_close(w, &scope);
}

static bool misses_packed_api(const Walk *w, IrRef call, IrRef callee) {
    bool takes_tensors = false;
    IR_EACH (param, callee->function.params)
        takes_tensors |= param->kind == IR_BUFFER;
    return takes_tensors &&
           (call->call.op == IR_OP_FUNCTION || call->call.op == IR_OP_CALL_EXTERN) &&
           !w->place.kernel && !ir_is_device_kernel(callee) &&
           ir_lookup(callee->function.attrs, "global_symbol");
}

bool walk_module_call(Walk *w, IrRef call) {
    IrList arguments = {0};
    IrRef callee = ir_callee(w->facts->module, call, &arguments);
    bool followed = callee && may_enter(w, callee);
    if (followed && misses_packed_api(w, call, callee))
        doubt(w, call, ACT_ANY,
              "its callee gets the packed API, and so needs tensors in place of these pointers");
    if (followed)
        walk_callee(w, callee, arguments);
    else if (callee)
        doubt(w, call, ACT_ANY, "a recursive call is not followed");
    return followed;
}

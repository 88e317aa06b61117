#include "viz/model/trace.h"

#include "analyzer/run/arguments.h"
#include "analyzer/run/outline.h"
#include "ir/walk.h"
#include "viz/model/describe.h"
#include "viz/model/narrow.h"

#include <string.h>

enum { STEP_LIMIT = 3000000, BYTE_LIMIT = 1 << 25 };

typedef struct {
    Arena *arena;
    const TraceRequest *request;
    size_t entry;     // the function to run, by its position in the module
    size_t parameter; // that is the buffer, or SIZE_MAX
    IrVec threads;    // one loop for each name that is bound to a thread
    bool narrowed;
    Trace trace;
} Tracer;

static IrRef entry_of(const Tracer *tracer, IrRef module) {
    return module->module.functions.items[tracer->entry];
}

static size_t position_in(IrList list, IrRef node) {
    for (size_t i = 0; i < list.count; i++) {
        if (list.items[i] == node)
            return i;
    }
    return SIZE_MAX;
}

// A kernel is run through its host, which knows the real sizes.
static Outline choose_entry(Tracer *tracer) {
    IrRef module = tracer->request->module, buffer = tracer->request->buffer;
    IrList candidates[] = {ir_entry_points(tracer->arena, module), module->module.functions};
    Outline outline = {0};
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        IR_EACH (function, candidates[i]) {
            outline = outline_function(tracer->arena, module, function);
            tracer->entry = position_in(module->module.functions, function);
            tracer->parameter = position_in(function->function.params, buffer);
            if (tracer->parameter != SIZE_MAX ||
                position_in((IrList){outline.nodes.items, outline.nodes.count}, buffer) != SIZE_MAX)
                return outline;
        }
    }
    return outline;
}

static const char *thread_tag(const Tracer *tracer, const char *name) {
    IR_EACH (loop, tracer->threads) {
        if (strcmp(ir_name(loop->loop.var), name) == 0)
            return loop->loop.thread;
    }
    return NULL;
}

static void find_threads(Tracer *tracer, const Outline *outline) {
    IR_EACH (node, outline->nodes) {
        if (node->kind == IR_FOR && ir_loop_thread(node) <= IR_THREAD_Z &&
            !thread_tag(tracer, ir_name(node->loop.var)))
            VEC_PUSH(tracer->arena, tracer->threads, node);
    }
}

// Two loops bound to one tag are the same thread, whatever their variables are called.
static NamedValues by_tag(const Tracer *tracer, Arena *arena, NamedValues position) {
    NamedValues tagged = {0};
    VEC_EACH (value, position) {
        const char *tag = thread_tag(tracer, value->name);
        VEC_PUSH(arena, tagged, (NamedValue){tag ? tag : value->name, value->value});
    }
    return tagged;
}

// Other views of the storage count too, where the buffer lies plainly over it.
static Cell *cell_of(const Tracer *tracer, const ExecAccess *access) {
    IrRef buffer = tracer->request->buffer, offset = buffer->buffer.elem_offset;
    if (access->buffer == buffer)
        return window_cell(&tracer->trace.window, access->cell);
    bool same_storage = access->buffer->buffer.data == buffer->buffer.data ||
                        (tracer->parameter != SIZE_MAX && access->parameter == tracer->parameter);
    int64_t bytes = (int64_t)ir_type_storage_bits(buffer->type) * buffer->type.lanes / 8;
    if (!same_storage || !bytes || buffer->buffer.strides.count ||
        (offset && !ir_is_int(offset, 0)))
        return NULL;
    return window_cell(&tracer->trace.window,
                       access->byte_offset / bytes - (access->byte_offset % bytes < 0));
}

static void on_access(const ExecAccess *access, void *context) {
    Tracer *tracer = context;
    Cell *cell = cell_of(tracer, access);
    if (!cell)
        return;
    Arena *scratch = arena_new(tracer->arena);
    touch_add(tracer->arena, access->writes ? &cell->write : &cell->read,
              by_tag(tracer, scratch, exec_position(scratch, access->machine)));
    arena_free(scratch);
}

static Cell *mark_fault(Tracer *tracer, const Finding *finding) {
    Cell *cell = finding->buffer == tracer->request->buffer
                     ? window_cell(&tracer->trace.window, finding->cell)
                     : NULL;
    if (cell) {
        cell->faulty = true;
        cell->fault = finding->rule;
    }
    return cell;
}

// With loops cut short, a cell may be unwritten only because of that.
static void on_fault(const Finding *finding, void *context) {
    Tracer *tracer = context;
    if (!tracer->narrowed || finding->rule != RULE_UNINITIALIZED_READ)
        mark_fault(tracer, finding);
}

static void add_witness(Tracer *tracer, Cell *cell, IrRef access, NamedValues witness) {
    Touch *touch = access && access->kind == IR_STORE ? &cell->write : &cell->read;
    if (access && !touch->count)
        touch_add(tracer->arena, touch, by_tag(tracer, tracer->arena, witness));
}

// The run may not have come by them, or may have had harmless values.
static void add_findings(Tracer *tracer) {
    VEC_EACH (entry, tracer->request->findings) {
        const Finding *finding = *entry;
        Cell *cell = mark_fault(tracer, finding);
        if (cell) {
            add_witness(tracer, cell, finding->site.node, finding->witness);
            add_witness(tracer, cell, finding->other.node, finding->other_witness);
        }
    }
}

static const Finding *first_finding(const Tracer *tracer) {
    return tracer->request->findings.count ? tracer->request->findings.items[0] : NULL;
}

// The sizes of the witness, unless the user has set others.
static NamedValues choose_settings(const Tracer *tracer) {
    NamedValues settings = {0};
    const Finding *finding = first_finding(tracer);
    for (size_t i = 0; finding && i < finding->witness.count; i++)
        VEC_PUSH(tracer->arena, settings, finding->witness.items[i]);
    VEC_EACH (setting, tracer->request->settings)
        VEC_PUSH(tracer->arena, settings, *setting);
    return settings;
}

static bool open_window(Tracer *tracer, Outline *outline, NamedValues values) {
    IR_EACH (node, outline->nodes) {
        VEC_EACH (value, values) {
            if (node->kind == IR_VAR && !outline_sources(outline, node).count &&
                strcmp(ir_name(node), value->name) == 0)
                outline_set(outline, node, value->value);
        }
    }
    IrList extents = tracer->request->buffer->buffer.shape;
    int64_t *shape = ARENA_ARRAY(tracer->arena, int64_t, extents.count);
    for (size_t i = 0; i < extents.count; i++) {
        if (!outline_value(outline, extents.items[i], &shape[i]))
            return false;
    }
    const Finding *finding = first_finding(tracer);
    return window_open(tracer->arena, &tracer->trace.window, shape, extents.count,
                       finding ? finding->cell : 0);
}

#define NOTE(tracer, ...)                                                                          \
    VEC_PUSH((tracer)->arena, (tracer)->trace.notes, arena_format((tracer)->arena, __VA_ARGS__))

// Returns why the run ended early, or NULL.
static const char *run(Tracer *tracer, const Arguments *arguments, IrRef module, bool *too_long) {
    Window *window = &tracer->trace.window;
    memset(window->cells, 0, (size_t)(window->rows * window->columns) * sizeof(Cell));
    ExecRequest request = arguments_request(tracer->arena, arguments, false);
    request.module = module;
    request.function = entry_of(tracer, module);
    request.step_limit = STEP_LIMIT;
    request.keep_going = true;
    request.on_access = on_access;
    request.on_fault = tracer->request->marks_faults ? on_fault : NULL;
    request.context = tracer;
    ExecResult result = exec_run(tracer->arena, &request);
    *too_long = result.status == EXEC_STEP_LIMIT;
    if (result.status == EXEC_FAULT)
        return result.findings.items[result.findings.count - 1].finding.message;
    return result.status == EXEC_FINISHED ? NULL : result.reason;
}

static void trace_run(Tracer *tracer, const Arguments *arguments) {
    IrRef module = tracer->request->module;
    bool too_long;
    const char *stop = run(tracer, arguments, module, &too_long);
    tracer->trace.complete = !stop;
    if (too_long) {
        Narrowed narrowed = narrow_loops(tracer->arena, module, first_finding(tracer));
        tracer->narrowed = true;
        NOTE(tracer,
             "Too long to trace whole. Traced: %s%sa block's threads, and the first %d "
             "iterations of other loops.",
             narrowed.ranges, *narrowed.ranges ? "; " : "", NARROW_OTHERS);
        stop = run(tracer, arguments, narrowed.module, &too_long);
    }
    if (stop)
        NOTE(tracer, "The run ended early: %s.", stop);
    if (!tracer->trace.complete)
        NOTE(tracer, "An empty cell may be touched by the part that was not traced.");
}

Trace trace_buffer(Arena *arena, const TraceRequest *request) {
    Tracer tracer = {arena, request};
    Outline outline = choose_entry(&tracer);
    find_threads(&tracer, &outline);
    IrRef entry = entry_of(&tracer, request->module);
    NamedValues values = choose_settings(&tracer);
    Arguments arguments = arguments_choose(
        arena, &(ArgumentsRequest){request->module, entry, values, .byte_limit = BYTE_LIMIT,
                                   .barriers = request->barriers});
    if (!arguments.error)
        values = arguments_named_values(arena, &arguments);
    if (!open_window(&tracer, &outline, values))
        return (Trace){arena_format(arena, "cannot lay out the cells of %s: %s",
                                    ir_name(request->buffer),
                                    describe_shape(arena, request->buffer))};
    if (arguments.error) {
        NOTE(&tracer, "Not run: %s. Only the accesses of findings are shown.", arguments.error);
    } else {
        NOTE(&tracer, "From a run of %s on seeded values%s%s.", ir_name(entry),
             values.count ? ", with " : "", describe_values(arena, values));
        trace_run(&tracer, &arguments);
    }
    add_findings(&tracer);
    return tracer.trace;
}

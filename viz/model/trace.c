#include "viz/model/trace.h"

#include "analyzer/exec/arguments/arguments.h"
#include "analyzer/exec/arguments/sizes.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/layout.h"
#include "ir/make.h"
#include "ir/walk.h"
#include "viz/model/narrow.h"
#include "viz/model/phrase.h"

#include <string.h>

enum { STEP_LIMIT = 2000000, MAX_CALLS = 8, BYTE_LIMIT = 1 << 25 };

typedef struct {
    Arena *arena;
    const TraceRequest *request;
    size_t entry;     // the function to run, by its position in the module
    size_t parameter; // that is the buffer, or SIZE_MAX
    IrVec threads;    // one loop for each name that is bound to a thread
    Outline outline;  // of the entry, with its sizes
    Arguments arguments;
    bool missed_views; // an access through another view could not be placed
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

IrRef trace_entry(Arena *arena, IrRef module, IrRef node) {
    IrList candidates[] = {ir_entry_points(arena, module), module->module.functions};
    IrRef entry = NULL;
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        IR_EACH (function, candidates[i]) {
            entry = function;
            if (position_in(function->function.params, node) != SIZE_MAX ||
                position_in(ir_list_of(outline_function(arena, module, function).nodes), node) !=
                    SIZE_MAX)
                return entry;
        }
    }
    return entry;
}

static Outline choose_entry(Tracer *tracer) {
    IrRef module = tracer->request->module, buffer = tracer->request->buffer;
    IrRef entry = trace_entry(tracer->arena, module, buffer);
    tracer->entry = position_in(module->module.functions, entry);
    tracer->parameter = position_in(entry->function.params, buffer);
    return outline_function(tracer->arena, module, entry);
}

static const char *thread_tag(const Tracer *tracer, const char *name) {
    IR_EACH (loop, tracer->threads) {
        if (strcmp(ir_name(loop->loop.var), name) == 0)
            return loop->loop.thread;
    }
    return NULL;
}

static void find_threads(Tracer *tracer) {
    IR_EACH (node, tracer->outline.nodes) {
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
static GridCell *cell_of(Tracer *tracer, const ExecAccess *access) {
    IrRef buffer = tracer->request->buffer, offset = buffer->buffer.elem_offset;
    if (access->buffer == buffer)
        return window_cell(&tracer->trace.window, access->cell);
    bool same_storage = access->buffer->buffer.data == buffer->buffer.data ||
                        (tracer->parameter != SIZE_MAX && access->parameter == tracer->parameter);
    int64_t bytes = (int64_t)ir_type_storage_bits(buffer->type) * buffer->type.lanes / 8;
    bool plain = bytes && !buffer->buffer.strides.count && (!offset || ir_is_int(offset, 0)) &&
                 ir_type_storage_bits(access->buffer->type) <= 8 * bytes;
    tracer->missed_views |= same_storage && !plain;
    if (!same_storage || !plain)
        return NULL;
    return window_cell(&tracer->trace.window,
                       access->byte_offset / bytes - (access->byte_offset % bytes < 0));
}

static void on_access(const ExecAccess *access, void *context) {
    Tracer *tracer = context;
    GridCell *cell = cell_of(tracer, access);
    if (!cell)
        return;
    Arena *scratch = arena_new(tracer->arena);
    touch_add(tracer->arena, access->writes ? &cell->write : &cell->read,
              by_tag(tracer, scratch, exec_position(scratch, access->machine)));
    arena_free(scratch);
}

static void on_fault(Rule rule, IrRef buffer, int64_t element, void *context) {
    Tracer *tracer = context;
    GridCell *cell = window_cell(&tracer->trace.window, element);
    if (cell && buffer == tracer->request->buffer) {
        cell->faulty = true;
        cell->fault = rule;
    }
}

static void add_witness(Tracer *tracer, GridCell *cell, IrRef access, NamedValues witness) {
    CellTouch *touch = access && access->kind == IR_STORE ? &cell->write : &cell->read;
    if (access && !touch->count)
        touch_add(tracer->arena, touch, by_tag(tracer, tracer->arena, witness));
}

// The run may not have come by them, or may have had harmless values.
static void add_findings(Tracer *tracer) {
    VEC_EACH (entry, tracer->request->findings) {
        const Finding *finding = *entry;
        GridCell *cell = window_cell(&tracer->trace.window, finding->cell);
        on_fault(finding->rule, finding->buffer, finding->cell, tracer);
        if (cell) {
            add_witness(tracer, cell, finding->site.node, finding->witness);
            add_witness(tracer, cell, finding->other.node, finding->other_witness);
        }
    }
}

static const Finding *first_finding(const Tracer *tracer) {
    return tracer->request->findings.count ? tracer->request->findings.items[0] : NULL;
}

NamedValues trace_settings(Arena *arena, const Finding *finding, NamedValues set) {
    NamedValues settings = {0};
    for (size_t i = 0; finding && i < finding->witness.count; i++)
        VEC_PUSH(arena, settings, finding->witness.items[i]);
    VEC_EACH (setting, set)
        VEC_PUSH(arena, settings, *setting);
    return settings;
}

// NULL unless the sizes decide it.
static const int64_t *shape_of(const Tracer *tracer, IrRef buffer) {
    IrList extents = ir_named_shape(buffer);
    int64_t *shape = ARENA_ARRAY(tracer->arena, int64_t, extents.count);
    for (size_t i = 0; i < extents.count; i++) {
        if (!outline_value(&tracer->outline, extents.items[i], &shape[i]))
            return NULL;
    }
    return shape;
}

// The parameter of the entry that is passed down to a pointer, or NULL.
static IrRef parameter_behind(const Tracer *tracer, IrRef pointer) {
    IrList params = entry_of(tracer, tracer->request->module)->function.params;
    for (int calls = 0; pointer && calls < MAX_CALLS; calls++) {
        IR_EACH (param, params) {
            if (param->kind == IR_BUFFER && param->buffer.data == pointer)
                return param;
        }
        IrList sources = outline_sources(&tracer->outline, pointer);
        pointer = NULL;
        IR_EACH (source, sources) {
            if (source->kind == IR_VAR && source->type.code == IR_HANDLE)
                pointer = source;
        }
    }
    return NULL;
}

// Nothing may bind the size of a kernel's flat view. It is then as large as what the host passes.
static bool open_window(Tracer *tracer) {
    IrRef buffer = tracer->request->buffer, passed = parameter_behind(tracer, buffer->buffer.data);
    if (!shape_of(tracer, buffer) && passed && ir_type_equal(passed->type, buffer->type))
        buffer = passed;
    const int64_t *shape = shape_of(tracer, buffer);
    const Finding *finding = first_finding(tracer);
    return shape && window_open(tracer->arena, &tracer->trace.window, shape,
                                ir_named_shape(buffer).count, finding ? finding->cell : 0);
}

#define NOTE(tracer, ...)                                                                          \
    VEC_PUSH((tracer)->arena, (tracer)->trace.notes, arena_format((tracer)->arena, __VA_ARGS__))

// For parameters that are too large to fill, or of no stated size: storage of no bytes. Every
// access to it is then a fault that reads zero, but is still reported with its cell.
static ExecRequest hollow_request(Tracer *tracer) {
    IrRef entry = entry_of(tracer, tracer->request->module);
    IrList params = entry->function.params, sizes = ir_size_vars(tracer->arena, entry);
    ExecRequest request = {.arguments = ARENA_ARRAY(tracer->arena, ExecArgument, params.count),
                           .barriers = tracer->request->barriers};
    for (size_t i = 0; i < params.count; i++) {
        if (params.items[i]->kind == IR_BUFFER || params.items[i]->type.code == IR_HANDLE)
            request.arguments[i].data = ARENA_NEW(tracer->arena, uint8_t);
        else
            outline_value(&tracer->outline, params.items[i], &request.arguments[i].value.i);
    }
    IR_EACH (var, sizes) {
        ExecSize size = {var};
        outline_value(&tracer->outline, var, &size.value);
        VEC_PUSH(tracer->arena, request.sizes, size);
    }
    return request;
}

static ExecResult run(Tracer *tracer, IrRef module) {
    Window *window = &tracer->trace.window;
    memset(window->cells, 0, (size_t)(window->rows * window->columns) * sizeof(GridCell));
    bool hollow = tracer->arguments.error;
    ExecRequest request = hollow ? hollow_request(tracer)
                                 : arguments_request(tracer->arena, &tracer->arguments, false);
    request.module = module;
    request.function = entry_of(tracer, module);
    request.step_limit = STEP_LIMIT;
    request.keep_going = true;
    request.on_access = on_access;
    request.on_fault = tracer->request->marks_faults && !hollow ? on_fault : NULL;
    request.context = tracer;
    return exec_run(tracer->arena, &request);
}

static void trace_run(Tracer *tracer) {
    IrRef module = tracer->request->module;
    ExecResult result = run(tracer, module);
    bool whole = result.status == EXEC_FINISHED;
    tracer->trace.complete = whole && !tracer->arguments.error && !tracer->missed_views;
    if (result.status == EXEC_STEP_LIMIT) {
        Narrowed narrowed = narrow_loops(tracer->arena, module, first_finding(tracer));
        NOTE(tracer,
             "Too long to trace whole. Traced: %s%sall threads of a block, and at most the first "
             "%d iterations of other loops.",
             narrowed.ranges, *narrowed.ranges ? "; " : "", NARROW_OTHERS);
        result = run(tracer, narrowed.module);
    }
    if (result.status != EXEC_FINISHED)
        NOTE(tracer, "The run ended early: %s.",
             result.status == EXEC_FAULT
                 ? result.findings.items[result.findings.count - 1].finding.message
                 : result.reason);
    if (tracer->missed_views)
        NOTE(tracer, "Accesses through some other views of the storage are not shown.");
    if (!whole)
        NOTE(tracer, "An empty cell may be touched by the part that was not traced.");
}

static void note_arguments(Tracer *tracer, IrRef entry) {
    NamedValues values = {0};
    IrList sizes = ir_size_vars(tracer->arena, entry);
    IR_EACH (var, sizes) {
        NamedValue size = {ir_name(var)};
        outline_value(&tracer->outline, var, &size.value);
        VEC_PUSH(tracer->arena, values, size);
    }
    const char *error = tracer->arguments.error;
    if (!error)
        values = arguments_named_values(tracer->arena, &tracer->arguments);
    NOTE(tracer, "From a run of %s %s%s%s.", ir_name(entry),
         error ? "in which every parameter reads as zero" : "on seeded values",
         values.count ? ", with " : "", phrase_values(tracer->arena, values));
    if (error)
        NOTE(tracer, "Not seeded: %s.", error);
}

bool trace_can_show(IrRef buffer) {
    return buffer && buffer->kind == IR_BUFFER && !ir_is_pointer_view(buffer) &&
           !ir_is_scratch(buffer);
}

Trace trace_buffer(Arena *arena, const TraceRequest *request) {
    Tracer tracer = {arena, request};
    tracer.outline = choose_entry(&tracer);
    find_threads(&tracer);
    ArgumentsRequest wanted = {request->module, entry_of(&tracer, request->module),
                               trace_settings(arena, first_finding(&tracer), request->settings),
                               .byte_limit = BYTE_LIMIT, .barriers = request->barriers};
    const char *error = sizes_choose(&tracer.outline, &wanted, 0, &(Map){0});
    if (error)
        return (Trace){error};
    if (!open_window(&tracer))
        return (Trace){arena_format(arena, "cannot lay out the cells of %s: %s",
                                    ir_name(request->buffer),
                                    phrase_shape(arena, request->buffer))};
    tracer.arguments = arguments_choose(arena, &wanted);
    note_arguments(&tracer, wanted.function);
    trace_run(&tracer);
    add_findings(&tracer);
    return tracer.trace;
}

Trace trace_witness(Arena *arena, const Finding *finding) {
    TraceRequest request = {.buffer = finding->buffer};
    VEC_PUSH(arena, request.findings, finding);
    Tracer tracer = {arena, &request};
    IrList extents = ir_named_shape(finding->buffer);
    int64_t *shape = ARENA_ARRAY(arena, int64_t, extents.count);
    bool is_constant = true;
    for (size_t i = 0; i < extents.count; i++)
        is_constant &= ir_as_int(extents.items[i], &shape[i]);
    if (!is_constant ||
        !window_open(arena, &tracer.trace.window, shape, extents.count, finding->cell))
        return (Trace){"its shape is not constant"};
    window_keep_row(&tracer.trace.window, finding->cell);
    add_findings(&tracer);
    NOTE(&tracer, "%s", "Not run: only the witness is shown.");
    return tracer.trace;
}

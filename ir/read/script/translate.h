// What the files that evaluate a script share. TVM's parser evaluates a kernel as Python, with
// calls that build IR; this does the same for the part of Python whose result the text determines.
#pragma once

#include "ir/make.h"
#include "ir/query.h"
#include "ir/read/scope_ids.h"
#include "ir/read/script/outline.h"
#include "ir/read/tile_layout.h"

#include <setjmp.h>

typedef struct ScriptValue ScriptValue;
typedef VEC(ScriptValue) ScriptValues;
typedef struct ScriptFrame ScriptFrame;
typedef struct ScriptScope ScriptScope;
typedef struct ScriptHost ScriptHost;

typedef enum {
    VALUE_NONE,
    VALUE_BOOL,     // integer
    VALUE_INT,      // integer
    VALUE_HUGE,     // integer: the bits of one that only uint64 holds
    VALUE_FLOAT,    // real
    VALUE_STRING,   // text
    VALUE_LIST,     // items; text: "list", "range" or "iterator", or NULL for a tuple
    VALUE_DICT,     // items: keys and values in turn
    VALUE_SLICE,    // items: start, stop and step
    VALUE_NODE,     // node
    VALUE_SCALAR,   // node: the one-element buffer behind a variable that can be assigned
    VALUE_PATH,     // text: the dotted name of something imported
    VALUE_METHOD,   // text, of node
    VALUE_CLASS,    // syntax
    VALUE_FUNCTION, // kernel
    VALUE_CLOSURE,  // closure
    VALUE_LAYOUT,   // layout, or a part of one
    VALUE_CHOICES,  // items: the values of a fixture of pytest
    VALUE_FRAME,    // frame: to be entered
    VALUE_META,     // items: the one value, which an assignment names without binding it
    VALUE_OPAQUE,   // text: what it is. Harmless until its value is needed
} ValueKind;

struct ScriptValue {
    ValueKind kind;
    const char *text;
    union {
        int64_t integer;
        double real;
        ScriptValues items;
        IrRef node;
        PyRef syntax;
        const ScriptKernel *kernel;
        ScriptFrame *frame;
        struct ScriptClosure *closure;
        const StatedLayout *layout;
    };
    struct ScriptBox *box; // the identity of a list or a dictionary, once it has been evaluated
};

typedef enum {
    CLOSURE_PYTHON,     // a function or a lambda
    CLOSURE_MACRO,      // TVMScript, with the names of its definition
    CLOSURE_UNHYGIENIC, // TVMScript, with those of its caller
    CLOSURE_JIT,        // a kernel that awaits its constants
} ClosureKind;

typedef struct ScriptClosure {
    ClosureKind kind;
    PyRef syntax;
    ScriptScope *scope;
    uint64_t moment;       // of its definition, see NameBinding
    unsigned depth;        // likewise
    ScriptValues defaults; // for each parameter; opaque if it has none
    bool was_called;
} ScriptClosure;

typedef enum {
    FRAME_BODY,   // a plain sequence
    FRAME_OPEN,   // a sequence whose definitions outlast it
    FRAME_LOOP,   // `node` is a loop
    FRAME_ATTR,   // `node` is an attribute
    FRAME_BLOCK,  // `node` is a block; also the function's body, which may become a root block
    FRAME_INIT,   // of the block around it
    FRAME_KERNEL, // TIRx's; `node` is an attribute, unless the function itself is the kernel
    FRAME_REALIZE // `node` is a region
} FrameKind;

// A statement whose body is being read.
struct ScriptFrame {
    FrameKind kind;
    IrNode node;
    ScriptValue result; // what `as` or an assignment names
    ScriptFrame *inner; // entered along with it
    bool entered;
    IrVec statements, axes, buffers, matches, annotations;
};

typedef struct NameBinding {
    const char *name;
    ScriptValue value;
    const struct NameBinding *shadowed;
    uint64_t moment; // counts the bindings that Python has made
    unsigned depth;  // in TVMScript: the loops, branches and withs around it
    bool varies;     // with the arguments of a call, or from one iteration to the next
} NameBinding;

// The names of one run of a body: of the file, a class, a function, a kernel or a macro.
struct ScriptScope {
    ScriptScope *parent;
    Map names; // bindings
    // In TVMScript:
    bool is_script;
    VEC(const NameBinding *) bindings;
    Map departed; // those whose scope has ended
    unsigned depth;
    const ScriptClosure *macro; // optional
    // In Python:
    const PyScope *written;        // NULL for a lambda or a comprehension
    const struct ScriptRoot *root; // NULL in a kernel
    bool is_case;                  // it, or a scope around it, has the arguments of some call
    bool specializes;              // it has the constants of a kernel under T.jit
    Map pinned;                    // names that may or may not have been assigned
    uint64_t branch;               // at its start
    bool has_told;     // a value that varies has been read, so an unknown one may depend on it
    uint64_t screened; // such a condition may keep what varied up to this moment from the code here
    ScriptValue result;
};

typedef struct {
    Arena *arena, *scratch;
    const ScriptOutline *outline;
    ScriptHost *host;           // NULL in a condition
    const ScriptKernel *kernel; // NULL there, and in the code around the kernels
    Dialect dialect;
    IrSpan span;     // of what is being read
    PyRef discarded; // the expression whose value the current statement drops
    PyRef header;    // that of the loop or the with that is being entered
    unsigned depth, calls;
    size_t copied_items, steps;

    ScriptScope *scope;
    // Python runs each of these an unknown number of times, or maybe not at all.
    uint64_t epoch, branch;
    unsigned loops;
    bool has_raised;
    size_t possible_exits;  // by a jump or an error, under a condition that is not known
    size_t possible_errors; // those of the second kind, which end the callers too
    bool is_repeat;         // the kernel has been read before

    Strings varying;   // "n=4" for each value that the kernel took from a call or a loop around it
    bool lost;         // it does without a detail that Python would have told
    bool needs_memory; // for each stand-in, since one is written in a way that the text hides
    bool has_device_entry, writes_barriers;
    bool in_signature;
    bool in_quotes;  // reading a text of its own, whose lines and columns are not the file's
    Map early_sizes; // variables by name, that the signature uses before they are declared
    Map overwritten; // the targets of assignments whose name is assigned again in their scope
    Map stand_ins;   // the variables that are bound in the place of one in memory

    VEC(ScriptFrame *) frames;
    ScopeIds *scope_ids; // of the TIRx kernel that is open, or NULL
    Map placements;      // by buffer
    Map allocations;     // buffers, by the pointer that T.allocate gave
    IrVec params, attrs;
    IrVec outputs; // of a hybrid script, until they are returned
    Map handles;   // the data pointer of the buffer that each handle parameter was matched to

    const char *failure, *advice, *unknown_name;
    bool too_deep;
    jmp_buf escape;
} Translator;

static inline bool script_in_python(const Translator *t) {
    return !t->scope->is_script;
}

// value.c
// Ends the translation. The reason is a phrase, such as "the call of helper".
__attribute__((format(printf, 2, 3))) _Noreturn void script_give_up(Translator *t,
                                                                    const char *format, ...);
_Noreturn void script_reject(Translator *t, ScriptValue value, const char *wanted);
void script_check_depth(Translator *t, size_t depth);
void script_count_copies(Translator *t, size_t items);
ScriptValue script_node(IrRef node);
ScriptValue script_int(int64_t integer);
ScriptValue script_bool(bool truth);
ScriptValue script_opaque(const char *what);
ScriptValue script_string(const char *text);
ScriptValue script_sequence(const char *kind, ScriptValues items);
ScriptValue script_list(Translator *t, IrList nodes);
ScriptValues script_items(ScriptValue *value); // of a list; anything else is its own only item
bool script_is_number(ScriptValue value);
bool script_is(ScriptValue value, IrKind kind);
const IrSpan *script_span(Translator *t);
IrRef script_placed(Translator *t, IrRef fresh); // gives it the current span, unless it has one
IrRef script_expr(Translator *t, ScriptValue value);
IrList script_exprs(Translator *t, ScriptValue value); // of a list, or of a lone item
const char *script_text(Translator *t, ScriptValue value);
bool script_type_named(Dialect dialect, const char *name, IrType *type);
bool script_as_type(const Translator *t, ScriptValue value, IrType *type);
IrType script_type(Translator *t, ScriptValue value);
IrRef script_buffer(Translator *t, ScriptValue value);
IrRef script_var_for(Translator *t, IrRef value);         // unnamed, of its type
const char *script_key(const char *key);                  // without "tir." or "tirx."
IrRef script_attribute(Translator *t, ScriptValue value); // NULL if only Python can tell
void script_add_pairs(Translator *t, ScriptValue dictionary, IrVec *pairs);

// python_values.c: what Python makes of a value.
typedef enum { TRUTH_NO, TRUTH_YES, TRUTH_UNKNOWN } Truth;
Truth script_truth(ScriptValue value);
Truth script_same(ScriptValue a, ScriptValue b);
Truth script_contains(ScriptValue container, ScriptValue item);
bool script_as_integer(ScriptValue value, int64_t *integer);
bool script_iterate(Translator *t, ScriptValue value, ScriptValues *items);
ScriptValue *script_entry(ScriptValue dictionary, ScriptValue key, Truth *found);
ScriptValue script_item(Translator *t, ScriptValue container, ScriptValue index);
const char *script_str(Translator *t, ScriptValue value); // NULL if only Python can tell
ScriptValues script_copy(Translator *t, ScriptValues items);

// boxes.c: lists and dictionaries, which may change under any of their names.
// As it is now; opaque if that is not known. `origin` made it, unless it has a box.
ScriptValue script_current(Translator *t, ScriptValue value, PyRef origin);
// Python reads a list as it goes through it, so an iterator is lost with any change to its sources.
ScriptValue script_iterator(Translator *t, ScriptValues items, ScriptValues sources);
bool script_is_unchanged(Translator *t, ScriptValue value); // since it was evaluated
void script_change(Translator *t, ScriptValue container, ScriptValues items);
void script_escape(Translator *t, ScriptValue value); // to code that may change or call it
void script_escape_name(Translator *t, const char *name);
void script_escape_items(Translator *t, ScriptValue value);
void script_abandon(Translator *t, PyRef expression); // all that it names escapes

// arithmetic.c: TVM's operators, which match their operands' types and fold constants.
IrRef script_constant(Translator *t, IrType type, int64_t value);
IrRef script_cast(Translator *t, IrType type, IrRef value);
IrRef script_spread(Translator *t, IrRef value, IrType shape);
void script_match_types(Translator *t, IrRef *a, IrRef *b);
IrRef script_operate(Translator *t, IrOp op, IrRef a, IrRef b);
IrRef script_choose(Translator *t, IrRef condition, IrRef then, IrRef otherwise);
IrRef script_extent(Translator *t, IrRef start, IrRef stop);

// operators.c: Python's operators.
ScriptValue script_binary(Translator *t, const char *symbol, ScriptValue a, ScriptValue b);
ScriptValue script_unary(Translator *t, const char *symbol, ScriptValue operand);

// names.c
void script_bind_name(Translator *t, const char *name, ScriptValue value);
void script_bind_target(Translator *t, PyRef target, ScriptValue value);
ScriptValues script_unpack(Translator *t, PyRef target, ScriptValue value); // a value for each name
void script_unbind(Translator *t, size_t count); // all but the first `count`
ScriptValue script_look_up(Translator *t, const char *name);
const NameBinding *script_binding(const Translator *t, const char *name); // in TVMScript, or NULL
ScriptScope *script_python_scope(Translator *t, ScriptScope *parent, PyRef node);
// The file assigns to `name` of a module, or with NULL to any of its names, at some time.
void script_replace(Translator *t, ScriptValue module, const char *name);
ScriptValue script_unless_replaced(Translator *t, ScriptValue value);
ScriptValue script_unsettled(Translator *t, const ScriptScope *scope, const char *name);

// evaluate.c
ScriptValue script_evaluate(Translator *t, PyRef node);
ScriptValues script_evaluate_all(Translator *t, PyList nodes);
// What `job` gives. Around the kernels, giving up only makes that opaque, with no text.
ScriptValue script_try(Translator *t, ScriptValue (*job)(Translator *, const void *),
                       const void *subject);
ScriptValue script_attribute_of(Translator *t, ScriptValue object, const char *name);

// layouts.c
typedef struct {
    const StatedLayout *layout; // NULL for none, or the default
    IrRef address;              // optional
    bool is_unknown, is_none;
} ScriptPlacement;

bool script_is_thread_axis(const char *name);
ScriptValue script_layout(Translator *t, StatedLayout layout);
IrList script_row_major(Translator *t, IrList shape, const char *axis);        // its iterators
ScriptValue script_layout_spec(Translator *t, bool is_shard, ScriptValue key); // S[key], R[key]
ScriptValue script_layout_operator(Translator *t, const char *symbol, ScriptValue a, ScriptValue b);
ScriptPlacement script_placement(const Translator *t, IrRef buffer);
ScriptValue script_layout_of(Translator *t, IrRef buffer);
// Makes the buffer, which has all but its layout.
IrRef script_lay_out(Translator *t, IrNode *buffer, ScriptPlacement placement, bool is_view);

// views.c
ScriptValue script_sub_view(Translator *t, IrRef buffer, ScriptValue index); // buffer.sub[index]

// access.c
ScriptValue script_subscript(Translator *t, IrRef buffer, ScriptValue index);
IrList script_indices(Translator *t, IrRef buffer, ScriptValue index);
IrRef script_region(Translator *t, ScriptValue value);
IrRef script_store(Translator *t, IrRef buffer, IrList indices, IrRef value, IrRef predicate);
IrRef script_load_scalar(Translator *t, IrRef buffer);
IrType script_index_type(IrRef buffer);
IrRef script_region_load(Translator *t, IrRef region);
IrRef script_ramp(Translator *t, IrRef base, IrRef stride, IrRef lanes);
IrType script_with_lanes(Translator *t, IrType type, IrRef lanes);

// frames.c
ScriptValue script_frame(Translator *t, FrameKind kind, ScriptValue result);
ScriptValue script_frame_after(Translator *t, IrRef statement,
                               ScriptValue result); // a definition's scope
ScriptValue script_loop(Translator *t, IrLoopKind kind, IrRef var, IrRef min, IrRef extent);
ScriptValue script_enter(Translator *t, ScriptValue frame);
ScriptValue script_continue_in(Translator *t,
                               ScriptValue frame);    // for the rest of the current body
void script_leave(Translator *t, size_t count);       // all but the first `count`
IrRef script_leave_body(Translator *t, size_t count); // the same, and returns their statement
void script_emit(Translator *t, IrRef statement);
void script_allocate(Translator *t, IrRef statement);
ScriptFrame *script_block(Translator *t); // the innermost

// statements.c
void script_statements(Translator *t, PyList body);
const char *script_message(Translator *t, ScriptValue message);

// assign.c
void script_find_overwritten(Translator *t, PyList body);
void script_assign(Translator *t, PyRef statement);
void script_augment(Translator *t, PyRef statement);
// For what may write it. If it only stands in for a variable in memory, the translation starts
// anew.
void script_demand_memory(Translator *t, ScriptValue value);

// function.c and hybrid.c
IrRef script_declare(Translator *t, ScriptValue annotation); // a fresh variable or buffer
IrRef script_early_size(Translator *t, const char *name);    // NULL if nothing declares it
IrRef script_function(Translator *t);
void script_hybrid_signature(Translator *t, PyList types);
void script_hybrid_return(Translator *t, ScriptValue outputs);

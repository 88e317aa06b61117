// What the files that translate one kernel share. TVM's parser evaluates a kernel as Python, with
// calls that build IR; this does the same for the part of Python whose result the text determines.
#pragma once

#include "ir/make.h"
#include "ir/query.h"
#include "ir/read/script/outline.h"

#include <setjmp.h>

typedef struct ScriptValue ScriptValue;
typedef VEC(ScriptValue) ScriptValues;
typedef struct ScriptFrame ScriptFrame;

typedef enum {
    VALUE_NONE,
    VALUE_BOOL,     // integer
    VALUE_INT,      // integer
    VALUE_HUGE,     // integer: the bits of one that only uint64 holds
    VALUE_FLOAT,    // real
    VALUE_STRING,   // text
    VALUE_LIST,     // items; also a tuple
    VALUE_DICT,     // items: keys and values in turn
    VALUE_SLICE,    // items: start, stop and step
    VALUE_NODE,     // node
    VALUE_SCALAR,   // node: the one-element buffer behind a variable that can be assigned
    VALUE_PATH,     // text: the dotted name of something imported
    VALUE_METHOD,   // text, of node
    VALUE_CLASS,    // syntax
    VALUE_FUNCTION, // kernel
    VALUE_LAMBDA,   // syntax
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
    };
};

typedef enum {
    FRAME_BODY,   // a plain sequence
    FRAME_OPEN,   // a sequence whose definitions outlast it
    FRAME_LOOP,   // `node` is a loop
    FRAME_ATTR,   // `node` is an attribute
    FRAME_BLOCK,  // `node` is a block; also the function's body, which may become a root block
    FRAME_INIT,   // of the block around it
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
} NameBinding;

typedef struct {
    Arena *arena, *scratch;
    const ScriptOutline *outline;
    const ScriptKernel *kernel; // NULL in a condition
    Dialect dialect;
    IrSpan span;     // of what is being read
    PyRef discarded; // the expression whose value the current statement drops
    unsigned depth;
    size_t copied_items;

    Map names, departed; // bindings in scope, and those whose scope has ended
    VEC(const NameBinding *) bindings;
    const ImportOrigin *outside; // the constant being evaluated, which can't see the kernel's names
    Map constants;               // values, by origin
    bool in_signature;
    bool in_quotes;  // reading a text of its own, whose lines and columns are not the file's
    Map early_sizes; // variables by name, that the signature uses before they are declared
    Map overwritten; // the targets of assignments whose name is assigned again in their scope

    VEC(ScriptFrame *) frames;
    Map thread_tags; // by variable
    Map allocations; // buffers, by the pointer that T.allocate gave
    IrVec params, attrs;
    IrVec outputs; // of a hybrid script, until they are returned
    Map handles;   // the data pointer of the buffer that each handle parameter was matched to

    const char *failure, *advice, *unknown_name;
    bool too_deep;
    jmp_buf escape;
} Translator;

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

// evaluate.c
ScriptValue script_evaluate(Translator *t, PyRef node);
ScriptValues script_evaluate_all(Translator *t, PyList nodes);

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

// function.c and hybrid.c
IrRef script_declare(Translator *t, ScriptValue annotation); // a fresh variable or buffer
IrRef script_early_size(Translator *t, const char *name);    // NULL if nothing declares it
IrRef script_function(Translator *t);
void script_hybrid_signature(Translator *t, PyList types);
void script_hybrid_return(Translator *t, ScriptValue outputs);

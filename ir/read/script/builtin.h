// The functions that a kernel may call, in one table for each family.
#pragma once

#include "ir/read/script/translate.h"

typedef struct {
    const char *name;
    ScriptValue value;
    bool taken;
} Keyword;

typedef VEC(Keyword) Keywords;

typedef struct {
    Translator *t;
    const char *name;   // within its namespace
    int variant;        // from the table
    IrRef self;         // of a method
    ScriptValue object; // of a method of a Python value
    bool is_statement;  // its value goes nowhere
    bool is_header;     // of a loop
    ScriptValues args;
    Keywords keywords; // one that the function does not take ends the translation
} ScriptCall;

typedef struct {
    const char *name;
    ScriptValue (*run)(ScriptCall *call);
    int variant;
} Builtin;

// Each ends with an entry without a name.
extern const Builtin script_buffer_builtins[], script_scope_builtins[], script_value_builtins[],
    script_intrinsic_builtins[], script_python_builtins[], script_hybrid_builtins[],
    script_methods[], script_view_methods[], script_python_methods[], script_layout_builtins[],
    script_tile_builtins[];

enum { SCRIPT_LONGEST_RANGE = 1024 }; // that is listed
enum { BY_NAME = 1000 };              // the position of an argument that is only given by its name

// None if it is not given.
ScriptValue script_arg(ScriptCall *call, size_t position, const char *name);
IrRef script_expr_arg(ScriptCall *call, size_t position, const char *name);
IrRef script_optional_arg(ScriptCall *call, size_t position, const char *name); // NULL if not given
IrType script_type_arg(ScriptCall *call, size_t position, const char *name, IrType otherwise);
bool script_has_keyword(const ScriptCall *call, const char *name);
ScriptValue script_other_keywords(ScriptCall *call); // takes them all, as a dictionary

bool script_is_builtin(const char *path);
ScriptValue script_call(Translator *t, PyRef node);
ScriptValue script_subscript_builtin(Translator *t, ScriptValue builtin, PyRef index);

// Shared between families.
ScriptValue script_call_type(ScriptCall *call, IrType type); // T.int32(...)
ScriptValue script_call_intrinsic(ScriptCall *call);         // by its name, modelled or not
ScriptValue script_call_function(ScriptCall *call, const ScriptKernel *callee);
bool script_is_tile_primitive(const char *name);
ScriptValue script_call_tile_primitive(ScriptCall *call);
IrRef script_address_var(Translator *t, IrRef address, IrType pointee); // in tensor memory
ScriptValue script_call_operator(ScriptCall *call);                     // the variant is an IrOp
ScriptValue script_call_ceildiv(ScriptCall *call);
ScriptValue script_call_abs(ScriptCall *call);
ScriptValue script_call_range(ScriptCall *call); // the variant is an IrLoopKind
ScriptValue script_launch(Translator *t, IrRef var, const char *tag, IrRef extent);
IrRef script_shape_size(Translator *t, const char *text); // a size that is written as a string
ScriptValue script_open_block(Translator *t, const char *name);

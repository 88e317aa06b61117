// The functions that a kernel may call, in one table for each family.
#pragma once

#include "ir/read/script/translate.h"

typedef struct {
    const char *name;
    Value value;
    bool taken;
} Keyword;

typedef struct {
    Translator *t;
    const char *name;  // within its namespace
    int variant;       // from the table
    IrRef self;        // of a method
    bool is_statement; // its value goes nowhere
    Values args;
    VEC(Keyword) keywords; // one that the function does not take ends the translation
} Call;

typedef struct {
    const char *name;
    Value (*run)(Call *call);
    int variant;
} Builtin;

// Each ends with an entry without a name.
extern const Builtin script_buffer_builtins[], script_scope_builtins[], script_value_builtins[],
    script_intrinsic_builtins[], script_python_builtins[], script_hybrid_builtins[],
    script_methods[];

enum { BY_NAME = 1000 }; // the position of an argument that is only given by its name

// None if it is not given.
Value script_arg(Call *call, size_t position, const char *name);
IrRef script_expr_arg(Call *call, size_t position, const char *name);
IrRef script_optional_arg(Call *call, size_t position, const char *name); // NULL if not given
IrType script_type_arg(Call *call, size_t position, const char *name, IrType otherwise);

bool script_is_builtin(const char *path);
Value script_call(Translator *t, PyRef node);
Value script_subscript_builtin(Translator *t, Value builtin, PyRef index);

// Shared between families.
Value script_call_type(Call *call, IrType type); // T.int32(...)
Value script_call_intrinsic(Call *call);         // by its name, modelled or not
Value script_call_function(Call *call, const Kernel *callee);
Value script_call_operator(Call *call); // the variant is an IrOp
Value script_call_ceildiv(Call *call);
Value script_call_abs(Call *call);
Value script_call_range(Call *call); // the variant is an IrLoopKind
Value script_launch(Translator *t, IrRef var, const char *tag, IrRef extent);
IrRef script_shape_size(Translator *t, const char *text); // a size that is written as a string
Value script_open_block(Translator *t, const char *name);

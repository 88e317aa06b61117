// What a Python file holds around its kernels: its scopes, and the names that they bind.
#pragma once

#include "ir/read/script/python.h"

// One place where a name gets a value.
typedef struct ImportOrigin {
    const struct ImportOrigin *earlier; // of the same name in the same scope
    const char *path;                   // if it is an import: "tvm.script.tir"
    uint32_t line;
    bool conditional;
} ImportOrigin;

// The file, a function or a class.
typedef struct PyScope {
    const struct PyScope *parent;
    PyRef node;
    Map origins;   // the latest, by name
    Strings bound; // the name of each origin, in the order of the text
} PyScope;

// TVM's two namespaces for TVMScript, and what came before. TileLang's is never read.
typedef enum { DIALECT_TIR, DIALECT_TIRX, DIALECT_HYBRID, DIALECT_TILELANG } Dialect;

typedef struct {
    PyRef def;
    const PyScope *scope; // in which it is defined
    const char *name;     // unique in the file
    Dialect dialect;
    bool is_private, is_s_tir, is_jit;
} ScriptKernel;

typedef struct {
    PySource *source;
    const char *implied_package; // what T means without an import, as in printed scripts
    Strings star_imports;
    Map unstable;  // names that are declared global or assigned with :=
    Map scopes;    // by their node
    Map stretches; // of its scope's `bound` that each statement with a body binds
    Map kernel_at; // by its definition
    Map holders;   // the definitions that have a kernel in them
    VEC(ScriptKernel) kernels;
    int32_t skipped;  // Relax functions
    bool is_one_unit; // one module, or one function
} ScriptOutline;

ScriptOutline *outline_file(PySource *source, PyRef file, const char *text);

// Where the value that `name` has at a line of `scope` comes from; NULL if nothing binds it.
const ImportOrigin *outline_find(const ScriptOutline *outline, const PyScope *scope, uint32_t line,
                                 const char *name);

// What a statement with a body may bind in its scope: each name as often as the text binds it.
Strings outline_bound_names(const ScriptOutline *outline, const PyScope *scope, PyRef statement);

// What a name stands for that nothing in the file binds; NULL if that is not known.
const char *outline_implied_path(const ScriptOutline *outline, const char *name);

// The rest of a path into TVMScript's TIR namespace, such as "axis.spatial"; otherwise NULL.
const char *script_member(const char *path);

// The text after `prefix`, or NULL if it does not start so.
const char *script_after(const char *text, const char *prefix);

// The kernel of this name in a class, or NULL.
const ScriptKernel *outline_method(const ScriptOutline *outline, PyRef class_node,
                                   const char *name);

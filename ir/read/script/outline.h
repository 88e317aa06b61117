// What a Python file holds around its kernels: imports, constants and classes.
#pragma once

#include "ir/read/script/python.h"

// One way in which a name gets its value. With neither `path` nor `value`, only Python can tell.
typedef struct ImportOrigin {
    const struct ImportOrigin *earlier; // of the same name in the same scope
    const struct PyScope *scope;
    const char *path; // of an import: "tvm.script.tir"
    PyRef value;      // of a plain assignment, or a class
    size_t position;  // from 1: the item of `value` that unpacking gives this name
    uint32_t line;
    bool conditional;
} ImportOrigin;

// The file, a function or a class.
typedef struct PyScope {
    const struct PyScope *parent;
    PyRef node;
    Map origins; // the latest, by name
} PyScope;

// TVM's two namespaces for TVMScript, and what came before.
typedef enum { DIALECT_TIR, DIALECT_TIRX, DIALECT_HYBRID } Dialect;

typedef struct {
    PyRef def;
    const PyScope *scope; // in which it is defined
    const char *name;     // unique in the file
    Dialect dialect;
    bool is_private, is_s_tir;
} ScriptKernel;

typedef struct {
    PySource *source;
    const char *implied_package; // what T means without an import, as in printed scripts
    Strings star_imports;
    Map unstable; // names that are declared global or assigned with :=
    Map mutated;  // names whose items are assigned or whose methods are called
    VEC(ScriptKernel) kernels;
    int32_t skipped;  // Relax functions
    bool is_one_unit; // one module, or one function
} ScriptOutline;

ScriptOutline *outline_file(PySource *source, PyRef file, const char *text);

// Where the value that `name` has at a line of `scope` comes from; NULL if nothing binds it.
const ImportOrigin *outline_find(const ScriptOutline *outline, const PyScope *scope, uint32_t line,
                                 const char *name);

// What a name stands for that nothing in the file binds; NULL if that is not known.
const char *outline_implied_path(const ScriptOutline *outline, const char *name);

// The rest of a path into TVMScript's TIR namespace, such as "axis.spatial"; otherwise NULL.
const char *script_member(const char *path);

// The text after `prefix`, or NULL if it does not start so.
const char *script_after(const char *text, const char *prefix);

// The kernel of this name in a class, or NULL.
const ScriptKernel *outline_method(const ScriptOutline *outline, PyRef class_node,
                                   const char *name);

// The Python around the kernels. It is followed as far as the text decides it, and never executed:
// whatever comes from another module is opaque, and so is all that it may have changed.
#pragma once

#include "ir/read/script/builtin.h"

// A run that no statement of the file starts: of the file itself, or of a function that others
// call.
typedef struct ScriptRoot {
    const struct ScriptRoot *parent; // that defined the function
    ScriptClosure *closure;          // NULL for the file
    const struct TestCases *cases;   // optional: pytest's arguments; otherwise they are opaque
} ScriptRoot;

// A run in which a function went to code that is not followed.
typedef struct ScriptEscape {
    const struct ScriptEscape *earlier;
    const ScriptRoot *root;
} ScriptEscape;

typedef struct {
    IrRef function;
    const char *label; // "n=4, dtype=int8"
    const ScriptRoot *root;
    bool is_general; // it took no argument of any call
    bool is_whole;   // otherwise the function is unknown, or lacks a detail
} KernelAttempt;

typedef struct {
    PyList types; // of a hybrid script's arguments
    VEC(KernelAttempt) attempts;
    size_t tries, instances;
    bool is_cut;    // after too many of either
    bool is_called; // by another kernel
} KernelReading;

struct ScriptHost {
    Arena *arena, *scratch;
    const ScriptOutline *outline;
    KernelReading *readings; // for each kernel
    const char *error;       // that ends the reading of the file

    const ScriptRoot *root;               // that is running
    VEC(const ScriptRoot *) roots, tests; // that are still to run; the latter have cases
    Map covered, escaped; // by definition: that the file calls it, and its latest escape
    Map thread_tags;      // by variable
    uint64_t moment;
    size_t steps;

    // The expressions whose lists change at some unknown time. A pass that finds one is repeated.
    Map *changing; // two: for the runs with opaque arguments, and for the others
    bool trusts_no_list, must_repeat;
};

// host.c
void host_run_file(ScriptHost *host, PyRef file);
void host_statements(Translator *t, PyList body);
void host_spend(Translator *t, size_t steps);
// Then no more calls and iterations are followed.
bool host_is_spent(const Translator *t);
// Once a value of a call or an iteration has been read, any unknown condition may depend on it, and
// be what keeps a kernel from being built with it. Behind the condition, all such values are
// opaque.
typedef VEC(uint64_t) Screens; // what each scope had before, from the innermost
bool host_has_told(const Translator *t);
Screens host_screen(Translator *t);

// closures.c
ScriptValue closure_make(Translator *t, PyRef syntax, ClosureKind kind);
void closure_define(Translator *t, PyRef def); // in Python or in TVMScript
ScriptValue closure_call(ScriptCall *call, ScriptClosure *closure);
// Runs a function with these arguments, or with opaque ones if `keywords` is NULL.
void closure_run(Translator *t, ScriptClosure *closure, const Keywords *keywords);
ScriptValue closure_specialize(ScriptCall *call, ScriptClosure *closure);

// test_cases.c
typedef struct TestCases TestCases;
// From pytest's decorators, whose arguments are evaluated now, and its fixtures. NULL for none.
const TestCases *test_cases_of(Translator *t, PyRef def);
size_t test_cases_count(const TestCases *cases);
bool test_cases_are_all(const TestCases *cases); // or only a sample
Keywords test_case(Translator *t, const TestCases *cases, size_t number);

// readings.c
// Translates a kernel, with the names that `scope` has now.
void reading_attempt(ScriptHost *host, const ScriptKernel *kernel, ScriptScope *scope);
bool reading_is_settled(const KernelReading *reading);                    // for any arguments
const char *reading_note_call(Translator *t, const ScriptKernel *callee); // gives its name
IrList readings_conclude(ScriptHost *host);

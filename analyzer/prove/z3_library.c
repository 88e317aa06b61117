#include "analyzer/prove/z3_library.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>

// The leak checker guesses the size of an opened library's thread-local block from its address. At
// some addresses it guesses wrong, and crashes.
__attribute__((visibility("default"))) const char *__asan_default_options(void) {
    return "intercept_tls_get_addr=0";
}
#endif

static void close_context(void *resource) {
    Z3 *z3 = resource;
    if (z3->linear)
        z3->solver_dec_ref(z3->context, z3->linear);
    if (z3->nlsat)
        z3->tactic_dec_ref(z3->context, z3->nlsat);
    z3->del_context(z3->context);
}

// ISO C has no cast from an object pointer to a function pointer.
static bool find_function(void *library, const char *name, void *function) {
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address;
}

bool z3_has_room(const Z3 *z3) {
    size_t bytes = (size_t)(z3 ? 16 : 64) << 20;
    void *room = mmap(NULL, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return room != MAP_FAILED && munmap(room, bytes) == 0;
}

Z3 *z3_open(Arena *arena) {
    // Never closed: Z3 keeps process-wide state, and opening it again is then free.
    void *library = dlopen("libz3.so.4", RTLD_LAZY | RTLD_LOCAL);
    Z3 *z3 = ARENA_NEW(arena, Z3);
    bool complete = library;
#define X(name) complete = complete && find_function(library, "Z3_" #name, &z3->name);
    Z3_FUNCTIONS(X)
#undef X
    if (!complete)
        return NULL;
    Z3_config config = z3->mk_config();
    z3->context = z3->mk_context(config);
    z3->del_config(config);
    if (!z3->context)
        arena_exhausted(arena);
    z3->set_error_handler(z3->context, NULL); // the default one exits
    arena_defer(arena, close_context, z3);
    z3->nlsat = z3->mk_tactic(z3->context, "qfnra-nlsat");
    if (!z3->nlsat)
        arena_exhausted(arena);
    z3->tactic_inc_ref(z3->context, z3->nlsat);
    return z3;
}

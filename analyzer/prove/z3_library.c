#include "analyzer/prove/z3_library.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>

enum { OLDEST_MAJOR = 4, NEWEST_MAJOR = 5, LARGEST_MINOR = 31 };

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

// Never closed: Z3 keeps process-wide state, and opening it again is then free.
static void *open_named(const char *name) {
    return dlopen(name, RTLD_LAZY | RTLD_LOCAL);
}

// z3-solver and development packages have libz3.so, and Debian libz3.so.4. The others keep Z3's
// own name, such as libz3.so.4.15, which changes with each release.
static void *open_library(Arena *arena) {
    void *library = open_named("libz3.so");
    for (int major = NEWEST_MAJOR; !library && major >= OLDEST_MAJOR; major--)
        library = open_named(arena_format(arena, "libz3.so.%d", major));
    for (int major = NEWEST_MAJOR; !library && major >= OLDEST_MAJOR; major--) {
        for (int minor = LARGEST_MINOR; !library && minor >= 0; minor--)
            library = open_named(arena_format(arena, "libz3.so.%d.%d", major, minor));
    }
    return library;
}

Z3 *z3_open(Arena *arena) {
    void *library = open_library(arena);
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

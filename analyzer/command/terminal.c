#include "analyzer/command/terminal.h"

#include "analyzer/report/printable.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    Arena *arena;
    int argc;
    char **argv;
    Command *command;
    ExitStatus status;
} Invocation;

static void invoke(void *context) {
    Invocation *invocation = context;
    Strings arguments = {0};
    for (int i = 1; i < invocation->argc; i++)
        VEC_PUSH(invocation->arena, arguments, invocation->argv[i]);
    invocation->status = invocation->command(invocation->arena, arguments);
    if (fflush(stdout) != 0 || ferror(stdout))
        invocation->status = terminal_fail(invocation->arena, "cannot write to standard output");
}

// GMP and Z3 abort where they get no memory. Any other abort goes on when this returns.
static void on_abort(int number) {
    static const char message[] = "out of memory\n";
    (void)number;
    if (errno != ENOMEM)
        return;
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_TROUBLE);
}

// Arenas come and go with each function, and malloc would hand their pages back each time.
static void keep_heap(void) {
    mallopt(M_TOP_PAD, 2 << 20);
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

int terminal_main(int argc, char **argv, Command *command) {
    keep_heap();
    signal(SIGXFSZ, SIG_IGN); // a quota then fails the write, as a full disk does
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = on_abort, .sa_flags = SA_RESETHAND}, NULL);
    Invocation invocation = {arena_new(NULL), argc, argv, command, EXIT_TROUBLE};
    if (!invocation.arena || !arena_guard(invocation.arena, invoke, &invocation))
        fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
    arena_free(invocation.arena);
    return (int)invocation.status;
}

void terminal_print(const char *text) {
    fputs(text, stdout);
}

__attribute__((format(printf, 3, 0))) static void complain(Arena *arena, const char *kind,
                                                           const char *format, va_list arguments) {
    Text message = {.arena = arena};
    text_vformat(&message, format, arguments);
    fprintf(stderr, "%s: %s%s\n", program_invocation_short_name, kind,
            printable(arena, text_string(&message)));
}

ExitStatus terminal_fail(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    complain(arena, "", format, arguments);
    va_end(arguments);
    return EXIT_TROUBLE;
}

void terminal_warn(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    complain(arena, "warning: ", format, arguments);
    va_end(arguments);
}

bool terminal_takes_escapes(int descriptor) {
    const char *terminal = getenv("TERM");
    return !(terminal && strcmp(terminal, "dumb") == 0) && isatty(descriptor);
}

bool terminal_has_colour(void) {
    const char *refusal = getenv("NO_COLOR");
    return !(refusal && *refusal) && terminal_takes_escapes(STDOUT_FILENO);
}

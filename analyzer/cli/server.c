// tirlint server
#include "analyzer/server/server.h"
#include "analyzer/cli/commands.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void write_message(const char *message, void *context) {
    fprintf(context, "Content-Length: %zu\r\n\r\n%s", strlen(message), message);
    fflush(context);
}

static bool input_waits(void) {
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 0) > 0;
}

static ServerState serve(Server *server) {
    ServerState state = SERVER_NEW;
    while (state < SERVER_EXITED) {
        if (!input_waits() && server_work(server))
            continue;
        char bytes[1 << 16];
        ssize_t size = read(STDIN_FILENO, bytes, sizeof bytes);
        if (size > 0)
            state = server_receive(server, bytes, (size_t)size);
        else if (!size || errno != EINTR)
            return state == SERVER_SHUT_DOWN ? SERVER_EXITED : SERVER_ABANDONED;
    }
    return state;
}

ExitStatus command_server(Arena *arena, Strings arguments) {
    const Option options[] = {
        {"--stdio", NULL, "has no effect: some editors pass it", option_flag, &(bool){false}},
        OPTION_NO_DB,
    };
    const Usage usage = {.command = "tirlint server",
                         .operands = "",
                         .summary = "Speaks the Language Server Protocol on standard input and "
                                    "output. An editor starts it.",
                         USAGE_OPTIONS(options)};
    CommandLine line = options_parse(arena, &usage, arguments);
    if (line.done)
        return line.status;
    ServerState state = serve(server_new(arena, write_message, stdout));
    if (state == SERVER_GARBLED)
        return terminal_fail(arena, "standard input: expected a header with a Content-Length");
    return state == SERVER_EXITED ? EXIT_CLEAN : EXIT_FINDINGS; // as the protocol says
}

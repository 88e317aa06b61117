// Fuzzes the language server. Each line of the input is a message; a line that starts with '!' is
// sent as it is, with '|' for CRLF, and an empty one lets the server finish its work.
#include "analyzer/server/server.h"
#include "tests/fuzz/support/fuzz.h"

#include <cJSON.h>
#include <stdlib.h>
#include <string.h>

static void expect_json(const char *message, void *context) {
    (void)context;
    cJSON *tree = cJSON_ParseWithOpts(message, NULL, true);
    if (!tree)
        abort();
    cJSON_Delete(tree);
}

static void feed(Server *server, const char *text) {
    server_receive(server, text, strlen(text));
}

static void converse(Arena *arena, const char *bytes, size_t size) {
    Server *server = server_new(arena, expect_json, NULL);
    char *text = arena_copy(arena, bytes, size + 1);
    for (char *line = strsep(&text, "\n"); line; line = strsep(&text, "\n")) {
        if (*line == '!') {
            for (line++; line; feed(server, line ? "\r\n" : ""))
                feed(server, strsep(&line, "|"));
        } else if (*line) {
            feed(server, arena_format(arena, "Content-Length: %zu\r\n\r\n%s", strlen(line), line));
            server_work(server);
        } else {
            while (server_work(server)) {
            }
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_guarded(converse, data, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    return fuzz_mutate_tokens(data, size, room, seed, 2);
}

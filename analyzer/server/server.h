// The Language Server Protocol, apart from its input and output.
#pragma once

#include "ir/support/arena.h"

typedef struct Server Server;

// Gets each message, without its header.
typedef void ServerOutput(const char *message, void *context);

typedef enum {
    SERVER_NEW,
    SERVER_RUNNING,
    SERVER_SHUT_DOWN,
    // From here on it takes no more input.
    SERVER_EXITED,
    SERVER_ABANDONED, // told to exit before it was shut down
    SERVER_GARBLED,   // the input is not the protocol
} ServerState;

Server *server_new(Arena *arena, ServerOutput *output, void *context);

// Handles the messages that these bytes complete. An edit only leaves work to do.
ServerState server_receive(Server *server, const char *bytes, size_t size);

// Does a little of that work, and publishes a document's diagnostics once it is checked. False if
// there was none. Give the server all waiting input first, so that it checks no stale text.
bool server_work(Server *server);

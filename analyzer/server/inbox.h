// The protocol's base layer: from a stream of bytes to its messages.
#pragma once

#include "ir/support/text.h"

enum { LARGEST_MESSAGE = 32 << 20 };

typedef struct {
    Arena *parent;
    Text bytes; // in an arena of their own, while there are some
    size_t taken;
    size_t to_skip; // of a message that is too large
} Inbox;

typedef enum {
    MAIL_NONE, // so far
    MAIL_MESSAGE,
    MAIL_TOO_LARGE,
    MAIL_GARBLED, // nothing tells where the next message starts
} MailKind;

typedef struct {
    MailKind kind;
    char *body; // with a NUL after it
    size_t size;
} Mail;

void inbox_add(Inbox *inbox, const char *bytes, size_t size);

// The next message, in `arena`.
Mail inbox_take(Inbox *inbox, Arena *arena);

#include "analyzer/server/inbox.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LARGEST_HEADER = 4096 };

void inbox_add(Inbox *inbox, const char *bytes, size_t size) {
    if (!inbox->bytes.arena)
        inbox->bytes.arena = arena_new(inbox->parent);
    text_add_bytes(&inbox->bytes, bytes, size);
}

// Moves what is left to a fresh arena, so that a long session holds no old message.
static Mail wait_for_more(Inbox *inbox) {
    Text old = inbox->bytes;
    if (inbox->taken) {
        inbox->bytes = (Text){0};
        inbox_add(inbox, old.data + inbox->taken, old.length - inbox->taken);
        inbox->taken = 0;
        arena_free(old.arena);
    }
    return (Mail){MAIL_NONE};
}

// Each line of the header ends with CRLF.
static bool find_length(const char *header, const char *end, size_t *length) {
    static const char name[] = "Content-Length:";
    for (const char *line = header; line < end;
         line = (const char *)memchr(line, '\n', (size_t)(end - line)) + 1) {
        if (strncasecmp(line, name, strlen(name)) != 0)
            continue;
        const char *digits = line + strlen(name) + strspn(line + strlen(name), " \t");
        char *after = NULL;
        *length = strtoull(digits, &after, 10);
        return isdigit((unsigned char)*digits) && after[strspn(after, " \t")] == '\r';
    }
    return false;
}

// A NUL would end the text, and cJSON refuses half a surrogate pair: either would lose an edit.
// Both become U+FFFD, which takes as much room.
static void mend_escapes(char *body) {
    for (char *at = body; (at = strchr(at, '\\')) && at[1]; at += 2) {
        if (at[1] != 'u' || strnlen(at, 6) < 6)
            continue;
        bool is_surrogate = tolower(at[2]) == 'd' && strchr("89abcdefABCDEF", at[3]);
        bool starts_pair = is_surrogate && strchr("89abAB", at[3]) &&
                           strncasecmp(at + 6, "\\ud", 3) == 0 && at[9] &&
                           strchr("cdefCDEF", at[9]);
        if (starts_pair)
            at += 6;
        else if (is_surrogate || strncmp(at + 2, "0000", 4) == 0)
            memcpy(at + 2, (char[]){'f', 'f', 'f', 'd'}, 4);
    }
}

Mail inbox_take(Inbox *inbox, Arena *arena) {
    size_t left = inbox->bytes.length - inbox->taken;
    size_t skipped = inbox->to_skip < left ? inbox->to_skip : left;
    inbox->to_skip -= skipped;
    inbox->taken += skipped;
    left -= skipped;
    const char *header = text_string(&inbox->bytes) + inbox->taken;
    const char *end = memmem(header, left < LARGEST_HEADER ? left : LARGEST_HEADER, "\r\n\r\n", 4);
    if (!end)
        return left < LARGEST_HEADER ? wait_for_more(inbox) : (Mail){MAIL_GARBLED};
    size_t header_size = (size_t)(end - header) + 4, size = 0;
    if (!find_length(header, end + 2, &size))
        return (Mail){MAIL_GARBLED};
    if (size > LARGEST_MESSAGE) {
        inbox->taken += header_size;
        inbox->to_skip = size;
        return (Mail){MAIL_TOO_LARGE};
    }
    if (left - header_size < size)
        return wait_for_more(inbox);
    char *body = memcpy(ARENA_ARRAY(arena, char, size + 1), header + header_size, size);
    inbox->taken += header_size + size;
    mend_escapes(body);
    return (Mail){MAIL_MESSAGE, body, size};
}

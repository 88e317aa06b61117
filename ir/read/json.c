#include "ir/read/json.h"

#include "ir/support/text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// cJSON takes 80 bytes for a value that may have two in the file.
enum { EXACT_DIGITS = 15, MOST_VALUES = 1 << 22 };

// A stretch of the file on its way to cJSON.
typedef struct {
    Text text;
    const char *start;
    cJSON *tree;
    size_t commas;
} Piece;

typedef struct {
    Reading *reading;
    const char *begin, *end;
    const char *copied; // what lies before it is in a piece
    Piece outline, item, *piece;
    JsonItemReader read_node;
    void *context;
    size_t nodes;
} Scanner;

static _Noreturn void fail_at(const Scanner *scanner, const char *at, const char *cause) {
    size_t line = 1, column = 1;
    for (const char *c = scanner->begin; c < at && c < scanner->end; c++) {
        line += *c == '\n';
        column = *c == '\n' ? 1 : column + 1;
    }
    const char *node = scanner->piece == &scanner->item
                           ? arena_format(scanner->reading->scratch, "node %zu, ", scanner->nodes)
                           : "";
    reading_stop(scanner->reading, IR_READ_BROKEN, "%sline %zu, column %zu: %s", node, line, column,
                 cause);
}

static void release_trees(void *resource) {
    Scanner *scanner = resource;
    cJSON_Delete(scanner->outline.tree);
    cJSON_Delete(scanner->item.tree);
}

static void copy_up_to(Scanner *scanner, const char *at) {
    text_add_bytes(&scanner->piece->text, scanner->copied, (size_t)(at - scanner->copied));
    scanner->copied = at;
}

static void parse_piece(Scanner *scanner, size_t skipped_at, size_t skipped) {
    Piece *piece = scanner->piece;
    const char *text = text_string(&piece->text), *stop = text;
    errno = 0;
    piece->tree = cJSON_ParseWithLengthOpts(text, piece->text.length + 1, &stop, true);
    if (piece->tree)
        return;
    if (errno == ENOMEM)
        arena_exhausted(scanner->reading->scratch);
    size_t offset = (size_t)(stop - text);
    fail_at(scanner, piece->start + offset + (offset > skipped_at ? skipped : 0), "invalid JSON");
}

static void begin_item(Scanner *scanner, const char *at) {
    scanner->piece = &scanner->item;
    scanner->item.text.length = scanner->item.commas = 0;
    scanner->item.start = scanner->copied = at;
}

static void finish_item(Scanner *scanner, const char *at) {
    copy_up_to(scanner, at);
    const Text *text = &scanner->item.text;
    if (*at == ']' && !scanner->nodes && strspn(text_string(text), " \t\r\n") == text->length)
        return;
    parse_piece(scanner, 0, 0);
    scanner->read_node(scanner->item.tree, scanner->context);
    cJSON_Delete(scanner->item.tree);
    scanner->item.tree = NULL;
    scanner->nodes++;
}

// Returns the closing quote, or the end of the file.
static const char *skip_string(const Scanner *scanner, const char *at) {
    for (at++; at < scanner->end && *at != '"'; at++)
        at += *at == '\\' && at + 1 < scanner->end;
    return at;
}

static bool in_word(char c) {
    return (c >= '0' && c <= '9') || ((c | ' ') >= 'a' && (c | ' ') <= 'z') || c == '-' ||
           c == '+' || c == '.';
}

static bool needs_quotes(const char *word, size_t length) {
    length -= *word == '-';
    word += *word == '-';
    if (length > EXACT_DIGITS)
        return strspn(word, "0123456789") == length;
    return (*word == 'N' && length == 3 && memcmp(word, "NaN", length) == 0) ||
           (*word == 'I' && length == 8 && memcmp(word, "Infinity", length) == 0);
}

// Returns the word's last character.
static const char *scan_word(Scanner *scanner, const char *word) {
    const char *end = word + 1;
    while (in_word(*end))
        end++;
    if (needs_quotes(word, (size_t)(end - word))) {
        copy_up_to(scanner, word);
        text_add(&scanner->piece->text, "\"");
        copy_up_to(scanner, end);
        text_add(&scanner->piece->text, "\"");
    }
    return end - 1;
}

static void scan(Scanner *scanner) {
    static const char nodes_key[] = "\"nodes\"";
    const char *key = "", *at = scanner->begin;
    size_t skipped_at = 0, skipped = 0;
    int depth = 0;
    for (; at < scanner->end; at++) {
        bool between_items = depth == 2 && scanner->piece == &scanner->item;
        if (*at == '"') {
            key = at;
            at = skip_string(scanner, at);
        } else if (in_word(*at)) {
            at = scan_word(scanner, at);
        } else if (*at == '[' || *at == '{') {
            if (++depth >= CJSON_NESTING_LIMIT)
                fail_at(scanner, at, "the JSON nests 1000 deep, which is past the limit");
            if (depth == 2 && *at == '[' && scanner->read_node && !skipped_at &&
                strncmp(key, nodes_key, sizeof nodes_key - 1) == 0) {
                copy_up_to(scanner, at + 1);
                skipped_at = scanner->outline.text.length;
                begin_item(scanner, at + 1);
            }
        } else if (*at == ']' || *at == '}') {
            if (--depth < 0)
                fail_at(scanner, at, "invalid JSON");
            if (between_items) {
                finish_item(scanner, at);
                scanner->piece = &scanner->outline;
                skipped = (size_t)(at - scanner->begin) - skipped_at;
            }
        } else if (*at == ',' && between_items) {
            finish_item(scanner, at);
            begin_item(scanner, at + 1);
        } else if (*at == ',' && scanner->read_node && ++scanner->piece->commas >= MOST_VALUES) {
            fail_at(scanner, at, "more than 4 million values together, which is past the limit");
        } else if (!*at) {
            fail_at(scanner, at, "invalid JSON: a NUL byte");
        }
    }
    if (depth)
        fail_at(scanner, scanner->end, "the file is truncated: its JSON does not end");
    copy_up_to(scanner, scanner->end);
    parse_piece(scanner, skipped_at, skipped);
}

const cJSON *json_parse(Reading *reading, const char *bytes, size_t size, JsonItemReader read_node,
                        void *context) {
    Scanner *scanner = ARENA_NEW(reading->scratch, Scanner);
    *scanner = (Scanner){.reading = reading,
                         .begin = bytes,
                         .end = bytes + size,
                         .copied = bytes,
                         .outline = {.text.arena = reading->scratch, .start = bytes},
                         .item.text.arena = reading->scratch,
                         .piece = &scanner->outline,
                         .read_node = read_node,
                         .context = context};
    arena_defer(reading->scratch, release_trees, scanner);
    scan(scanner);
    return scanner->outline.tree;
}

bool json_as_int(const char *text, double number, int64_t *value) {
    if (!text) {
        if (!(fabs(number) <= 0x1p53))
            return false;
        *value = (int64_t)number;
        return (double)*value == number;
    }
    char *end = NULL;
    errno = 0;
    *value = *text == '-' ? strtoll(text, &end, 10) : (int64_t)strtoull(text, &end, 10);
    return in_word(*text) && end != text && !*end && !errno;
}

bool json_as_double(const char *text, double number, double *value) {
    if (!text) {
        *value = number;
        return !isnan(number);
    }
    char *end = NULL;
    *value = strtod(text, &end);
    return end != text && !*end;
}

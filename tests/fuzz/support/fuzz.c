#include "tests/fuzz/support/fuzz.h"

#include "analyzer/check/check.h"
#include "ir/equal.h"
#include "ir/prepare.h"
#include "ir/print.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

typedef struct {
    Arena *arena;
    const char *path;
    const uint8_t *data;
    size_t size;
} Input;

static void read_and_check(void *context) {
    const Input *input = context;
    Arena *arena = input->arena;
    char *bytes = memcpy(arena_array(arena, input->size + 1, 1), input->data, input->size);
    IrRead read = ir_read_bytes(arena, input->path, bytes, input->size, NULL);
    if (read.status != IR_READ_OK)
        return;
    const char *json = ir_write_json(arena, read.module);
    IrRead again = ir_read_bytes(arena, "again.json", json, strlen(json), NULL);
    if (again.status != IR_READ_OK || !ir_isomorphic(arena, read.module, again.module))
        abort();
    ir_listing(arena, read.module);
    check_module(arena, ir_prepare(arena, read.module), &(CheckOptions){0});
}

void fuzz_file(const char *path, const uint8_t *data, size_t size) {
    Input input = {arena_new(NULL), path, data, size};
    if (input.arena)
        arena_guard(input.arena, read_and_check, &input);
    arena_free(input.arena);
}

typedef struct {
    size_t start, length;
} Token;

static bool in_token(uint8_t c) {
    return isalnum(c) || c == '_' || c == '.' || c == '#';
}

// The first token from a random place on that is a number, or a word; it is empty if there is none.
static Token pick(const uint8_t *data, size_t size, bool number, unsigned *seed) {
    size_t at = (size_t)rand_r(seed) % size;
    while (at < size && !(in_token(data[at]) && (!at || !in_token(data[at - 1])) &&
                          !isdigit(data[at]) == !number))
        at++;
    Token token = {at, 0};
    while (at + token.length < size && in_token(data[at + token.length]))
        token.length++;
    return token;
}

size_t fuzz_mutate_json(uint8_t *data, size_t size, size_t room, unsigned seed) {
    int choice = rand_r(&seed) % 8;
    if (!choice || !size)
        return LLVMFuzzerMutate(data, size, room);
    bool number = choice > 3;
    Token old = pick(data, size, number, &seed), new = pick(data, size, number, &seed);
    uint8_t copy[64];
    if (new.length > sizeof copy || size - old.length + new.length > room)
        return LLVMFuzzerMutate(data, size, room);
    memcpy(copy, data + new.start, new.length);
    memmove(data + old.start + new.length, data + old.start + old.length,
            size - old.start - old.length);
    memcpy(data + old.start, copy, new.length);
    return size - old.length + new.length;
}

#include "tests/fuzz/support/fuzz.h"

#include "analyzer/check/check.h"
#include "analyzer/lower/lower.h"
#include "analyzer/report/render.h"
#include "analyzer/run/render.h"
#include "ir/equal.h"
#include "ir/prepare.h"
#include "ir/print.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

enum { RUN_STEPS = 20000, RUN_BYTES = 1 << 16 };

typedef struct {
    Arena *arena;
    FuzzJob *job;
    const uint8_t *data;
    size_t size;
} Input;

static void run_job(void *context) {
    const Input *input = context;
    char *bytes = memcpy(arena_array(input->arena, input->size + 1, 1), input->data, input->size);
    input->job(input->arena, bytes, input->size);
}

void fuzz_guarded(FuzzJob *job, const uint8_t *data, size_t size) {
    Input input = {arena_new(NULL), job, data, size};
    if (input.arena)
        arena_guard(input.arena, run_job, &input);
    arena_free(input.arena);
}

void fuzz_run(Arena *arena, RunRequest request) {
    request.options = (RunOptions){.assumptions = request.options.assumptions,
                                   .checks_precision = true,
                                   .step_limit = RUN_STEPS,
                                   .byte_limit = RUN_BYTES};
    Run run = run_kernel(arena, &request);
    if (run.error)
        return;
    render_run_text(arena, &run, &request.options, false);
    render_run_json(arena, &run, &request.options);
}

static bool is_free_of_errors(Arena *arena, const char *path, IrRef module) {
    CheckResult checked = check_module(arena, ir_prepare(arena, module), &(CheckOptions){0});
    if (checked.error)
        return false;
    FileReport report =
        report_resolve(arena, path, module, checked.functions.items, checked.functions.count);
    render_text(arena, &(Rendering){&report, 1});
    return !report_tally(&report, 1).errors;
}

void fuzz_file(Arena *arena, const char *path, const char *bytes, size_t size) {
    IrRead read = ir_read_bytes(arena, path, bytes, size, NULL);
    if (read.status != IR_READ_OK)
        return;
    const char *json = ir_write_json(arena, read.module);
    IrRead again = ir_read_bytes(arena, "again.json", json, strlen(json), NULL);
    if (again.status != IR_READ_OK || !ir_isomorphic(arena, read.module, again.module))
        abort();
    ir_listing(arena, read.module);
    if (is_free_of_errors(arena, path, read.module))
        lower_module(arena, read.module, NULL);
    IR_EACH (function, read.module->module.functions)
        fuzz_run(arena, (RunRequest){kernel_prepare(arena, path, read.module, function)});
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

size_t fuzz_mutate_tokens(uint8_t *data, size_t size, size_t room, unsigned seed, int odds) {
    if (rand_r(&seed) % odds == 0 || !size)
        return LLVMFuzzerMutate(data, size, room);
    bool number = rand_r(&seed) % 2;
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

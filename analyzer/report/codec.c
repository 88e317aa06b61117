// One description of the report serves both directions, so they cannot drift apart.
#include "analyzer/report/codec.h"

#include <string.h>

typedef struct {
    Text *out; // NULL when decoding
    Arena *arena;
    const char *at;
    size_t left;
    bool failed;
} Codec;

// Seven bits a byte, lowest first. Returns `value` when encoding.
static uint64_t code_number(Codec *codec, uint64_t value) {
    if (codec->out) {
        char bytes[10];
        size_t count = 0;
        uint64_t rest = value;
        for (; rest >= 0x80; rest >>= 7)
            bytes[count++] = (char)(rest | 0x80);
        bytes[count++] = (char)rest;
        text_add_bytes(codec->out, bytes, count);
        return value;
    }
    value = 0;
    for (unsigned shift = 0; shift < 64 && codec->left; shift += 7) {
        unsigned char byte = (unsigned char)*codec->at++;
        codec->left--;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    codec->failed = true;
    return 0;
}

static uint64_t code_below(Codec *codec, uint64_t value, uint64_t limit) {
    value = code_number(codec, value);
    codec->failed |= value >= limit;
    return value < limit ? value : 0;
}

// Each item takes a byte at least, which bounds what damaged bytes can ask for.
static size_t code_count(Codec *codec, size_t count) {
    return code_below(codec, count, codec->out ? SIZE_MAX : codec->left + 1);
}

#define NUMBER(field) ((field) = (__typeof__(field))code_number(codec, (uint64_t)(field)))
#define BELOW(field, limit) ((field) = (__typeof__(field))code_below(codec, field, limit))
#define LIST(vec, code_item)                                                                       \
    do {                                                                                           \
        (vec).count = code_count(codec, (vec).count);                                              \
        if (!codec->out)                                                                           \
            (vec).items = arena_array(codec->arena, (vec).count, sizeof *(vec).items);             \
        for (size_t i = 0; i < (vec).count; i++)                                                   \
            code_item(codec, &(vec).items[i]);                                                     \
    } while (0)

// With its NUL; a length of 0 stands for NULL.
static void code_text(Codec *codec, const char **text) {
    size_t size = code_count(codec, *text ? strlen(*text) + 1 : 0);
    if (size && codec->out) {
        text_add_bytes(codec->out, *text, size);
    } else if (size && size <= codec->left) {
        *text = arena_strndup(codec->arena, codec->at, size - 1);
        codec->at += size;
        codec->left -= size;
    } else if (size) {
        codec->failed = true;
    }
}

static void code_place(Codec *codec, Location *place) {
    code_text(codec, &place->span.file);
    NUMBER(place->span.line);
    NUMBER(place->span.column);
    NUMBER(place->span.end_line);
    NUMBER(place->span.end_column);
    code_text(codec, &place->listing.text);
    NUMBER(place->listing.line);
    NUMBER(place->listing.column);
    NUMBER(place->listing.end_column);
}

static void code_value(Codec *codec, NamedValue *value) {
    code_text(codec, &value->name);
    NUMBER(value->value);
}

static void code_occurrence(Codec *codec, Occurrence *occurrence) {
    code_place(codec, &occurrence->place);
    LIST(occurrence->witness, code_value);
}

static void code_diagnostic(Codec *codec, Diagnostic *diagnostic) {
    BELOW(diagnostic->rule, RULE_COUNT);
    NUMBER(diagnostic->is_unknown);
    BELOW(diagnostic->standing, STANDING_KNOWN);
    code_text(codec, &diagnostic->function);
    code_text(codec, &diagnostic->message);
    code_text(codec, &diagnostic->identity);
    code_occurrence(codec, &diagnostic->first);
    code_occurrence(codec, &diagnostic->second);
    NUMBER(diagnostic->has_second);
    LIST(diagnostic->notes, code_text);
    code_text(codec, &diagnostic->buffer);
    NUMBER(diagnostic->cell);
    code_text(codec, &diagnostic->cell_name);
}

static void code_loop(Codec *codec, LoopReport *loop) {
    code_text(codec, &loop->var);
    code_place(codec, &loop->place);
    BELOW(loop->parallel, VERDICT_COUNT);
    BELOW(loop->vectorized, VERDICT_COUNT);
    code_text(codec, &loop->why_not_parallel);
    code_text(codec, &loop->why_not_vectorized);
}

static void code_function(Codec *codec, FunctionReport *function) {
    code_text(codec, &function->name);
    for (Rule rule = 0; rule < RULE_COUNT; rule++) {
        for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
            NUMBER(function->counts[rule][verdict]);
    }
    for (Step step = 0; step < STEP_COUNT; step++)
        NUMBER(function->steps[step]);
    NUMBER(function->solver_operations);
    LIST(function->assumes, code_text);
    LIST(function->loops, code_loop);
}

static void code_flag(Codec *codec, bool *flag) {
    BELOW(*flag, 2);
}

static void code_report(Codec *codec, FileReport *report) {
    code_text(codec, &report->path);
    NUMBER(report->skipped);
    LIST(report->functions, code_function);
    LIST(report->diagnostics, code_diagnostic);
    LIST(report->applied, code_flag);
}

void report_encode(Text *bytes, const FileReport *report) {
    FileReport same = *report;
    code_report(&(Codec){.out = bytes}, &same);
}

bool report_decode(Arena *arena, const char *bytes, size_t size, FileReport *report) {
    Codec codec = {.arena = arena, .at = bytes, .left = size};
    *report = (FileReport){0};
    code_report(&codec, report);
    return !codec.failed && !codec.left;
}

// Fuzzes the config file, and each of its lines as the value of each kind of option.
#include "analyzer/command/options.h"
#include "analyzer/command/config.h"
#include "analyzer/report/printable.h"
#include "analyzer/report/verdicts.h"
#include "tests/fuzz/support/fuzz.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Arena *arena;
    const uint8_t *data;
    size_t size;
} Sample;

static void read_value(Arena *arena, const char *value) {
    const Option options[] = {
        {.read = option_count, .target = &(uint64_t){0}},
        {.read = option_real, .target = &(double){0}},
        {.read = option_choice, .target = &(int){0}, .value = "text|json"},
        {.read = option_setting, .target = &(NamedValues){0}},
        {.read = option_conditions, .target = &(Strings){0}},
        {.read = option_rules, .target = &(RuleSet){0}},
    };
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *problem = options[i].read(arena, &options[i], value);
        if (problem && strpbrk(printable(arena, problem), "\033\r\n"))
            abort();
    }
}

static void read_sample(void *context) {
    const Sample *sample = context;
    Arena *arena = sample->arena;
    char *text = memcpy(arena_array(arena, sample->size + 1, 1), sample->data, sample->size);
    Config config = config_parse(arena, text, sample->size);
    config_excludes(&config, "kernels/old/k.json");
    for (const char *line = strsep(&text, "\n"); line; line = strsep(&text, "\n"))
        read_value(arena, line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Sample sample = {arena_new(NULL), data, size};
    if (sample.arena)
        arena_guard(sample.arena, read_sample, &sample);
    arena_free(sample.arena);
    return 0;
}

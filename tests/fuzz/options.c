// Fuzzes the config file, and each of its lines as the value of each kind of option.
#include "analyzer/command/options.h"
#include "analyzer/check/check.h"
#include "analyzer/command/config.h"
#include "analyzer/report/printable.h"
#include "analyzer/report/verdicts.h"
#include "ir/prepare.h"
#include "tests/fuzz/support/fuzz.h"

#include <stdlib.h>
#include <string.h>

static const char hybrid[] = "import tvm\n"
                             "@tvm.hybrid.script\n"
                             "def main(a):\n"
                             "    c = output_tensor(a.shape, a.dtype)\n"
                             "    for i in range(a.shape[0]):\n"
                             "        c[i, 0] = a[i, 1]\n"
                             "    return c\n";

// The options that a check takes a closer look at: --param, --assume and --set.
static void check_with(Arena *arena, const char *param, const CheckOptions *options) {
    IrReadOptions types = {0};
    VEC_PUSH(arena, types.params, param);
    IrRead read = ir_read_bytes(arena, "kernel.py", hybrid, strlen(hybrid), &types);
    if (read.status == IR_READ_OK)
        check_module(arena, ir_prepare(arena, read.module), options);
}

static void read_value(Arena *arena, const char *value) {
    CheckOptions check = {0};
    const Option options[] = {
        {.read = option_count, .target = &(uint64_t){0}},
        {.read = option_real, .target = &(double){0}},
        {.read = option_choice, .target = &(int){0}, .value = "text|json"},
        {.read = option_setting, .target = &check.settings},
        {.read = option_conditions, .target = &check.assumptions},
        {.read = option_rules, .target = &(RuleSet){0}},
    };
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *problem = options[i].read(arena, &options[i], value);
        if (problem && strpbrk(printable(arena, problem), "\033\r\n"))
            abort();
    }
    if (check.settings.count || check.assumptions.count)
        check_with(arena, "a=float32[n,m]", &check);
    if (*value == 'a')
        check_with(arena, value, &(CheckOptions){0});
}

static void read_lines(Arena *arena, const char *bytes, size_t size) {
    char *text = arena_copy(arena, bytes, size + 1);
    Config config = config_parse(arena, text, size);
    config_excludes(&config, "kernels/old/k.json");
    for (const char *line = strsep(&text, "\n"); line; line = strsep(&text, "\n"))
        read_value(arena, line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_guarded(read_lines, data, size);
    return 0;
}

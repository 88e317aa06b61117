// Readers of the kinds of value that options take.
#include "analyzer/command/options.h"
#include "analyzer/report/verdicts.h"
#include "ir/read/contract.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *option_flag(Arena *arena, const Option *option, const char *value) {
    (void)arena, (void)value;
    *(bool *)option->target = true;
    return NULL;
}

const char *option_text(Arena *arena, const Option *option, const char *value) {
    (void)arena;
    *(const char **)option->target = value;
    return NULL;
}

const char *option_texts(Arena *arena, const Option *option, const char *value) {
    Strings *texts = option->target;
    VEC_PUSH(arena, *texts, value);
    return NULL;
}

const char *option_conditions(Arena *arena, const Option *option, const char *value) {
    const char *error = script_read_condition(arena, value, (IrList){0}).error;
    if (error)
        return arena_format(arena, "'%s': %s", value, error);
    VEC_PUSH(arena, *(IrAssumptions *)option->target, (IrAssumption){value});
    return NULL;
}

const char *option_count(Arena *arena, const Option *option, const char *value) {
    char *end;
    errno = 0;
    *(uint64_t *)option->target = strtoull(value, &end, 10);
    if (!isdigit((unsigned char)*value) || *end || errno)
        return arena_format(arena, "'%s' is not a whole number from 0 to 2^64 - 1", value);
    return NULL;
}

const char *option_real(Arena *arena, const Option *option, const char *value) {
    char *end;
    double number = strtod(value, &end);
    if (end == value || *end || !isfinite(number) || number < 0)
        return arena_format(arena, "'%s' is not a finite number of at least 0", value);
    *(double *)option->target = number;
    return NULL;
}

const char *option_choice(Arena *arena, const Option *option, const char *value) {
    const char *choice = option->value;
    for (int position = 0; *choice; position++) {
        size_t length = strcspn(choice, "|");
        if (strlen(value) == length && memcmp(choice, value, length) == 0) {
            memcpy(option->target, &position, sizeof position);
            return NULL;
        }
        choice += length + (choice[length] == '|');
    }
    return arena_format(arena, "'%s' is not one of %s", value, option->value);
}

const char *option_setting(Arena *arena, const Option *option, const char *value) {
    const char *equals = strrchr(value, '=');
    if (!equals || equals == value)
        return arena_format(arena, "'%s' is not NAME=INTEGER", value);
    char *end;
    errno = 0;
    NamedValue setting = {arena_strndup(arena, value, (size_t)(equals - value))};
    setting.value = strtoll(equals + 1, &end, 10);
    if (end == equals + 1 || *end || errno)
        return arena_format(arena, "'%s' is not a 64-bit integer", equals + 1);
    NamedValues *settings = option->target;
    VEC_EACH (earlier, *settings) {
        if (strcmp(earlier->name, setting.name) == 0) {
            *earlier = setting;
            return NULL;
        }
    }
    VEC_PUSH(arena, *settings, setting);
    return NULL;
}

const char *option_rules(Arena *arena, const Option *option, const char *value) {
    RuleList list = rule_list(value, strlen(value));
    if (list.stranger)
        return arena_format(arena, "there is no rule '%.*s'; 'tirlint explain' lists them",
                            (int)list.stranger_length, list.stranger);
    *(RuleSet *)option->target |= list.rules;
    return list.rules ? NULL : "no rule is named";
}

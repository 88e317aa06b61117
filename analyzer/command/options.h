// The one parser of command lines, driven by a table that also gives the help.
#pragma once

#include "analyzer/command/terminal.h"
#include "ir/support/vec.h"

typedef struct Option Option;

// Stores `value` in the option's target. Returns what is wrong with it, or NULL.
typedef const char *OptionReader(Arena *arena, const Option *option, const char *value);

struct Option {
    const char *name;  // "--output", or with a short form "-o, --output"
    const char *value; // what the help calls its value; NULL for a flag
    const char *help;
    OptionReader *read;
    void *target;
};

// Each with the type of its target.
OptionReader option_flag;       // bool
OptionReader option_text;       // const char *
OptionReader option_texts;      // Strings; may be repeated
OptionReader option_count;      // uint64_t
OptionReader option_real;       // double, finite and not negative
OptionReader option_choice;     // int or enum: the position among the words of `value`, "text|json"
OptionReader option_setting;    // NamedValues, from NAME=INTEGER; the last value of a name stands
OptionReader option_conditions; // IrAssumptions; may be repeated
OptionReader option_rules;      // RuleSet, from names between commas or spaces; may be repeated

// Options that several commands share.
// clang-format off
#define OPTION_FUNC(name) {"--func", "NAME", "only this function", option_text, name}
#define OPTION_PARAM(params) \
    {"--param", "NAME=TYPE", "type a hybrid script's argument: 'a=float32[12,10]'", option_texts, params}
#define OPTION_SET(settings) {"--set", "NAME=N", "fix a size or scalar argument", option_setting, settings}
#define OPTION_ASSUME(conditions) \
    {"--assume", "CONDITION", "take this for granted: 'n <= 4096'", option_conditions, conditions}
#define OPTION_JOBS(count) {"--jobs", "N", "threads to use (default: one for each core)", option_count, count}
// For the commands that keep no database, so that a script can pass it to all.
#define OPTION_NO_DB {"--no-db", NULL, "has no effect: nothing is recorded", option_flag, &(bool){false}}
// Its target is a ModuleFormat.
#define OPTION_MODULE_FORMAT(format) \
    {"--format", "text|json", "a listing or tirlint's own JSON, whatever the name", option_choice, format}
// Its target is a BarrierMode.
#define OPTION_BARRIERS(mode) \
    {"--barriers", "auto|explicit|implicit", "whether barriers are written out", option_choice, mode}
// clang-format on

typedef struct {
    const char *command;  // "tirlint print"
    const char *operands; // "FILE"
    const char *summary;
    const Option *options;
    size_t option_count;
    size_t fewest, most; // operands
} Usage;

#define USAGE_OPTIONS(table) .options = (table), .option_count = COUNT_OF(table)

typedef struct {
    Strings operands;
    Strings options;   // the other words
    bool done;         // help, the version or a usage error was printed
    ExitStatus status; // to exit with, if done
} CommandLine;

// `arguments` are those after the command's name. Options may stand anywhere before `--`, as
// `--name value` or `--name=value`. --help and --version need no row in the table.
CommandLine options_parse(Arena *arena, const Usage *usage, Strings arguments);

// The config file at the repository's root.
#pragma once

#include "analyzer/command/workspace.h"
#include "analyzer/report/rule.h"
#include "ir/read/contract.h"

#define CONFIG_NAME ".tirlint.ini"

typedef struct {
    RuleSet selected, ignored;
    IrAssumptions assumptions;
    Strings excluded;  // patterns
    const char *error; // "line 3: ...", or NULL
} Config;

// `text` has a NUL after its `size` bytes.
Config config_parse(Arena *arena, const char *text, size_t size);

// A file that is not there says nothing. Its error names the file.
Config config_load(Arena *arena, const Workspace *workspace);

// For the commands that must not see a fault that check rules out. Returns the error, or NULL.
const char *config_add_assumptions(Arena *arena, IrAssumptions *assumptions);

// Whether it leaves the rule out, by `ignore` or by `select`.
bool config_ignores(const Config *config, Rule rule);

// `name` is a path from the root.
bool config_excludes(const Config *config, const char *name);

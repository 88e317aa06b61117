// The database as the commands use it: where it lies, and how their results become rows.
// Trouble with it costs one warning, and never a verdict.
#pragma once

#include "analyzer/command/options.h"
#include "analyzer/command/workspace.h"
#include "analyzer/report/report.h"
#include "db/db.h"

typedef struct {
    const char *path;
    bool disabled;
} StoreChoice;

// Two rows of a table of options.
// clang-format off
#define OPTIONS_STORE(choice) \
    {"--db", "FILE", "use this database", option_text, &(choice)->path}, \
    {"--no-db", NULL, "neither read nor write a database", option_flag, &(choice)->disabled}
// clang-format on

typedef struct {
    Workspace workspace;
    const char *path;
    const char *own_folder; // of the default path: made on the first write
    Db *db;                 // NULL if there is none to use; closed with the arena
} Store;

Store store_open(Arena *arena, StoreChoice choice);

// The rows of a report: its path, error, functions and findings.
DbCheck store_rows(Arena *arena, const Store *store, const FileReport *report);

// Adds the commit, the version and the options to `run`.
void store_record(Arena *arena, const Store *store, Strings options, DbRun run);

#include "analyzer/cli/store.h"

#include "analyzer/report/render.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

// NULL if the user has no folder for caches.
static const char *default_folder(Arena *arena, const Workspace *workspace) {
    const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (workspace->in_repository)
        return arena_format(arena, "%s/.tirlint", workspace->root);
    if (caches && *caches == '/')
        return arena_format(arena, "%s/tirlint", caches);
    return home && *home ? arena_format(arena, "%s/.cache/tirlint", home) : NULL;
}

static void close_db(void *db) {
    db_close(db);
}

Store store_open(Arena *arena, StoreChoice choice) {
    Store store = {workspace_find(arena), choice.path};
    if (!choice.path)
        store.own_folder = default_folder(arena, &store.workspace);
    if (store.own_folder)
        store.path = arena_format(arena, "%s/results.db", store.own_folder);
    if (choice.disabled || !store.path)
        return store;
    store.db = db_open(store.path);
    if (!store.db)
        arena_exhausted(arena);
    arena_defer(arena, close_db, store.db);
    return store;
}

static DbFinding finding_row(Arena *arena, const char *path, const Diagnostic *diagnostic) {
    IrSpan location = place_location(&diagnostic->first.place, path);
    Json witness = {.text = {arena}};
    render_witness_json(&witness, NULL, diagnostic->first.witness);
    return (DbFinding){.identity = diagnostic->identity,
                       .rule = rule_name(diagnostic->rule),
                       .severity = diagnostic_severity(diagnostic),
                       .function = diagnostic->function,
                       .message = diagnostic->message,
                       .file = location.file,
                       .line = location.line,
                       .column = location.column,
                       .witness = text_string(&witness.text),
                       .silenced = diagnostic->standing == STANDING_SILENCED};
}

DbCheck store_rows(Arena *arena, const Store *store, const FileReport *report) {
    DbFunction *functions = ARENA_ARRAY(arena, DbFunction, report->functions.count);
    for (size_t i = 0; i < report->functions.count; i++) {
        const FunctionReport *function = &report->functions.items[i];
        functions[i] =
            (DbFunction){function->name, (int64_t)function_total(function, VERDICT_PROVED),
                         (int64_t)function_total(function, VERDICT_REFUTED),
                         (int64_t)function_total(function, VERDICT_UNKNOWN)};
    }
    DbFinding *findings = ARENA_ARRAY(arena, DbFinding, report->diagnostics.count);
    for (size_t i = 0; i < report->diagnostics.count; i++)
        findings[i] = finding_row(arena, report->path, &report->diagnostics.items[i]);
    return (DbCheck){.path = workspace_name(arena, &store->workspace, report->path),
                     .error = report->error,
                     .functions = functions,
                     .function_count = report->functions.count,
                     .findings = findings,
                     .finding_count = report->diagnostics.count};
}

// A failure here shows when the database is opened.
static void make_own_folder(Arena *arena, const char *folder) {
    const char *marker = arena_format(arena, "%s/.gitignore", folder);
    struct stat status;
    if (stat(marker, &status) == 0 && status.st_size)
        return;
    for (const char *slash = strchr(marker + 1, '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(arena_strndup(arena, marker, (size_t)(slash - marker)), 0777);
    FILE *file = fopen(marker, "ae");
    if (file) {
        fputs("*\n", file);
        fclose(file);
    }
}

void store_record(Arena *arena, const Store *store, Strings options, DbRun run) {
    if (!store->db || !run.check_count)
        return;
    if (store->own_folder)
        make_own_folder(arena, store->own_folder);
    Json words = {.text = {arena}};
    json_strings(&words, NULL, options.items, options.count);
    run.options = text_string(&words.text);
    run.version = TIRLINT_VERSION;
    run.commit = workspace_commit(arena, &store->workspace, "HEAD");
    db_record(store->db, &run);
    if (db_failure(store->db))
        terminal_warn(arena, "nothing was recorded in %s: %s", store->path, db_failure(store->db));
}

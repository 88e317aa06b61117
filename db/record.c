// Writing: a run with all its rows, and pruning.
#include "db/connection.h"

#define EXECUTE(db, ...) db_number(db, db_query(db, __VA_ARGS__))

static int64_t last_id(Db *db) {
    return db_failure(db) ? 0 : sqlite3_last_insert_rowid(db->sqlite);
}

static void insert_results(Db *db, int64_t id, const DbCheck *check) {
    for (size_t i = 0; i < check->function_count; i++) {
        const DbFunction *row = &check->functions[i];
        EXECUTE(db, "INSERT INTO functions VALUES (?, ?, ?, ?, ?)", "itiii", id, row->name,
                row->proved, row->refuted, row->unknown);
    }
    for (size_t i = 0; i < check->finding_count; i++) {
        const DbFinding *row = &check->findings[i];
        EXECUTE(db, "INSERT INTO findings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", "ittttttiiti",
                id, row->identity, row->rule, row->severity, row->function, row->message, row->file,
                row->line, row->column, row->witness, (int64_t)row->silenced);
    }
    for (size_t i = 0; i < check->comparison_count; i++) {
        const DbComparison *row = &check->comparisons[i];
        EXECUTE(db, "INSERT INTO comparisons VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", "itttiirrr", id,
                row->function, row->buffer, row->reference, row->elements, row->mismatches,
                row->worst_error, row->rtol, row->atol);
    }
    for (size_t i = 0; i < check->equivalence_count; i++) {
        const DbEquivalence *row = &check->equivalences[i];
        EXECUTE(db, "INSERT INTO equivalences VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", "ittttttttt",
                id, row->function, row->reference, row->verdict, row->equality, row->reason,
                row->cell, row->sizes, row->expected, row->actual);
    }
}

static void insert_check(Db *db, int64_t run, const DbCheck *check) {
    if (check->hash)
        EXECUTE(db, "INSERT OR IGNORE INTO files (hash, size) VALUES (?, ?)", "ti", check->hash,
                check->size);
    if (check->report.size)
        EXECUTE(db, "INSERT OR REPLACE INTO cache VALUES (?, ?)", "tb", check->cache_key,
                check->report);
    EXECUTE(db,
            "INSERT INTO checks (run_id, path, file_id, error, cache_key)"
            " VALUES (?, ?, (SELECT id FROM files WHERE hash = ?), ?, ?)",
            "itttt", run, check->path, check->hash, check->error, check->cache_key);
    insert_results(db, last_id(db), check);
}

void db_record(Db *db, const DbRun *run) {
    db_begin(db);
    EXECUTE(db,
            "INSERT INTO runs (command, options, version, git_commit, only_rules, only_function,"
            " new_since) VALUES (?, ?, ?, ?, ?, ?, ?)",
            "ttttttt", run->command, run->options, run->version, run->commit, run->rules,
            run->function, run->since);
    int64_t id = last_id(db);
    for (size_t i = 0; i < run->check_count; i++)
        insert_check(db, id, &run->checks[i]);
    db_end(db);
}

int64_t db_prune(Db *db, int64_t kept) {
    if (!db->has_schema)
        return 0;
    db_begin(db);
    EXECUTE(db, "DELETE FROM runs WHERE id NOT IN (SELECT id FROM runs ORDER BY id DESC LIMIT ?)",
            "i", kept);
    int64_t removed = db_failure(db) ? 0 : sqlite3_changes(db->sqlite);
    db_script(db, "DELETE FROM cache WHERE key NOT IN"
                  " (SELECT cache_key FROM checks WHERE cache_key NOT NULL);"
                  "DELETE FROM files WHERE id NOT IN"
                  " (SELECT file_id FROM checks WHERE file_id NOT NULL)");
    db_end(db);
    db_script(db, "VACUUM");
    return removed;
}

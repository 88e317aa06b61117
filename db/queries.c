// Reading: the cache, baselines and history.
#include "db/connection.h"

#include <stdlib.h>
#include <string.h>

// The check `c`, of the run `r`, would have found a fault of this rule in this function.
#define LOOKED_FOR(rule, function)                                                                 \
    " r.command = 'check' AND c.error IS NULL"                                                     \
    " AND (r.only_rules IS NULL OR instr(',' || r.only_rules || ',', ',' || " rule " || ','))"     \
    " AND (r.only_function IS NULL OR r.only_function = " function ") "

#define WITHIN_PATH " (?1 = '' OR c.path = ?1 OR substr(c.path, 1, length(?1) + 1) = ?1 || '/') "

#define SHARED_NUMBER(db, ...)                                                                     \
    (pthread_mutex_lock(&(db)->lock),                                                              \
     unlocked(db, (db)->has_schema ? db_number(db, db_query(db, __VA_ARGS__)) : 0))

static int64_t unlocked(Db *db, int64_t number) {
    pthread_mutex_unlock(&db->lock);
    return number;
}

DbBlob db_cached(Db *db, const char *key) {
    DbBlob blob = {0};
    pthread_mutex_lock(&db->lock);
    sqlite3_stmt *query =
        db->has_schema ? db_query(db, "SELECT report FROM cache WHERE key = ?", "t", key) : NULL;
    while (db_row(db, query)) {
        const void *bytes = sqlite3_column_blob(query, 0);
        size_t size = (size_t)sqlite3_column_bytes(query, 0);
        void *copy = bytes && !blob.bytes ? malloc(size) : NULL;
        if (copy)
            blob = (DbBlob){memcpy(copy, bytes, size), size};
    }
    pthread_mutex_unlock(&db->lock);
    return blob;
}

bool db_has_run(Db *db, int64_t run) {
    return SHARED_NUMBER(db, "SELECT 1 FROM runs WHERE id = ?", "i", run);
}

int64_t db_first_run_at(Db *db, const char *commit, const char *path) {
    return SHARED_NUMBER(db,
                         "SELECT min(r.id) FROM checks c JOIN runs r ON r.id = c.run_id"
                         " WHERE c.path = ? AND r.git_commit = ? AND r.command = 'check'"
                         " AND c.error IS NULL AND r.new_since IS NULL",
                         "tt", path, commit);
}

bool db_had_finding(Db *db, int64_t run, const char *path, const DbFinding *finding) {
    // clang-format off
    return SHARED_NUMBER(db,
        "SELECT 1 FROM findings WHERE identity = ?1 AND check_id ="
        " (SELECT c.id FROM checks c JOIN runs r ON r.id = c.run_id"
        "  WHERE c.path = ?2 AND r.id <= ?3 AND" LOOKED_FOR("?4", "?5") "ORDER BY c.id DESC LIMIT 1)",
        "ttitt", finding->identity, path, run, finding->rule, finding->function);
    // clang-format on
}

// For a column that the schema says is never null.
static const char *text_at(sqlite3_stmt *row, int column) {
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? text : "";
}

static DbMoment moment_at(sqlite3_stmt *row, int column) {
    return (DbMoment){sqlite3_column_int64(row, column), text_at(row, column + 1),
                      (const char *)sqlite3_column_text(row, column + 2)};
}

// An episode of a finding goes on as long as the next check that looks for it has it too.
// clang-format off
static const char episodes[] =
    "WITH seen AS ("
    " SELECT c.path, f.identity, f.rule, f.function, f.rowid AS finding, c.id AS check_id, c.run_id"
    " FROM findings f JOIN checks c ON c.id = f.check_id JOIN runs r ON r.id = c.run_id"
    " WHERE f.severity != 'unknown' AND" WITHIN_PATH "AND" LOOKED_FOR("f.rule", "f.function") "),"
    "followed AS ("
    " SELECT *, (SELECT c.id FROM checks c JOIN runs r ON r.id = c.run_id"
    "  WHERE c.path = s.path AND c.id > s.check_id AND" LOOKED_FOR("s.rule", "s.function")
    "  ORDER BY c.id LIMIT 1) AS next_check FROM seen s),"
    "turns AS ("
    " SELECT *, check_id IS NOT lag(next_check) OVER alike AS comes,"
    "  coalesce(next_check != lead(check_id) OVER alike, 1) AS goes"
    " FROM followed WINDOW alike AS (PARTITION BY path, identity ORDER BY check_id)),"
    "changes AS ("
    " SELECT path, finding, run_id, comes, iif(goes, next_check, lead(next_check)"
    "  OVER (PARTITION BY path, identity ORDER BY check_id)) AS last_check"
    " FROM turns WHERE comes OR goes)"
    "SELECT e.path, f.identity, f.rule, f.severity, f.function, f.message, f.file, f.line, f.col,"
    " f.witness, f.silenced, came.id, came.time, came.git_commit, went.id, went.time, went.git_commit"
    " FROM changes e JOIN findings f ON f.rowid = finding JOIN runs came ON came.id = e.run_id"
    " LEFT JOIN checks c ON c.id = last_check LEFT JOIN runs went ON went.id = c.run_id"
    " WHERE comes ORDER BY e.path, finding";
// clang-format on

void db_each_episode(Db *db, const char *path, void (*visit)(const DbEpisode *, void *context),
                     void *context) {
    sqlite3_stmt *row = db->has_schema ? db_query(db, episodes, "t", path) : NULL;
    while (db_row(db, row)) {
        DbFinding finding = {.identity = text_at(row, 1),
                             .rule = text_at(row, 2),
                             .severity = text_at(row, 3),
                             .function = text_at(row, 4),
                             .message = text_at(row, 5),
                             .file = text_at(row, 6),
                             .line = sqlite3_column_int64(row, 7),
                             .column = sqlite3_column_int64(row, 8),
                             .witness = text_at(row, 9),
                             .silenced = sqlite3_column_int(row, 10)};
        visit(&(DbEpisode){text_at(row, 0), finding, moment_at(row, 11), moment_at(row, 14)},
              context);
    }
}

static const char runs[] =
    "SELECT r.id, r.time, r.git_commit, r.command, r.options, count(*),"
    " sum((SELECT count(*) FROM findings"
    "      WHERE check_id = c.id AND severity = 'error' AND NOT silenced))"
    " FROM runs r JOIN checks c ON c.run_id = r.id WHERE" WITHIN_PATH "GROUP BY r.id ORDER BY r.id";

void db_each_run(Db *db, const char *path, void (*visit)(const DbRunSummary *, void *context),
                 void *context) {
    sqlite3_stmt *row = db->has_schema ? db_query(db, runs, "t", path) : NULL;
    while (db_row(db, row))
        visit(&(DbRunSummary){moment_at(row, 0), text_at(row, 3), text_at(row, 4),
                              sqlite3_column_int64(row, 5), sqlite3_column_int64(row, 6)},
              context);
}

// The schema, as the steps that lead to it. A released step never changes.
#include "db/connection.h"

#include <stdio.h>

enum { APPLICATION_ID = 0x7469726c }; // "tirl"

// Step n takes a file from schema n to schema n + 1.
static const char *const migrations[] = {
    "CREATE TABLE runs (\n"
    "  id INTEGER PRIMARY KEY AUTOINCREMENT,\n"
    "  time TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now')),\n"
    "  command TEXT NOT NULL, options TEXT NOT NULL, version TEXT NOT NULL,\n"
    "  git_commit TEXT, only_rules TEXT, only_function TEXT, new_since TEXT);\n"
    "CREATE TABLE files (id INTEGER PRIMARY KEY, hash TEXT NOT NULL UNIQUE, size INTEGER NOT "
    "NULL);\n"
    "CREATE TABLE checks (\n"
    "  id INTEGER PRIMARY KEY, run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,\n"
    "  path TEXT NOT NULL, file_id INTEGER REFERENCES files, error TEXT, cache_key TEXT);\n"
    "CREATE INDEX checks_by_run ON checks (run_id);\n"
    "CREATE INDEX checks_by_path ON checks (path);\n"
    "CREATE TABLE functions (\n"
    "  check_id INTEGER NOT NULL REFERENCES checks ON DELETE CASCADE, name TEXT NOT NULL,\n"
    "  proved INTEGER NOT NULL, refuted INTEGER NOT NULL, unknown INTEGER NOT NULL);\n"
    "CREATE INDEX functions_by_check ON functions (check_id);\n"
    "CREATE TABLE findings (\n"
    "  check_id INTEGER NOT NULL REFERENCES checks ON DELETE CASCADE, identity TEXT NOT NULL,\n"
    "  rule TEXT NOT NULL, severity TEXT NOT NULL, function TEXT NOT NULL, message TEXT NOT NULL,\n"
    "  file TEXT NOT NULL, line INTEGER NOT NULL, col INTEGER NOT NULL, witness TEXT NOT NULL,\n"
    "  silenced INTEGER NOT NULL);\n"
    "CREATE INDEX findings_by_check ON findings (check_id, identity);\n"
    "CREATE TABLE comparisons (\n"
    "  check_id INTEGER NOT NULL REFERENCES checks ON DELETE CASCADE, function TEXT NOT NULL,\n"
    "  buffer TEXT NOT NULL, reference TEXT NOT NULL, elements INTEGER NOT NULL,\n"
    "  mismatches INTEGER NOT NULL, worst_error REAL, rtol REAL, atol REAL);\n"
    "CREATE INDEX comparisons_by_check ON comparisons (check_id);\n"
    "CREATE TABLE cache (key TEXT PRIMARY KEY, report BLOB NOT NULL);\n",

    "CREATE TABLE equivalences (\n"
    "  check_id INTEGER NOT NULL REFERENCES checks ON DELETE CASCADE, function TEXT NOT NULL,\n"
    "  reference TEXT NOT NULL, verdict TEXT NOT NULL, equality TEXT, reason TEXT, cell TEXT,\n"
    "  sizes TEXT NOT NULL, expected TEXT, actual TEXT);\n"
    "CREATE INDEX equivalences_by_check ON equivalences (check_id);\n",
};

enum { SCHEMA_VERSION = sizeof migrations / sizeof *migrations };

// One statement, so that the three agree while another process is making the tables.
static int schema_version(Db *db) {
    sqlite3_stmt *query = db_query(db,
                                   "SELECT user_version, application_id,"
                                   " (SELECT count(*) FROM sqlite_master)"
                                   " FROM pragma_user_version, pragma_application_id",
                                   "");
    int version = 0;
    bool foreign = false;
    while (db_row(db, query)) {
        version = sqlite3_column_int(query, 0);
        bool empty = !version && !sqlite3_column_int(query, 2);
        foreign = !empty && (sqlite3_column_int(query, 1) != APPLICATION_ID || version < 1);
    }
    char cause[100];
    snprintf(cause, sizeof cause, "its schema %d is newer than the %d that this tirlint knows",
             version, SCHEMA_VERSION);
    if (foreign || version > SCHEMA_VERSION)
        db_fail(db, foreign ? "it is not a database of tirlint's" : cause);
    return version;
}

// The queries need only the tables of schema 1, so a file is migrated when it is next written.
void db_inspect(Db *db) {
    db->has_schema = schema_version(db) > 0;
}

void db_migrate(Db *db) {
    for (int version = schema_version(db); version < SCHEMA_VERSION && !db_failure(db); version++) {
        char stamp[100];
        snprintf(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d",
                 APPLICATION_ID, version + 1);
        db_script(db, migrations[version]);
        db_script(db, stamp);
    }
    db->has_schema = true;
}

// Opening the file, running statements, and the sticky failure.
#include "db/connection.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { PATIENCE_MS = 60000 };

// Up to this size a file is searched for damage before each write. In a larger one that would cost
// more than the check, so damage shows only when a statement meets it.
enum { LARGEST_SEARCHED = 256 << 10 };

void db_fail(Db *db, const char *cause) {
    if (!db_failure(db))
        snprintf(db->failure, sizeof db->failure, "%s", cause);
}

const char *db_failure(const Db *db) {
    return *db->failure ? db->failure : NULL;
}

static void require_ok(Db *db, int code) {
    if (code != SQLITE_OK)
        db_fail(db, sqlite3_errmsg(db->sqlite));
}

void db_script(Db *db, const char *sql) {
    if (!db_failure(db))
        require_ok(db, sqlite3_exec(db->sqlite, sql, NULL, NULL, NULL));
}

// The journal stays SQLite's default: switching a new file to WAL fails when processes race.
static void open_file(Db *db, int flags) {
    // Without "./", SQLite gives names such as ":memory:" a meaning of its own.
    char *name = sqlite3_mprintf("%s%s", *db->path == '/' ? "" : "./", db->path);
    if (!name) {
        db_fail(db, "out of memory");
        return;
    }
    require_ok(db, sqlite3_open_v2(name, &db->sqlite, SQLITE_OPEN_READWRITE | flags, NULL));
    sqlite3_free(name);
    if (!db_failure(db))
        sqlite3_busy_timeout(db->sqlite, PATIENCE_MS);
    db_script(db, "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL");
}

Db *db_open(const char *path) {
    Db *db = calloc(1, sizeof *db);
    if (!db)
        return NULL;
    db->path = path;
    pthread_mutex_init(&db->lock, NULL);
    struct stat status;
    if (stat(path, &status) != 0)
        return db;
    if (!S_ISREG(status.st_mode))
        db_fail(db, "it is not a regular file");
    else
        open_file(db, 0);
    db_inspect(db);
    return db;
}

void db_close(Db *db) {
    for (size_t i = 0; i < DB_MOST_STATEMENTS; i++)
        sqlite3_finalize(db->prepared[i].statement);
    sqlite3_close(db->sqlite);
    pthread_mutex_destroy(&db->lock);
    free(db);
}

static sqlite3_stmt *prepared(Db *db, const char *sql) {
    size_t slot = 0;
    while (slot < DB_MOST_STATEMENTS - 1 && db->prepared[slot].sql && db->prepared[slot].sql != sql)
        slot++;
    if (db->prepared[slot].sql != sql) {
        sqlite3_finalize(db->prepared[slot].statement);
        db->prepared[slot].sql = sql;
        require_ok(db,
                   sqlite3_prepare_v2(db->sqlite, sql, -1, &db->prepared[slot].statement, NULL));
    }
    return db->prepared[slot].statement;
}

static int bind_value(sqlite3_stmt *query, int at, char type, va_list *values) {
    if (type == 't')
        return sqlite3_bind_text(query, at, va_arg(*values, const char *), -1, SQLITE_STATIC);
    if (type == 'i')
        return sqlite3_bind_int64(query, at, va_arg(*values, int64_t));
    if (type == 'r')
        return sqlite3_bind_double(query, at, va_arg(*values, double));
    DbBlob blob = va_arg(*values, DbBlob);
    return sqlite3_bind_blob64(query, at, blob.bytes, blob.size, SQLITE_STATIC);
}

sqlite3_stmt *db_query(Db *db, const char *sql, const char *types, ...) {
    sqlite3_stmt *query = db_failure(db) ? NULL : prepared(db, sql);
    va_list values;
    va_start(values, types);
    for (int i = 0; types[i] && !db_failure(db); i++)
        require_ok(db, bind_value(query, i + 1, types[i], &values));
    va_end(values);
    return db_failure(db) ? NULL : query;
}

bool db_row(Db *db, sqlite3_stmt *query) {
    if (!query)
        return false;
    if (sqlite3_step(query) == SQLITE_ROW)
        return true;
    require_ok(db, sqlite3_reset(query));
    return false;
}

int64_t db_number(Db *db, sqlite3_stmt *query) {
    int64_t number = 0;
    while (db_row(db, query))
        number = sqlite3_column_int64(query, 0);
    return number;
}

void db_begin(Db *db) {
    struct stat status = {0};
    if (stat(db->path, &status) == 0 && !(status.st_mode & 0222)) // root could write all the same
        db_fail(db, "it is read-only");
    if (!db->sqlite && !db_failure(db))
        open_file(db, SQLITE_OPEN_CREATE);
    db_script(db, "BEGIN IMMEDIATE");
    const char *search = "SELECT count(*) FROM pragma_quick_check WHERE quick_check != 'ok'";
    if (status.st_size <= LARGEST_SEARCHED && db_number(db, db_query(db, search, "")))
        db_fail(db, "it is malformed");
    db_migrate(db);
}

void db_end(Db *db) {
    db_script(db, "COMMIT");
    if (db->sqlite && !sqlite3_get_autocommit(db->sqlite))
        sqlite3_exec(db->sqlite, "ROLLBACK", NULL, NULL, NULL);
}

// What the files of this folder share: the handle, statements and transactions.
#pragma once

#include "db/db.h"

#include <pthread.h>
#include <sqlite3.h>

enum { DB_MOST_STATEMENTS = 24 };

struct Db {
    const char *path;
    sqlite3 *sqlite;
    bool has_schema;
    pthread_mutex_t lock;
    struct {
        const char *sql;
        sqlite3_stmt *statement;
    } prepared[DB_MOST_STATEMENTS];
    char failure[256];
};

void db_fail(Db *db, const char *cause);

// Statements that take no parameters and give no rows.
void db_script(Db *db, const char *sql);

// `sql` is a constant, prepared once. `types` has a letter for each parameter: t text or NULL,
// i int64_t, r double, b DbBlob. The result is NULL after a failure, which db_row accepts.
sqlite3_stmt *db_query(Db *db, const char *sql, const char *types, ...);

// Steps to the next row. The statement holds a lock on the file until this returns false.
bool db_row(Db *db, sqlite3_stmt *query);

// Runs the query to its end. The first column of its last row, or 0.
int64_t db_number(Db *db, sqlite3_stmt *query);

// Takes the write lock, and makes the file and its tables if need be.
void db_begin(Db *db);

// Commits, or rolls back after a failure.
void db_end(Db *db);

// Sets has_schema, and fails unless the file is empty or one that this version can use.
void db_inspect(Db *db);
void db_migrate(Db *db);

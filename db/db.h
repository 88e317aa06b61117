// The results database, over plain rows. docs/database.md describes the schema.
//
// The first failure sticks: every later call does nothing, and db_failure gives the cause.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Db Db;

// A file that is not there reads as empty, and is made by the first db_record. `path` must
// outlive the handle. NULL only if memory ran out.
Db *db_open(const char *path);
void db_close(Db *db);
const char *db_failure(const Db *db);

typedef struct {
    const void *bytes;
    size_t size;
} DbBlob;

typedef struct {
    const char *name;
    int64_t proved, refuted, unknown;
} DbFunction;

typedef struct {
    const char *identity, *rule, *severity, *function, *message;
    const char *file;
    int64_t line, column;
    const char *witness; // a JSON object
    bool silenced;
} DbFinding;

typedef struct {
    const char *function, *buffer;
    const char *reference; // the file that it was compared with
    int64_t elements, mismatches;
    double worst_error, rtol, atol;
} DbComparison;

typedef struct {
    const char *function, *reference, *verdict;
    const char *equality, *reason, *cell; // optional
    const char *sizes;                    // a JSON object
    const char *expected, *actual;        // optional: the cell in the reference, and in this file
} DbEquivalence;

// One file in one run.
typedef struct {
    const char *path;
    const char *hash; // optional
    int64_t size;
    const char *error;     // optional
    const char *cache_key; // optional
    DbBlob report;         // to cache under that key; empty if it is there already
    const DbFunction *functions;
    const DbFinding *findings;
    const DbComparison *comparisons;
    const DbEquivalence *equivalences;
    size_t function_count, finding_count, comparison_count, equivalence_count;
} DbCheck;

typedef struct {
    const char *command, *options, *version;
    const char *commit;   // optional
    const char *rules;    // optional: only these were checked, between commas
    const char *function; // optional: only this one was
    const char *since;    // optional: what --new-since named
    const DbCheck *checks;
    size_t check_count;
} DbRun;

// All of it in one transaction, or nothing.
void db_record(Db *db, const DbRun *run);

// Keeps the newest runs, and what they refer to. Returns how many runs went.
int64_t db_prune(Db *db, int64_t kept);

// The calls below, up to the listings, may come from several threads at once.

// The caller frees the bytes, which are NULL if the key is absent.
DbBlob db_cached(Db *db, const char *key);

bool db_has_run(Db *db, int64_t run);

// The first plain check of the path while that commit was checked out, or 0.
int64_t db_first_run_at(Db *db, const char *commit, const char *path);

// Whether the last check up to `run` that looked for this finding had it. Uses its identity, rule
// and function.
bool db_had_finding(Db *db, int64_t run, const char *path, const DbFinding *finding);

// The listings. A row lasts until its visitor returns.

typedef struct {
    int64_t run; // 0 for none
    const char *time;
    const char *commit; // optional
} DbMoment;

// A stretch of checks that all had one finding.
typedef struct {
    const char *path;
    DbFinding finding; // as it first was
    DbMoment came, went;
} DbEpisode;

// Of the errors and warnings in `path` and below it; "" is everything. By path, then by time.
void db_each_episode(Db *db, const char *path, void (*visit)(const DbEpisode *, void *context),
                     void *context);

typedef struct {
    DbMoment moment;
    const char *command, *options;
    int64_t files, errors;
} DbRunSummary;

// Those that took in `path` or a file below it, oldest first.
void db_each_run(Db *db, const char *path, void (*visit)(const DbRunSummary *, void *context),
                 void *context);

// tirlint history
#include "analyzer/cli/commands.h"
#include "analyzer/cli/store.h"
#include "analyzer/report/json.h"
#include "analyzer/report/printable.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    Arena *arena;
    bool as_json;
    Json json;        // its text is the output in either form
    const char *path; // of the latest episode
} Listing;

static void add_moment_text(Text *out, const char *lead, DbMoment moment) {
    text_format(out, "%srun %" PRId64 ", %s", lead, moment.run, printable(out->arena, moment.time));
    if (moment.commit)
        text_format(out, ", commit %.10s", printable(out->arena, moment.commit));
}

static void add_moment_fields(Json *json, DbMoment moment) {
    json_int(json, "run", moment.run);
    json_string(json, "time", moment.time);
    json_string(json, "commit", moment.commit);
}

static void add_moment_json(Json *json, const char *key, DbMoment moment) {
    if (!moment.run) {
        json_string(json, key, NULL);
        return;
    }
    json_open(json, key, '{');
    add_moment_fields(json, moment);
    json_close(json, '}');
}

static void add_episode_json(const DbEpisode *episode, void *context) {
    Json *json = &((Listing *)context)->json;
    json_open(json, NULL, '{');
    json_string(json, "path", episode->path);
    json_string(json, "id", episode->finding.identity);
    json_string(json, "rule", episode->finding.rule);
    json_string(json, "severity", episode->finding.severity);
    json_string(json, "function", episode->finding.function);
    json_string(json, "message", episode->finding.message);
    add_moment_json(json, "came", episode->came);
    add_moment_json(json, "went", episode->went);
    json_close(json, '}');
}

static void add_episode_text(const DbEpisode *episode, void *context) {
    Listing *listing = context;
    Arena *arena = listing->arena;
    Text *out = &listing->json.text;
    if (!listing->path || strcmp(listing->path, episode->path) != 0)
        text_format(out, "%s%s\n", listing->path ? "\n" : "", printable(arena, episode->path));
    listing->path = arena_strdup(arena, episode->path);
    const DbFinding *finding = &episode->finding;
    text_add(out,
             printable(arena, arena_format(arena, "  %s[%s] in %s: %s", finding->severity,
                                           finding->rule, finding->function, finding->message)));
    add_moment_text(out, "\n    came: ", episode->came);
    if (episode->went.run)
        add_moment_text(out, "\n    went: ", episode->went);
    text_add(out, episode->went.run ? "\n" : "\n    still there at the last check\n");
}

static void add_run(const DbRunSummary *run, void *context) {
    Listing *listing = context;
    Json *json = &listing->json;
    if (listing->as_json) {
        json_open(json, NULL, '{');
        add_moment_fields(json, run->moment);
        json_string(json, "command", run->command);
        json_int(json, "files", run->files);
        json_int(json, "errors", run->errors);
        json_close(json, '}');
        return;
    }
    add_moment_text(&json->text, "", run->moment);
    text_format(&json->text, ": %s of %" PRId64 " file%s, %" PRId64 " error%s\n",
                printable(listing->arena, run->command), run->files, run->files == 1 ? "" : "s",
                run->errors, run->errors == 1 ? "" : "s");
}

static void list(Listing *listing, Db *db, const char *path, bool runs) {
    if (listing->as_json)
        json_open(&listing->json, runs ? "runs" : "findings", '[');
    if (runs)
        db_each_run(db, path, add_run, listing);
    else
        db_each_episode(db, path, listing->as_json ? add_episode_json : add_episode_text, listing);
    if (listing->as_json)
        json_close(&listing->json, ']');
    else if (!listing->json.text.length)
        text_format(&listing->json.text, "no %s are recorded\n", runs ? "runs" : "findings");
}

static void prune(Listing *listing, Db *db, uint64_t kept) {
    int64_t removed = db_prune(db, kept > INT64_MAX ? INT64_MAX : (int64_t)kept);
    if (listing->as_json)
        json_int(&listing->json, "removed", removed);
    else
        text_format(&listing->json.text, "removed %" PRId64 " run%s\n", removed,
                    removed == 1 ? "" : "s");
}

typedef struct {
    StoreChoice store;
    int format;
    bool runs;
    uint64_t kept; // UINT64_MAX unless pruning
} HistoryRequest;

static ExitStatus answer(Arena *arena, const HistoryRequest *request, const char *path) {
    Store store = store_open(arena, request->store);
    if (!store.db)
        return terminal_fail(arena, "there is no folder for a database here; name one with --db");
    Listing listing = {arena, request->format, {.text = {arena}}};
    if (listing.as_json) {
        json_open(&listing.json, NULL, '{');
        json_int(&listing.json, "schema", 1);
    }
    if (request->kept != UINT64_MAX)
        prune(&listing, store.db, request->kept);
    else
        list(&listing, store.db, path ? workspace_name(arena, &store.workspace, path) : "",
             request->runs);
    if (db_failure(store.db))
        return terminal_fail(arena, "%s: %s", store.path, db_failure(store.db));
    if (listing.as_json)
        json_close(&listing.json, '}');
    terminal_print(listing.as_json ? json_finish(&listing.json) : text_string(&listing.json.text));
    return EXIT_CLEAN;
}

ExitStatus command_history(Arena *arena, Strings arguments) {
    HistoryRequest request = {.kept = UINT64_MAX};
    const Option options[] = {
        {"--runs", NULL, "list the runs instead", option_flag, &request.runs},
        {"--prune", "N", "remove all but the newest N runs", option_count, &request.kept},
        {"--format", "text|json", "the form of the list", option_choice, &request.format},
        {"--db", "FILE", "use this database", option_text, &request.store.path},
    };
    const Usage usage = {.command = "tirlint history",
                         .operands = "[PATH]",
                         .summary = "Shows when each finding in a file or folder came and went.",
                         USAGE_OPTIONS(options),
                         .most = 1};
    CommandLine line = options_parse(arena, &usage, arguments);
    if (line.done)
        return line.status;
    if (line.operands.count && request.kept != UINT64_MAX)
        return terminal_fail(arena, "--prune removes whole runs, so it takes no path");
    return answer(arena, &request, line.operands.count ? line.operands.items[0] : NULL);
}

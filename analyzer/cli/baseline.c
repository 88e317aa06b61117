#include "analyzer/cli/baseline.h"

#include <stdlib.h>
#include <string.h>

static const char *why_not_found(Arena *arena, const Store *store, const char *ref) {
    const char *failure = store->db ? db_failure(store->db) : NULL;
    const char *cause = failure ? arena_format(arena, " (%s: %s)", store->path, failure) : "";
    return arena_format(arena, "'%s' is neither a recorded run%s nor a commit that git finds here",
                        ref, cause);
}

Baseline baseline_find(Arena *arena, const Store *store, const char *ref) {
    Baseline baseline = {store, ref};
    int64_t run = ref[strspn(ref, "0123456789")] ? 0 : strtoll(ref, NULL, 10);
    if (run && store->db && db_has_run(store->db, run))
        return (Baseline){store, arena_format(arena, "run %s", ref), run};
    baseline.commit = workspace_commit(arena, &store->workspace, ref);
    if (baseline.commit)
        baseline.renames = GIT(arena, &store->workspace, "diff", "--find-renames", "--name-status",
                               "--diff-filter=R", "-z", baseline.commit, "--");
    else if (strcmp(ref, "HEAD") != 0 || !GIT(arena, &store->workspace, "symbolic-ref", ref).bytes)
        baseline.error = why_not_found(arena, store, ref);
    return baseline; // before the first commit, everything is new
}

// The list has three texts for each rename: a status, the old name and the new.
static const char *former_name(FileBytes renames, const char *name) {
    const char *fields[3];
    for (size_t at = 0, count = 0; at < renames.size; at += strlen(renames.bytes + at) + 1) {
        fields[count++ % 3] = renames.bytes + at;
        if (count % 3 == 0 && strcmp(fields[2], name) == 0)
            return fields[1];
    }
    return name;
}

FileBytes baseline_content(Arena *arena, const Baseline *baseline, const char *path) {
    if (!baseline->commit)
        return (FileBytes){0};
    const Workspace *workspace = &baseline->store->workspace;
    const char *name = former_name(baseline->renames, workspace_name(arena, workspace, path));
    return GIT(arena, workspace, "cat-file", "blob",
               arena_format(arena, "%s:%s", baseline->commit, name));
}

void baseline_mark_by_report(FileReport *report, const FileReport *earlier) {
    VEC_EACH (diagnostic, report->diagnostics) {
        VEC_EACH (old, earlier->diagnostics) {
            if (diagnostic->standing != STANDING_ACTIVE)
                break;
            if (strcmp(old->identity, diagnostic->identity) == 0)
                diagnostic->standing = STANDING_KNOWN;
        }
    }
}

void baseline_mark_by_records(Arena *arena, const Baseline *baseline, FileReport *report) {
    const Store *store = baseline->store;
    if (!store->db)
        return;
    const char *name = workspace_name(arena, &store->workspace, report->path);
    int64_t run = baseline->run;
    // A generated dump, which git ignores, is in no commit: only the records tell what it had.
    if (baseline->commit && GIT(arena, &store->workspace, "check-ignore", "--", name).bytes)
        run = db_first_run_at(store->db, baseline->commit, name);
    VEC_EACH (diagnostic, report->diagnostics) {
        DbFinding sought = {diagnostic->identity, rule_name(diagnostic->rule),
                            .function = diagnostic->function};
        if (run && diagnostic->standing == STANDING_ACTIVE &&
            db_had_finding(store->db, run, name, &sought))
            diagnostic->standing = STANDING_KNOWN;
    }
}

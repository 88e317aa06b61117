#include "analyzer/command/config.h"

#include "analyzer/command/options.h"
#include "ir/support/file.h"

#include <fnmatch.h>
#include <ini.h>
#include <string.h>
#include <unistd.h>

#define FUNCTION_SECTION "function "

enum { LARGEST_CONFIG = 1 << 20 };

typedef struct {
    Arena *arena;
    const char *rest; // of the text
    int line;
    const char *header; // of the section, in full: inih keeps only 49 bytes
    Config config;
} ConfigParser;

static void refuse(ConfigParser *parser, const char *problem) {
    if (!parser->config.error)
        parser->config.error = arena_format(parser->arena, "line %d: %s", parser->line, problem);
}

// As fgets, but it refuses a line that inih would split in silence.
static char *next_line(char *line, int room, void *context) {
    ConfigParser *parser = context;
    if (!*parser->rest || parser->config.error)
        return NULL;
    parser->line++;
    size_t length = strcspn(parser->rest, "\r\n");
    if (length >= (size_t)room) {
        refuse(parser, arena_format(parser->arena,
                                    "more than %d bytes; continue on an indented line", room - 1));
        return NULL;
    }
    memcpy(line, parser->rest, length);
    line[length] = '\0';
    const char *header = strstr(line, "[" FUNCTION_SECTION);
    if (header && !strpbrk(arena_strndup(parser->arena, line, (size_t)(header - line)), "#;=:"))
        parser->header = arena_strndup(parser->arena, header + 1, strcspn(header + 1, "]"));
    parser->rest += length;
    parser->rest += *parser->rest == '\r';
    parser->rest += *parser->rest == '\n';
    return line;
}

static const char *read_patterns(Arena *arena, const Option *option, const char *value) {
    Strings *patterns = option->target;
    for (const char *at = value + strspn(value, ", \t"); *at; at += strspn(at, ", \t")) {
        size_t length = strcspn(at, ","), kept = length;
        while (kept && strchr("/ \t", at[kept - 1]))
            kept--;
        VEC_PUSH(arena, *patterns, arena_strndup(arena, at, kept));
        at += length;
    }
    return NULL;
}

static const char *apply_to_function(ConfigParser *parser, const char *function, const char *key,
                                     const char *value) {
    Arena *arena = parser->arena;
    IrAssumptions *all = &parser->config.assumptions;
    if (strcmp(key, "assume") != 0)
        return arena_format(arena, "a function's section takes only assume, not '%s'", key);
    if (!*value)
        return NULL;
    const char *problem =
        option_conditions(arena, &(Option){.target = all}, arena_strdup(arena, value));
    if (!problem)
        all->items[all->count - 1].function = arena_strdup(arena, function);
    return problem;
}

static const char *apply(ConfigParser *parser, const char *section, const char *key,
                         const char *value) {
    Arena *arena = parser->arena;
    const Option keys[] = {
        {"select", .read = option_rules, .target = &parser->config.selected},
        {"ignore", .read = option_rules, .target = &parser->config.ignored},
        {"assume", .read = option_conditions, .target = &parser->config.assumptions},
        {"exclude", .read = read_patterns, .target = &parser->config.excluded},
    };
    if (strncmp(section, FUNCTION_SECTION, strlen(FUNCTION_SECTION)) == 0)
        return apply_to_function(parser, parser->header + strlen(FUNCTION_SECTION), key, value);
    if (*section && strcmp(section, "tirlint") != 0)
        return arena_format(arena, "a section is [tirlint] or [function NAME], not [%s]", section);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (strcmp(keys[i].name, key) == 0)
            return *value ? keys[i].read(arena, &keys[i], arena_strdup(arena, value)) : NULL;
    }
    return arena_format(arena, "'%s' is none of select, ignore, assume and exclude", key);
}

static int on_pair(void *context, const char *section, const char *key, const char *value) {
    const char *problem = apply(context, section, key, value);
    if (problem)
        refuse(context, problem);
    return 1;
}

Config config_parse(Arena *arena, const char *text, size_t size) {
    if (strlen(text) != size)
        return (Config){.error = "it is not UTF-8 text"};
    ConfigParser parser = {arena, text};
    int bad_line = ini_parse_stream(next_line, &parser, on_pair, &parser);
    if (bad_line)
        parser.config.error = arena_format(arena, "line %d: expected KEY = VALUE", bad_line);
    return parser.config;
}

Config config_load(Arena *arena, const Workspace *workspace) {
    const char *path = arena_format(arena, "%s/" CONFIG_NAME, workspace->root);
    if (access(path, F_OK) != 0)
        return (Config){0};
    FileBytes file = file_read(arena, path, LARGEST_CONFIG);
    Config config =
        file.error ? (Config){.error = file.error} : config_parse(arena, file.bytes, file.size);
    if (config.error)
        config.error = arena_format(arena, "%s: %s", path, config.error);
    return config;
}

const char *config_add_assumptions(Arena *arena, IrAssumptions *assumptions) {
    Workspace workspace = workspace_find(arena);
    Config config = config_load(arena, &workspace);
    VEC_EACH (assumption, config.assumptions)
        VEC_PUSH(arena, *assumptions, *assumption);
    return config.error;
}

bool config_ignores(const Config *config, Rule rule) {
    return rule_in(rule, config->ignored) || (config->selected && !rule_in(rule, config->selected));
}

// As in .gitignore, a pattern without a slash matches at any depth.
static bool matches(const char *pattern, const char *name) {
    bool anchored = strchr(pattern, '/');
    pattern += strncmp(pattern, "./", 2) == 0 ? 2 : *pattern == '/';
    while (fnmatch(pattern, name, FNM_LEADING_DIR) != 0) {
        const char *slash = strchr(name, '/');
        if (anchored || !slash)
            return false;
        name = slash + 1;
    }
    return true;
}

bool config_excludes(const Config *config, const char *name) {
    VEC_EACH (pattern, config->excluded) {
        if (*name != '/' && matches(*pattern, name))
            return true;
    }
    return false;
}

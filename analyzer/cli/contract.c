// tirlint contract
#include "analyzer/cli/commands.h"
#include "analyzer/cli/idle.h"
#include "analyzer/command/config.h"
#include "analyzer/command/files.h"
#include "analyzer/command/progress.h"
#include "analyzer/propose/propose.h"
#include "analyzer/report/printable.h"
#include "analyzer/run/execution.h"
#include "ir/query.h"

typedef struct {
    const char *function;
    Strings params;
    RuleSet ignored;
    bool strict;
    CheckOptions check;
} ContractCommand;

static const char *counted(Arena *arena, size_t count, const char *noun) {
    return arena_format(arena, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

static const char *proposal_text(Arena *arena, const Proposal *proposal, IrRef function) {
    Text text = {.arena = arena};
    const char *name = printable(arena, ir_name(function));
    bool is_proved = !proposal->errors && !proposal->warnings && !proposal->unknowns;
    if (proposal->lines.count)
        text_format(&text, "# What the caller of %s must guarantee.\n", name);
    else
        text_format(&text,
                    is_proved ? "# %s needs no further condition.\n"
                              : "# No condition was found that helps %s.\n",
                    name);
    VEC_EACH (line, proposal->lines)
        text_format(&text, "%s\n", printable(arena, *line));
    if (proposal->left_out)
        text_format(&text, "# %s left out: pass these with --assume to see the rest.\n",
                    counted(arena, proposal->left_out, "more line"));
    if (is_proved)
        text_add(&text, "# Checked: everything is proved.\n");
    else
        text_format(&text, "# Checked: not a proof. It leaves %s, %s and %zu unknown.\n",
                    counted(arena, proposal->errors, "error"),
                    counted(arena, proposal->warnings, "warning"), proposal->unknowns);
    return text_string(&text);
}

static const char *apply_config(Arena *arena, ContractCommand *command) {
    Workspace workspace = workspace_find(arena);
    Config config = config_load(arena, &workspace);
    for (Rule rule = 0; rule < RULE_COUNT; rule++)
        command->check.ignored[rule] =
            rule_in(rule, command->ignored) || config_ignores(&config, rule);
    VEC_EACH (assumption, config.assumptions)
        VEC_PUSH(arena, command->check.assumptions, *assumption);
    return config.error;
}

ExitStatus command_contract(Arena *arena, Strings arguments) {
    ContractCommand command = {0};
    const Option options[] = {
        {"--func", "NAME", "the function whose contract is wanted", option_text, &command.function},
        OPTION_ASSUME(&command.check.assumptions),
        OPTION_SET(&command.check.settings),
        {"--ignore", "RULES", "leave these rules out of the check", option_rules, &command.ignored},
        {"--strict", NULL, "also fail if a warning or an unknown is left", option_flag,
         &command.strict},
        OPTION_PARAM(&command.params),
        OPTION_BARRIERS(&command.check.barriers),
        OPTION_NO_DB,
    };
    const Usage usage = {
        .command = "tirlint contract",
        .operands = "FILE",
        .summary =
            "Proposes what a function's caller must guarantee, as lines that --assume takes.",
        USAGE_OPTIONS(options),
        .fewest = 1,
        .most = 1};
    CommandLine line = options_parse(arena, &usage, arguments);
    if (line.done)
        return line.status;
    IrAssumptions asked = command.check.assumptions; // before the config adds its own
    const char *path = line.operands.items[0], *error = apply_config(arena, &command);
    if (error)
        return terminal_fail(arena, "%s", error);
    Progress *progress = progress_start(arena);
    progress_show(progress, "drafting a contract for %s", path);
    IrRef module = load_module(arena, path, command.params);
    IrRef function = module ? choose_function(arena, path, module, command.function) : NULL;
    if (!function)
        return EXIT_TROUBLE;
    Runnable kernel = kernel_prepare(arena, path, module, function);
    note_idle_assumptions(arena, asked, (IrList){&kernel.function, 1});
    note_idle_settings(arena, command.check.settings, (IrList){&kernel.function, 1});
    Proposal proposal = propose_contract(arena, kernel.module, kernel.function, &command.check);
    progress_hide(progress);
    if (proposal.error)
        return terminal_fail(arena, "%s: %s", path, proposal.error);
    terminal_print(proposal_text(arena, &proposal, function));
    bool fails = proposal.errors || (command.strict && (proposal.warnings || proposal.unknowns));
    return fails ? EXIT_FINDINGS : EXIT_CLEAN;
}

// tirlint: picks a command by the first argument; without one it checks.
#include "analyzer/cli/commands.h"
#include "ir/support/text.h"

#include <string.h>

static const struct {
    const char *name;
    Command *run;
    const char *summary;
} commands[] = {
    {"check", command_check, "prove kernels safe, or show how they fail (the default)"},
    {"contract", command_contract, "propose what a kernel's caller must guarantee"},
    {"lower", command_lower, "lower to flat loops over flat memory, pass by pass"},
    {"run", command_run, "execute a function, and compare its results"},
    {"compare", command_compare,
     "prove that two kernels compute the same, or show how they differ"},
    {"bisect", command_bisect, "find the pass that broke a kernel, from a dump after each"},
    {"explain", command_explain, "say what a rule means, with a faulty and a fixed kernel"},
    {"print", command_print, "list a file's IR, or convert it to tirlint's own JSON"},
    {"history", command_history, "show when each finding came and went"},
    {"server", command_server, "check as one types: a language server for editors"},
};

const char *commands_overview(Arena *arena) {
    Text text = {.arena = arena};
    text_add(&text, "Commands, each with its own --help:");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        text_format(&text, "\n  %-10s%s", commands[i].name, commands[i].summary);
    return text_string(&text);
}

static ExitStatus dispatch(Arena *arena, Strings arguments) {
    for (size_t i = 0; arguments.count && i < COUNT_OF(commands); i++) {
        if (strcmp(arguments.items[0], commands[i].name) == 0)
            return commands[i].run(arena, (Strings){arguments.items + 1, arguments.count - 1});
    }
    return command_check(arena, arguments);
}

int main(int argc, char **argv) {
    return terminal_main(argc, argv, dispatch);
}

// tirlint print
#include "analyzer/cli/commands.h"
#include "analyzer/command/files.h"
#include "analyzer/command/progress.h"
#include "ir/make.h"

ExitStatus command_print(Arena *arena, Strings arguments) {
    const char *output = NULL, *name = NULL;
    Strings params = {0};
    ModuleFormat format = MODULE_BY_NAME;
    const Option options[] = {
        {"-o, --output", "OUT", "write there: tirlint's own JSON if it ends in .json", option_text,
         &output},
        OPTION_MODULE_FORMAT(&format),
        OPTION_FUNC(&name),
        OPTION_PARAM(&params),
        OPTION_NO_DB,
    };
    const Usage usage = {.command = "tirlint print",
                         .operands = "FILE",
                         .summary = "Lists a file's IR in the manner of TVMScript.",
                         USAGE_OPTIONS(options),
                         .fewest = 1,
                         .most = 1};
    CommandLine line = options_parse(arena, &usage, arguments);
    if (line.done)
        return line.status;
    const char *path = line.operands.items[0];
    Progress *progress = progress_start(arena);
    progress_show(progress, "reading %s", path);
    IrRef module = load_module(arena, path, params);
    progress_hide(progress);
    if (module && name) {
        IrRef function = choose_function(arena, path, module, name);
        module = function ? IR_MAKE(arena, .kind = IR_MODULE, .module = {IR_LIST(arena, function)})
                          : NULL;
    }
    return module ? write_module(arena, output, format, module) : EXIT_TROUBLE;
}

// Runs programs, and captures what they print.
#include "ir/support/text.h"
#include "tests/support/support.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *take_text(int descriptor) {
    const char *text = file_text(arena_format(test_arena(), "/dev/fd/%d", descriptor));
    close(descriptor);
    return text;
}

Outcome run_program(const char *const *words) {
    int out = memfd_create("out", MFD_CLOEXEC), err = memfd_create("err", MFD_CLOEXEC);
    setenv("XDG_CACHE_HOME", scratch_path(".cache"), 1);
    unsetenv("BXFI_MAP");          // Criterion's; a Criterion program that inherits it aborts
    fcntl(out, F_SETFL, O_APPEND); // several processes may write at once
    fcntl(err, F_SETFL, O_APPEND);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, scratch_folder());
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
    pid_t child;
    int failure = posix_spawnp(&child, words[0], &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    cr_assert_eq(failure, 0, "cannot start %s", words[0]);
    int status = 0;
    cr_assert_eq(waitpid(child, &status, 0), child);
    Outcome outcome = {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                       take_text(out), take_text(err)};
    // A sanitizer exits with 1, which would pass for a finding.
    assert_lacks(outcome.err, "Sanitizer");
    assert_lacks(outcome.err, "runtime error:");
    return outcome;
}

Outcome run_shell(const char *format, ...) {
    Text script = {.arena = test_arena()};
    text_add(&script, "PATH=\"$0:$PATH\"\n");
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&script, format, arguments);
    va_end(arguments);
    return RUN("sh", "-c", text_string(&script), BUILD_DIR);
}

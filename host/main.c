/* Chooses a command, parses its options, and turns its outcome into an exit status. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "host/base/error.h"
#include "host/base/text.h"
#include "host/cli/command.h"
#include "host/cli/perf_words.h"
#include "host/machine/wrapper.h"

#define COMMAND(name) extern const struct command name##_command;
BAREPERF_COMMANDS
#undef COMMAND

#define COMMAND(name) &name##_command,
static const struct command *const commands[] = {BAREPERF_COMMANDS nullptr};
#undef COMMAND

static const struct command *find_command(const char *name, GError **error)
{
    struct nearest nearest = {.word = name};

    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
        nearest_offer(&nearest, (*command)->name);
    }
    if (perf_command_advice(name))
        (void)refuse(error, "there is no command '%s' (%s)", name, perf_command_advice(name));
    else if (nearest.best)
        (void)refuse(error, "unknown command '%s' (did you mean %s?)", name, nearest.best);
    else
        (void)refuse(error, "unknown command '%s' (see bareperf --help)", name);
    return nullptr;
}

static bool is_help(const char *word)
{
    return g_strv_contains((const char *const[]){"help", "--help", "-h", nullptr}, word);
}

static bool is_version(const char *word)
{
    return g_strv_contains((const char *const[]){"version", "--version", "-v", nullptr}, word);
}

static bool parse(const struct command *command, char **argv, void *values,
                  struct operands *operands, GError **error)
{
    if (command->operands != OPERANDS_RAW)
        return options_parse(command->groups, command->operands == OPERANDS_COMMAND, argv, values,
                             operands, error);
    operands->rest = argv + 1;
    operands->help = g_strcmp0(argv[1], "--help") == 0 && !argv[2];
    return true;
}

static int run_command(const struct command *command, char **argv, GError **error)
{
    g_autofree void *values =
        command->defaults ? g_memdup2(command->defaults, command->size) : g_malloc0(command->size);
    struct operands operands = {};
    int status = STATUS_OK;

    if (parse(command, argv, values, &operands, error)) {
        if (operands.help)
            command_print_help(command);
        else
            status = command->run(values, &operands, error);
    }
    options_clear(command->groups, values, &operands);
    return status;
}

static int print_manual(const char *name, GError **error)
{
    const struct command *command = name ? find_command(name, error) : nullptr;

    if (command)
        command_print_manual(command);
    else if (!name)
        command_print_overview(commands);
    return *error ? STATUS_BAD_INPUT : STATUS_OK;
}

static int dispatch(char **argv, GError **error)
{
    if (!argv[0] || (is_help(argv[0]) && !argv[1])) {
        command_print_list(commands);
        return argv[0] ? STATUS_OK : STATUS_BAD_INPUT;
    }
    if (is_version(argv[0])) {
        puts("bareperf " BAREPERF_VERSION);
        return STATUS_OK;
    }
    if (strcmp(argv[0], "--completion") == 0) {
        command_print_completion(commands);
        return STATUS_OK;
    }
    if (strcmp(argv[0], "--manual") == 0)
        return print_manual(argv[1], error);

    const struct command *command = find_command(argv[is_help(argv[0])], error);

    if (!command)
        return STATUS_BAD_INPUT;
    if (!is_help(argv[0]))
        return run_command(command, argv, error);
    command_print_help(command);
    return STATUS_OK;
}

/*
 * The next file to be opened would take the place of a closed standard descriptor. The stand-ins
 * are read-only, so writing to a closed standard output still fails.
 */
static void fill_standard_descriptors(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        if (fcntl(descriptor, F_GETFD) < 0)
            (void)open("/dev/null", O_RDONLY);
    }
}

int main(int argc, char **argv)
{
    fill_standard_descriptors();
    if (argc > 0 && wrapper_is_named(argv[0]))
        return wrapper_main(argv);
    report_cut_files();

    g_autoptr(GError) error = nullptr;
    const int status = dispatch(argv + (argc > 0), &error);

    if (error)
        return report_error(error);
    /* A reader that has gone, as head does, is no error. A full disk is. */
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE) {
        note("cannot write to standard output: %s", g_strerror(errno));
        return STATUS_BAD_INPUT;
    }
    return status;
}

/* Prints a script for bash's completion, from the tables. */
#include <stdio.h>
#include <string.h>

#include "host/cli/command.h"

/* The rest of the script. What is no word from a list is left to bash, which offers files. */
static const char completer[] =
    "_bareperf_list() {\n"
    "    \"${COMP_WORDS[0]}\" list --no-pager \"$@\" 2>/dev/null | awk '/^  [^ ]/ { print $1 }'\n"
    "}\n"
    "\n"
    "_bareperf() {\n"
    "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
    "    local options= words= prefix= runs=\n"
    "    if ((COMP_CWORD == 1)) || [[ $previous == help ]]; then\n"
    "        words=$(_bareperf_commands)\n"
    "    elif [[ \" ${COMP_WORDS[*]:1:COMP_CWORD-1} \" == *' -- '* ]]; then\n"
    "        _bareperf_options \"${COMP_WORDS[1]}\"\n"
    "        [[ $runs && $previous == -- ]] && words=$(_bareperf_list workloads)\n"
    "    elif ! _bareperf_options \"${COMP_WORDS[1]}\" \"$previous\" && [[ $current == -* ]]; "
    "then\n"
    "        words=$options\n"
    "    fi\n"
    "    [[ $current == *,* ]] && prefix=${current%,*},\n"
    "    mapfile -t COMPREPLY < <(compgen -P \"$prefix\" -W \"$words\" -- \"${current##*,}\")\n"
    "}\n"
    "\n"
    "complete -o bashdefault -o default -F _bareperf bareperf";

/* The values of an option, as a word of the shell. */
static char *values_of(const struct option_spec *option)
{
    if (option->kind == OPTION_CHOICE)
        return g_strdelimit(g_shell_quote(option->value_name), "|", ' ');
    if (g_str_equal(option->name, "event"))
        return g_strdup("$(_bareperf_list hw sw cache)");
    return g_strdup(g_str_equal(option->name, "cpu-model") ? "$(_bareperf_list models)" : "");
}

static void print_option(const struct option_spec *option, GString *names)
{
    if (option->help)
        g_string_append_printf(names, " --%s", option->name);
    if (!option->value_name)
        return;

    g_autofree char *values = values_of(option);

    fputs("        ", stdout);
    if (option->letter)
        printf("-%c | ", option->letter);
    printf("--%s) words=%s ;;\n", option->name, values);
}

static void print_command(const struct command *command)
{
    g_autoptr(GString) names = g_string_new("--help");

    printf("    %s)\n", command->name);
    if (command->operands == OPERANDS_COMMAND)
        puts("        runs=yes");
    puts("        case ${2-} in");
    for (const struct option_group *group = command->groups; group && group->options; group++) {
        for (const struct option_spec *option = group->options; option->name; option++)
            print_option(option, names);
    }
    printf("        *) options='%s' && false ;;\n        esac\n        ;;\n", names->str);
}

void command_print_completion(const struct command *const *commands)
{
    fputs("# Completion for bash, from `bareperf --completion`.\n\n"
          "_bareperf_commands() {\n    echo help --version",
          stdout);
    for (const struct command *const *command = commands; *command; command++)
        printf(" %s", (*command)->name);
    puts("\n}\n\n"
         "# COMMAND OPTION: sets `words` if OPTION takes a value. Else sets `options`, and fails.\n"
         "_bareperf_options() {\n    case $1 in");
    for (const struct command *const *command = commands; *command; command++)
        print_command(*command);
    puts("    esac\n}\n");
    puts(completer);
}

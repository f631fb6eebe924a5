/* Prints --help from the tables. */
#include <stdio.h>
#include <string.h>

#include "host/cli/command.h"

enum {
    WIDTH = 80,
    HELP_COLUMN = 30
};

/* Fills lines with the words of `text`. The cursor is at `indent` already. */
static void print_wrapped(const char *text, int indent)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    int column = indent;

    for (char **word = words; *word; word++) {
        if (column > indent && column + 1 + (int)strlen(*word) > WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%s", column > indent ? " " : "", *word);
    }
    putchar('\n');
}

static void print_option(const struct option_spec *option)
{
    g_autofree char *synopsis = option_synopsis(option);
    int column = printf("%s%s", option->letter ? "  " : "      ", synopsis);

    if (column + 2 > HELP_COLUMN) {
        putchar('\n');
        column = 0;
    }
    printf("%*s", HELP_COLUMN - column, "");
    print_wrapped(option->help, HELP_COLUMN);
}

static void print_description(const char *description)
{
    g_auto(GStrv) lines = g_strsplit(description, "\n", -1);

    putchar('\n');
    for (char **line = lines; *line; line++) {
        if (g_str_has_prefix(*line, " ")) /* an example */
            puts(*line);
        else
            print_wrapped(*line, 0);
    }
}

void command_print_help(const struct command *command)
{
    g_auto(GStrv) forms = g_strsplit(command->usage, "\n", -1);

    for (char **form = forms; *form; form++)
        printf("%s bareperf %s %s\n", form == forms ? "Usage:" : "      ", command->name, *form);
    if (command->description)
        print_description(command->description);
    for (const struct option_group *group = command->groups; group && group->options; group++) {
        printf("\n%s:\n", group->title);
        for (const struct option_spec *option = group->options; option->name; option++) {
            if (option->help)
                print_option(option);
        }
    }
}

void command_print_list(const struct command *const *commands)
{
    puts("Usage: bareperf COMMAND [OPTION...]\n\n" COMMAND_TAGLINE ".\n\n"
         "Commands:");
    for (; *commands; commands++)
        printf("  %-10s%s\n", (*commands)->name, (*commands)->summary);
    puts("\nSee bareperf COMMAND --help for each, and bareperf --version.\n"
         "bareperf --manual [COMMAND] prints a man page, and --completion a script for bash.");
}

/* Prints man pages from the tables. */
#include <stdio.h>
#include <string.h>

#include "host/cli/command.h"

/* A line of input to roff, in which nothing acts as a request or turns into typography. */
static void print_line(const char *text)
{
    if (*text == '.')
        fputs("\\&", stdout);
    for (; *text; text++) {
        static const char special[] = "\\-'`^~";
        static const char *const escapes[] = {"\\e", "\\-", "\\(aq", "\\(ga", "\\(ha", "\\(ti"};
        const char *const found = strchr(special, *text);

        if (found)
            fputs(escapes[found - special], stdout);
        else
            putchar(*text);
    }
    putchar('\n');
}

static void print_head(const char *page, const char *summary)
{
    g_autofree char *title = g_ascii_strup(page, -1);
    g_autofree char *name = g_strconcat(page, " - ", summary, nullptr);

    printf(".TH %s 1 \"\" \"bareperf " BAREPERF_VERSION "\" \"bareperf manual\"\n", title);
    puts(".nh\n.ad l\n.SH NAME");
    print_line(name);
}

static void print_synopsis(const struct command *command)
{
    g_auto(GStrv) forms = g_strsplit(command->usage, "\n", -1);

    puts(".SH SYNOPSIS");
    for (char **form = forms; *form; form++) {
        printf("%s.B bareperf %s\n", form == forms ? "" : ".br\n", command->name);
        print_line(*form);
    }
}

static void print_description(const char *description)
{
    g_auto(GStrv) lines = g_strsplit(description, "\n", -1);

    puts(".SH DESCRIPTION");
    for (char **line = lines; *line; line++) {
        const bool example = **line == ' ';

        if (!**line) {
            puts(".PP");
            continue;
        }
        fputs(example ? ".EX\n" : "", stdout);
        print_line(*line);
        fputs(example ? ".EE\n" : "", stdout);
    }
}

static void print_group(const struct option_group *group)
{
    printf(".SS %s\n", group->title);
    for (const struct option_spec *option = group->options; option->name; option++) {
        g_autofree char *synopsis = option_synopsis(option);

        if (!option->help)
            continue;
        puts(".TP\n.B");
        print_line(synopsis);
        print_line(option->help);
    }
}

void command_print_manual(const struct command *command)
{
    g_autofree char *page = g_strconcat("bareperf-", command->name, nullptr);

    print_head(page, command->summary);
    print_synopsis(command);
    if (command->description)
        print_description(command->description);
    if (command->groups)
        puts(".SH OPTIONS");
    for (const struct option_group *group = command->groups; group && group->options; group++)
        print_group(group);
    puts(".SH SEE ALSO\n.BR bareperf (1)");
}

void command_print_overview(const struct command *const *commands)
{
    print_head("bareperf", COMMAND_TAGLINE);
    puts(".SH SYNOPSIS\n.B bareperf\nCOMMAND [OPTION...]\n.br\n.B bareperf \\-\\-version");
    print_description("Counts and samples hardware events in kernels, firmware and programs with "
                      "no operating system, on a virtual PMU in QEMU or on a real machine.\n\n"
                      "  bareperf record --vm --image kernel.elf -g -- make run\n"
                      "  bareperf report");
    puts(".SH COMMANDS");
    for (; *commands; commands++) {
        printf(".TP\n.BR bareperf\\-%s (1)\n", (*commands)->name);
        print_line((*commands)->summary);
    }
    puts(".SH EXIT STATUS\n"
         ".TP\n0\nSuccess.\n"
         ".TP\n1\nThe verdict of check or probe is bad.\n"
         ".TP\n2\nBad usage or bad input.\n"
         ".TP\n3\nThe target crashed, hung or was lost. What was measured until then is kept.\n"
         ".PP\nOtherwise stat and record pass on the status of a program that failed.\n"
         ".SH SEE ALSO\nThe guides in share/doc/bareperf, beside the folder of this command.");
}

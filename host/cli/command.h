/* A command of bareperf. host/commands/NAME.c defines `const struct command NAME_command`. */
#ifndef HOST_CLI_COMMAND_H
#define HOST_CLI_COMMAND_H

#include "host/cli/options.h"

#define COMMAND_TAGLINE "perf for x86 code that has no Linux under it"

enum operand_style {
    OPERANDS_WORDS,   /* files and the like, before or after options */
    OPERANDS_COMMAND, /* a program with its arguments, in operands->rest; "--" may be left out */
    OPERANDS_RAW,     /* every argument goes to operands->rest unparsed, but a lone --help */
};

struct command {
    const char *name;
    const char *summary;     /* a few words, for the list of commands */
    const char *usage;       /* what follows "bareperf NAME"; one form a line */
    const char *description; /* paragraphs for --help and the man page; may be nullptr */
    enum operand_style operands;
    const struct option_group *groups;
    const void *defaults; /* the struct that the groups store into; may be nullptr */
    size_t size;
    /* Returns the exit status; or sets `error`, which is then printed and decides the status. */
    int (*run)(void *values, const struct operands *operands, GError **error);
};

/* As --help, and as a man page. */
void command_print_help(const struct command *command);
void command_print_manual(const struct command *command);

/* `commands` ends in nullptr. As --help, as the man page bareperf(1), and as a script for bash. */
void command_print_list(const struct command *const *commands);
void command_print_overview(const struct command *const *commands);
void command_print_completion(const struct command *const *commands);

#endif

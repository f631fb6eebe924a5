/*
 * Options are tables. Parsing, --help, the man pages and shell completion are all made from them.
 * A table stores into a struct of its own, so several commands can share one.
 */
#ifndef HOST_CLI_OPTIONS_H
#define HOST_CLI_OPTIONS_H

#include <glib.h>
#include <stddef.h>
#include <stdint.h>

/* Each kind, with the type of the field that it sets. */
enum option_kind {
    OPTION_SET,     /* bool, to true */
    OPTION_CLEAR,   /* bool, to false */
    OPTION_LEVEL,   /* unsigned: how often it was given, as in -dd */
    OPTION_IGNORED, /* none: it is taken because perf's users type it, and changes nothing */
    OPTION_TEXT,    /* const char * */
    OPTION_TEXTS,   /* GPtrArray * of const char *, nullptr until the option is given; repeatable */
    OPTION_NUMBER,  /* uint64_t: decimal or 0x, with k, M or G for powers of 1000 */
    OPTION_RATE,    /* the same; or "max", which is OPTION_RATE_MAX */
    OPTION_SIZE,    /* uint64_t: bytes, with K, M or G for powers of 1024 */
    OPTION_PAGES,   /* the same; but a bare number below a page's size is so many pages */
    OPTION_REAL,    /* double, 0 or more */
    OPTION_SECONDS, /* double, more than 0: with s, ms or us if wished */
    OPTION_NUMBERS, /* GArray * of uint32_t, nullptr until given: "1,4-6"; repeatable */
    OPTION_CHOICE,  /* an enum: the index of the word in value_name, which is "one|two|three" */
};

constexpr uint64_t OPTION_RATE_MAX = UINT64_MAX;

struct option_spec {
    const char *name;
    char letter;     /* 0 for none */
    bool incidental; /* it changes no result, so operands.line leaves it out */
    enum option_kind kind;
    size_t offset;          /* of the field, in the table's struct */
    const char *value_name; /* nullptr for one that takes no value */
    const char *help;       /* nullptr hides it, as for another spelling */
    uint64_t minimum;       /* for a number or a size, and each of a list */
    uint64_t maximum;       /* 0 for no limit */
};

/* A row: OPTION("output", 'o', OPTION_TEXT, struct mine, path, "FILE", "where to write"). */
#define OPTION(name_, letter_, kind_, type, field, ...) \
    {(name_), (letter_), .kind = (kind_), .offset = offsetof(type, field), __VA_ARGS__}

/* A hidden row for an option of perf's that asks for what is done here anyway. */
#define OPTION_OF_PERF(name_, letter_) {(name_), (letter_), .kind = OPTION_IGNORED}

/* A table, ended by a row with no name, and where its struct lies in the command's. */
struct option_group {
    const char *title;
    const struct option_spec *options;
    size_t offset;
};

/* What is left of the command line. Both lists end in nullptr. */
struct operands {
    char **words;  /* before any "--" */
    char **rest;   /* after it; nullptr if there was none */
    bool help;     /* -h or --help was given */
    GString *line; /* the whole command as it was understood, quoted for a shell */
};

/*
 * Parses argv[1...] into `values`. `groups` ends in a row with no table. With `word_ends_options`
 * the first word that is no option starts operands->rest, as "--" does. Texts point into argv.
 */
bool options_parse(const struct option_group *groups, bool word_ends_options, char **argv,
                   void *values, struct operands *operands, GError **error);

/* Frees the lists that parsing made. */
void options_clear(const struct option_group *groups, void *values, struct operands *operands);

/* An option as help shows it: "-o, --output FILE". */
char *option_synopsis(const struct option_spec *option);

/* Whether its field in `values` is other than zero. */
bool option_is_set(const struct option_spec *option, const void *values);

/* Sets one field from text, as the command line would; for values that come from a file. */
bool option_store(const struct option_spec *option, const char *text, void *values, GError **error);

#endif

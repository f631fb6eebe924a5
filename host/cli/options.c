/* Splits a command line by the option tables. */
#include "host/cli/options.h"

#include <getopt.h>
#include <string.h>

#include "host/base/error.h"
#include "host/base/text.h"
#include "host/cli/perf_words.h"

enum {
    OPERAND = 1,          /* what getopt_long() returns for a word that is no option */
    FIRST_LONG_CODE = 256 /* an option with no letter has this code, plus its index */
};

struct binding {
    const struct option_spec *option;
    void *values;
};

/* The tables as getopt_long() wants them. `longs` and `bindings` are in step. */
struct parser {
    GString *letters;
    GArray *longs;
    GArray *bindings;
};

static void parser_clear(struct parser *parser)
{
    g_string_free(parser->letters, true);
    g_array_unref(parser->longs);
    g_array_unref(parser->bindings);
}

static void add_option(struct parser *parser, const struct option_spec *option, void *values)
{
    const struct binding binding = {option, values};
    const struct option entry = {
        .name = option->name,
        .has_arg = option->value_name ? required_argument : no_argument,
        .val = option->letter ? option->letter : (int)(FIRST_LONG_CODE + parser->longs->len),
    };

    if (option->letter)
        g_string_append_printf(parser->letters, "%c%s", option->letter, entry.has_arg ? ":" : "");
    g_array_append_val(parser->longs, entry);
    g_array_append_val(parser->bindings, binding);
}

static struct parser make_parser(const struct option_group *groups, bool word_ends_options,
                                 void *values, struct operands *operands)
{
    static const struct option_spec help =
        OPTION("help", 'h', OPTION_SET, struct operands, help, nullptr, nullptr);
    struct parser parser = {
        .letters = g_string_new(word_ends_options ? "+:" : "-:"),
        .longs = g_array_new(true, true, sizeof(struct option)),
        .bindings = g_array_new(false, false, sizeof(struct binding)),
    };

    add_option(&parser, &help, operands);
    for (; groups && groups->options; groups++) {
        for (const struct option_spec *option = groups->options; option->name; option++)
            add_option(&parser, option, (char *)values + groups->offset);
    }
    return parser;
}

static const struct binding *find_binding(const struct parser *parser, int code)
{
    for (guint i = 0; i < parser->longs->len; i++) {
        if (g_array_index(parser->longs, struct option, i).val == code)
            return &g_array_index(parser->bindings, struct binding, i);
    }
    return nullptr;
}

/* What may have been meant by a long option, which has no dashes here. nullptr if nothing is near.
 */
static char *guess_option(const struct parser *parser, const char *name)
{
    g_autoptr(GString) longer = g_string_new(nullptr);
    struct nearest nearest = {.word = name};

    for (guint i = 0; i < parser->longs->len; i++) {
        const char *const known = g_array_index(parser->longs, struct option, i).name;

        nearest_offer(&nearest, known);
        if (*name && g_str_has_prefix(known, name))
            g_string_append_printf(longer, "%s--%s", longer->len ? " or " : "", known);
    }
    if (longer->len)
        return g_strdup(longer->str);
    return nearest.best ? g_strconcat("--", nearest.best, nullptr) : nullptr;
}

static bool refuse_unknown(const struct parser *parser, const char *command, const char *word,
                           GError **error)
{
    g_autofree char *spelling =
        optopt ? g_strdup_printf("-%c", optopt) : g_strndup(word, strcspn(word, "="));
    g_autofree char *guess = optopt ? nullptr : guess_option(parser, spelling + strlen("--"));
    const char *const advice = perf_option_advice(command, spelling);

    if (advice)
        return refuse(error, "%s has no %s here (%s)", command, spelling, advice);
    if (guess)
        return refuse(error, "unknown option %s (did you mean %s?)", spelling, guess);
    return refuse(error, "unknown option %s (see bareperf %s --help)", spelling, command);
}

static void restate_word(GString *line, const char *word)
{
    static const char harmless[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "%+,-./:=@_";
    const bool plain = *word && word[strspn(word, harmless)] == '\0';
    g_autofree char *text = plain ? g_strdup(word) : g_shell_quote(word);

    g_string_append_printf(line, " %s", text);
}

static void restate_option(GString *line, const struct option_spec *option, const char *value)
{
    if (option->incidental)
        return;
    if (option->letter)
        g_string_append_printf(line, " -%c", option->letter);
    else
        g_string_append_printf(line, " --%s", option->name);
    if (option->value_name)
        restate_word(line, value);
}

static void restate_operands(const struct operands *operands)
{
    for (char **word = operands->words; *word; word++)
        restate_word(operands->line, *word);
    if (operands->rest)
        restate_word(operands->line, "--");
    for (char **word = operands->rest; word && *word; word++)
        restate_word(operands->line, *word);
}

static bool take_option(const struct parser *parser, int code, char **argv, GString *line,
                        GError **error)
{
    const bool misused = code == ':' || code == '?';
    const struct binding *binding = find_binding(parser, misused ? optopt : code);

    if (!binding)
        return refuse_unknown(parser, argv[0], argv[optind - 1], error);

    const struct option_spec *option = binding->option;

    if (code == ':')
        return refuse(error, "--%s needs a value: %s", option->name, option->value_name);
    if (code == '?')
        return refuse(error, "--%s takes no value", option->name);
    restate_option(line, option, optarg);
    if (option_store(option, optarg, binding->values, error))
        return true;
    if (option->letter)
        g_prefix_error(error, "-%c, --%s: ", option->letter, option->name);
    else
        g_prefix_error(error, "--%s: ", option->name);
    return false;
}

bool options_parse(const struct option_group *groups, bool word_ends_options, char **argv,
                   void *values, struct operands *operands, GError **error)
{
    __attribute__((cleanup(parser_clear))) struct parser parser =
        make_parser(groups, word_ends_options, values, operands);
    const struct option *const longs = &g_array_index(parser.longs, struct option, 0);
    const int argc = (int)g_strv_length(argv);
    size_t word_count = 0;
    int parsed = 1;
    int code;

    *operands =
        (struct operands){.words = g_new0(char *, (gsize)argc), .line = g_string_new("bareperf")};
    restate_word(operands->line, argv[0]);
    optind = 0;
    while ((code = getopt_long(argc, argv, parser.letters->str, longs, nullptr)) != -1) {
        if (code == OPERAND)
            operands->words[word_count++] = optarg;
        else if (!take_option(&parser, code, argv, operands->line, error))
            return false;
        parsed = optind;
    }
    if (parsed < argc)
        operands->rest = argv + optind;
    restate_operands(operands);
    return true;
}

void options_clear(const struct option_group *groups, void *values, struct operands *operands)
{
    for (; groups && groups->options; groups++) {
        for (const struct option_spec *option = groups->options; option->name; option++) {
            void *field = (char *)values + groups->offset + option->offset;

            if (option->kind == OPTION_TEXTS)
                g_clear_pointer((GPtrArray **)field, g_ptr_array_unref);
            else if (option->kind == OPTION_NUMBERS)
                g_clear_pointer((GArray **)field, g_array_unref);
        }
    }
    g_clear_pointer(&operands->words, g_free);
    if (operands->line)
        g_string_free(g_steal_pointer(&operands->line), true);
}

char *option_synopsis(const struct option_spec *option)
{
    GString *text = g_string_new(nullptr);

    if (option->letter)
        g_string_append_printf(text, "-%c, ", option->letter);
    g_string_append_printf(text, "--%s", option->name);
    if (option->value_name)
        g_string_append_printf(text, " %s", option->value_name);
    return g_string_free(text, false);
}

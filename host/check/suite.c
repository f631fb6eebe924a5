/* Reads a suite. Its keys are the long options of a benchmark, and `command`. */
#include "host/check/suite.h"

#include <fnmatch.h>
#include <string.h>

#include "host/base/error.h"
#include "host/base/text.h"
#include "host/check/lines.h"
#include "host/check/words.h"

enum {
    BENCHMARKS_MAX = 10000,
    COMMON_KEYS_MAX = 256,
};

struct assignment {
    const struct option_spec *option;
    const char *value;
};

struct parser {
    struct suite *suite;
    GArray *common;              /* struct assignment, from before the first benchmark */
    struct benchmark *benchmark; /* of the present section, or a stand-in before the first */
};

static struct suite *suite_new(void)
{
    struct suite *suite = g_new0(struct suite, 1);

    suite->benchmarks = g_ptr_array_new_with_free_func((GDestroyNotify)benchmark_free);
    return suite;
}

void suite_free(struct suite *suite)
{
    g_ptr_array_unref(suite->benchmarks);
    g_strfreev(suite->lines);
    g_free(suite->folder);
    g_free(suite->qemu);
    g_free(suite);
}

const struct benchmark *suite_find(const struct suite *suite, const char *name)
{
    for (guint i = 0; i < suite->benchmarks->len; i++) {
        const struct benchmark *benchmark = suite->benchmarks->pdata[i];

        if (g_str_equal(benchmark->name, name))
            return benchmark;
    }
    return nullptr;
}

/* A key that holds a list may be in the plural. */
static const struct option_spec *find_option(const char *key, GError **error)
{
    struct nearest nearest = {.word = key};

    nearest_offer(&nearest, "command");
    for (const struct option_group *group = benchmark_groups; group->options; group++) {
        for (const struct option_spec *option = group->options; option->name; option++) {
            const char *const rest =
                g_str_has_prefix(key, option->name) ? key + strlen(option->name) : nullptr;

            if (rest && (!*rest || (option->kind == OPTION_TEXTS && g_str_equal(rest, "s"))))
                return option;
            nearest_offer(&nearest, option->name);
        }
    }
    if (nearest.best)
        (void)refuse(error, "unknown key '%s' (did you mean %s?)", key, nearest.best);
    else
        (void)refuse(error, "unknown key '%.60s' (keys are command, and check's long options)",
                     key);
    return nullptr;
}

static bool assign(struct benchmark *benchmark, struct assignment assignment, GError **error)
{
    const struct option_spec *option = assignment.option;

    if (option->kind != OPTION_SET)
        return option_store(option, assignment.value, &benchmark->options, error);

    const bool set = g_ascii_strcasecmp(assignment.value, "true") == 0;

    *(bool *)((char *)&benchmark->options + option->offset) = set;
    return set || g_ascii_strcasecmp(assignment.value, "false") == 0 ||
           refuse(error, "%s is true or false, not '%s'", option->name, assignment.value);
}

static bool parse_command(const struct parser *parser, const char *value, GError **error)
{
    if (parser->suite->benchmarks->len == 0)
        return refuse(error, "a command needs a name above it, as in [sort]");
    if (parser->benchmark->command)
        return refuse(error, "[%s] has a command already (give this one a name of its own)",
                      parser->benchmark->name);
    return words_split(value, &parser->benchmark->command, error);
}

/*
 * Takes off quotes around the whole value, and a comment after it. A guest's prompt may well hold
 * the sign of a comment, so in such a text it has to be quoted.
 */
static char *plain_value(const char *key, char *value, GError **error)
{
    char *const closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : nullptr;

    if (closing && strchr("#", closing[1 + strspn(closing + 1, " \t")])) {
        *closing = '\0';
        return value + 1;
    }

    char *sign = strchr(value, '#');

    while (sign && sign > value && !g_ascii_isspace(sign[-1]))
        sign = strchr(sign + 1, '#');
    if (sign && strstr(key, "-output")) {
        (void)refuse(error, "it is unclear whether # begins a comment (put the text in quotes)");
        return nullptr;
    }
    if (sign)
        *sign = '\0';
    return g_strchomp(value);
}

static bool parse_line(void *context, char *key, GError **error)
{
    const struct parser *parser = context;
    char *value = line_split(key, strchr(key, '='), error);

    if (value && !g_str_equal(key, "command"))
        value = plain_value(key, value, error);
    if (!value)
        return false;
    if (!*value)
        return refuse(error, "%.60s has no value", key);
    if (g_str_equal(key, "command"))
        return parse_command(parser, value, error);

    const struct assignment assignment = {find_option(key, error), value};

    if (!assignment.option || !assign(parser->benchmark, assignment, error))
        return false;
    if (parser->suite->benchmarks->len == 0)
        g_array_append_val(parser->common, assignment);
    return parser->common->len <= COMMON_KEYS_MAX ||
           refuse(error, "at most %d keys can stand before the first benchmark", COMMON_KEYS_MAX);
}

static bool parse_section(void *context, char *name, GError **error)
{
    struct parser *parser = context;

    if (parser->suite->benchmarks->len == BENCHMARKS_MAX)
        return refuse(error, "a suite holds at most %d benchmarks (split it)", BENCHMARKS_MAX);
    if (suite_find(parser->suite, name))
        return refuse(error, "[%s] stands here a second time (rename one)", name);
    parser->benchmark = benchmark_new(name, error);
    if (!parser->benchmark)
        return false;
    parser->benchmark->folder = parser->suite->folder;
    g_ptr_array_add(parser->suite->benchmarks, parser->benchmark);
    for (guint i = 0; i < parser->common->len; i++)
        assign(parser->benchmark, g_array_index(parser->common, struct assignment, i), nullptr);
    return true;
}

/* Any other option would say what one benchmark is, and its paths would start elsewhere. */
static bool check_given(const struct benchmark_options *given, GError **error)
{
    static const char *const shared[] = {"event", "limit", "qemu", "timeout", nullptr};

    for (const struct option_group *group = benchmark_groups; group->options; group++) {
        for (const struct option_spec *option = group->options; option->name; option++) {
            if (option_is_set(option, given) && !g_strv_contains(shared, option->name))
                return refuse(error, "--%s conflicts with --suite (make it a key of the suite)",
                              option->name);
        }
    }
    return true;
}

static bool finish(const struct suite *suite, struct benchmark *benchmark,
                   const struct benchmark_options *given, GError **error)
{
    struct target_options *target = &benchmark->options.measure.target;

    texts_extend(&benchmark->options.measure.events, given->measure.events);
    texts_extend(&benchmark->options.limits, given->limits);
    if (suite->qemu)
        target->machine.qemu = suite->qemu;
    if (given->measure.target.timeout > 0)
        target->timeout = given->measure.target.timeout;
    if (!benchmark->command)
        return refuse(error, "it has no command (add one, as in: command = ./sort 1000)");
    return benchmark_prepare(benchmark, error);
}

/* Text that was copied from a web page has them for blanks. Within quotes they are meant. */
static void replace_no_break_spaces(char *line)
{
    static const char no_break_space[] = "\xc2\xa0";
    char *to = line;
    char quote = '\0';

    for (const char *from = line; *from; from++) {
        const bool blank = !quote && strncmp(from, no_break_space, strlen(no_break_space)) == 0;

        if (*from == quote)
            quote = '\0';
        else if (!quote && (*from == '"' || *from == '\''))
            quote = *from;
        *to++ = blank ? ' ' : *from;
        from += blank ? strlen(no_break_space) - 1 : 0;
    }
    *to = '\0';
    g_strstrip(line);
}

/* Only a suite has these. In a baseline, such a sign is part of the name. */
static void cut_heading_comment(char *line)
{
    for (char *end = *line == '[' ? strchr(line, ']') : nullptr; end; end = strchr(end + 1, ']')) {
        const size_t blanks = strspn(end + 1, " \t");

        if (blanks > 0 && end[1 + blanks] == '#')
            end[1] = '\0';
    }
}

static bool parse(struct suite *suite, const char *path, GError **error)
{
    g_autoptr(GArray) common = g_array_new(false, false, sizeof(struct assignment));
    struct benchmark *stand_in = benchmark_new("common", nullptr);
    struct parser parser = {suite, common, stand_in};
    const struct line_reader reader = {&parser, parse_section, parse_line};
    const bool parsed = lines_read(suite->lines, path, &reader, error);

    benchmark_free(stand_in);
    return parsed && (suite->benchmarks->len > 0 ||
                      refuse(error, "%s has no benchmark (begin each with its [NAME])", path));
}

static bool load(struct suite *suite, const char *path, const struct benchmark_options *given,
                 GError **error)
{
    const char *const qemu = given->measure.target.machine.qemu;

    suite->folder = g_path_get_dirname(path);
    suite->qemu =
        qemu && strchr(qemu, '/') ? g_canonicalize_filename(qemu, nullptr) : g_strdup(qemu);
    suite->lines = text_load_lines(path, error);
    for (char **line = suite->lines; line && *line; line++) {
        replace_no_break_spaces(*line);
        cut_heading_comment(*line);
    }
    if (!suite->lines || !parse(suite, path, error))
        return false;
    for (guint i = 0; i < suite->benchmarks->len; i++) {
        struct benchmark *benchmark = suite->benchmarks->pdata[i];

        if (!finish(suite, benchmark, given, error)) {
            g_prefix_error(error, "%s: [%s]: ", path, benchmark->name);
            return false;
        }
    }
    return true;
}

struct suite *suite_load(const char *path, const struct benchmark_options *given, GError **error)
{
    struct suite *suite = suite_new();

    if (check_given(given, error) && load(suite, path, given, error))
        return suite;
    suite_free(suite);
    return nullptr;
}

struct suite *suite_of_one(const char *name, char **command, struct benchmark_options *options,
                           GError **error)
{
    struct benchmark *benchmark = benchmark_new(name, error);

    if (!benchmark)
        return nullptr;

    struct suite *suite = suite_new();

    g_ptr_array_add(suite->benchmarks, benchmark);
    benchmark->command = g_strdupv(command);
    benchmark->options = *options;
    *options = (struct benchmark_options){};
    if (benchmark_prepare(benchmark, error))
        return suite;
    suite_free(suite);
    return nullptr;
}

static gboolean is_matched(const void *pattern, const void *benchmark)
{
    const char *const name = ((const struct benchmark *)benchmark)->name;

    return g_str_equal(pattern, name) || fnmatch(pattern, name, 0) == 0;
}

static gboolean matches(const void *benchmark, const void *pattern)
{
    return is_matched(pattern, benchmark);
}

bool suite_choose(struct suite *suite, const GPtrArray *patterns, GError **error)
{
    for (guint i = 0; i < patterns->len; i++) {
        if (!g_ptr_array_find_with_equal_func(suite->benchmarks, patterns->pdata[i], matches,
                                              nullptr))
            return refuse(error, "--only %s matches no benchmark of the suite",
                          (char *)patterns->pdata[i]);
    }
    for (guint i = suite->benchmarks->len; i-- > 0;) {
        if (!g_ptr_array_find_with_equal_func((GPtrArray *)patterns, suite->benchmarks->pdata[i],
                                              is_matched, nullptr))
            g_ptr_array_remove_index(suite->benchmarks, i);
    }
    return true;
}

bool suite_shard(struct suite *suite, const char *shard, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(shard, "/", 2);
    guint64 job;
    guint64 jobs;

    if (g_strv_length(parts) != 2 ||
        !g_ascii_string_to_unsigned(parts[1], 10, 1, UINT32_MAX, &jobs, nullptr) ||
        !g_ascii_string_to_unsigned(parts[0], 10, 1, jobs, &job, nullptr))
        return refuse(error, "--shard %s is not I/N with I from 1 to N, such as 2/4", shard);
    for (guint i = suite->benchmarks->len; i-- > 0;) {
        if (i % jobs != job - 1)
            g_ptr_array_remove_index(suite->benchmarks, i);
    }
    return true;
}

/* Reads and writes baselines. */
#include "host/check/baseline.h"

#include <inttypes.h>
#include <string.h>

#include "host/base/error.h"
#include "host/base/text.h"
#include "host/check/lines.h"

#define SIGNATURE "bareperf-baseline"
#define FORMAT_VERSION "1"
#define MODELLED "modelled"
#define RENEW "(write it anew with --update)"
#define FOREIGN "this is no baseline, which begins with '" SIGNATURE " = " FORMAT_VERSION "'"

struct parser {
    GTree *baseline;
    struct figures *figures; /* of the present section */
    bool begun;
    bool ended;
};

GTree *baseline_new(void)
{
    return text_tree_new(g_free, (GDestroyNotify)figures_free);
}

static bool parse_signature(struct parser *parser, char *text, GError **error)
{
    const char *const version = line_split(text, strchr(text, '='), nullptr);

    if (!version || !g_str_equal(text, SIGNATURE))
        return refuse(error, FOREIGN);
    if (!g_str_equal(version, FORMAT_VERSION))
        return refuse(error,
                      "its format is %.20s, and this bareperf reads " FORMAT_VERSION
                      " (install a newer one, or --update)",
                      version);
    parser->begun = true;
    return true;
}

static bool parse_section(void *context, char *name, GError **error)
{
    struct parser *parser = context;

    if (!parser->begun)
        return refuse(error, FOREIGN);
    if (g_tree_lookup(parser->baseline, name))
        return refuse(error, "[%s] stands here a second time " RENEW, name);
    parser->figures = figures_new();
    parser->ended = false;
    g_tree_insert(parser->baseline, g_strdup(name), parser->figures);
    return true;
}

static bool take_number(char **text, uint64_t *number, GError **error)
{
    const char *const word = line_take_word(text);

    return g_ascii_string_to_unsigned(word, 10, 0, UINT64_MAX, number, nullptr) ||
           refuse(error, "'%.60s' is not a count " RENEW, word);
}

/* A name may hold an equals sign, and a count cannot. */
static bool parse_count(struct figures *figures, enum figure_kind kind, char *text, GError **error)
{
    char *value = line_split(text, strrchr(text, '='), error);

    if (!value)
        return false;

    const char *const event = line_take_word(&text);
    const struct figure_key key = {kind, event, text};

    if (!*event || (kind == FIGURE_TOTAL) != (*text == '\0'))
        return refuse(error, "this %s has the wrong number of words " RENEW,
                      figure_kind_names[kind]);
    if (figures_find(figures, key))
        return refuse(error, "this %s stands here a second time " RENEW, figure_kind_names[kind]);

    struct counted *counted = figures_add(figures, key);

    if (!take_number(&value, &counted->count, error) ||
        (kind == FIGURE_FUNCTION && !take_number(&value, &counted->own, error)))
        return false;
    counted->modelled = kind == FIGURE_TOTAL && g_str_equal(value, MODELLED);
    return !*value || counted->modelled || refuse(error, "'%.60s' follows the count " RENEW, value);
}

static bool parse_setting(struct figures *figures, char *text, GError **error)
{
    const char *const value = line_split(text, strchr(text, '='), error);

    if (value)
        figures_set(figures, text, value);
    return value != nullptr;
}

static bool parse_line(void *context, char *text, GError **error)
{
    struct parser *parser = context;

    if (!parser->begun)
        return parse_signature(parser, text, error);
    parser->ended = g_str_equal(text, BASELINE_LAST_LINE);
    if (parser->ended)
        return true;

    const char *const word = line_take_word(&text);

    if (parser->figures && g_str_equal(word, "setting"))
        return parse_setting(parser->figures, text, error);
    for (int kind = 0; parser->figures && kind < FIGURE_KINDS; kind++) {
        if (g_str_equal(word, figure_kind_names[kind]))
            return parse_count(parser->figures, kind, text, error);
    }
    if (g_str_has_prefix(word, "<<<<<<<"))
        return refuse(error, "a merge has left a conflict here " RENEW);
    return refuse(error, "'%.60s' has no place here " RENEW, word);
}

GTree *baseline_parse(char **lines, const char *path, GError **error)
{
    g_autoptr(GTree) baseline = baseline_new();
    struct parser parser = {baseline};

    if (!lines_read(lines, path, &(struct line_reader){&parser, parse_section, parse_line}, error))
        return nullptr;
    if (parser.ended)
        return g_steal_pointer(&baseline);
    (void)refuse(error, "%s is %s " RENEW, path, parser.begun ? "cut short" : "empty");
    return nullptr;
}

GTree *baseline_load(const char *path, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        (void)refuse(error, "there is no baseline %s (make it with --update)", path);
        return nullptr;
    }

    g_auto(GStrv) lines = text_load_lines(path, error);

    return lines ? baseline_parse(lines, path, error) : nullptr;
}

bool baseline_is_ours_or_blank(char **lines)
{
    bool blank = true;

    for (; *lines; lines++) {
        if (g_str_has_prefix(*lines, SIGNATURE))
            return true;
        blank = blank && !**lines;
    }
    return blank;
}

static gboolean write_setting(void *name, void *value, void *text)
{
    g_string_append_printf(text, "setting %s = %s\n", (char *)name, (char *)value);
    return false;
}

static gboolean write_count(void *, void *value, void *text)
{
    const struct counted *counted = value;

    g_string_append_printf(text, "%s %s%s%s = %" PRIu64, figure_kind_names[counted->key.kind],
                           counted->key.event, *counted->key.name ? " " : "", counted->key.name,
                           counted->count);
    if (counted->key.kind == FIGURE_FUNCTION)
        g_string_append_printf(text, " %" PRIu64, counted->own);
    g_string_append(text, counted->modelled ? " " MODELLED "\n" : "\n");
    return false;
}

static gboolean write_section(void *name, void *value, void *text)
{
    const struct figures *figures = value;

    g_string_append_printf(text, "\n[%s]\n", (char *)name);
    g_tree_foreach(figures->settings, write_setting, text);
    g_tree_foreach(figures->counts, write_count, text);
    return false;
}

char *baseline_text(GTree *baseline)
{
    GString *text = g_string_new(
        "# Written by bareperf check --update. A function has its count with what it calls, then "
        "its own.\n" SIGNATURE " = " FORMAT_VERSION "\n");

    g_tree_foreach(baseline, write_section, text);
    return g_string_free(g_string_append(text, "\n" BASELINE_LAST_LINE "\n"), false);
}

/* Turns an option's text into its value. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdckdint.h>
#include <string.h>

#include "host/base/error.h"
#include "host/cli/options.h"

enum {
    LONGEST_LIST = 65536,
    PAGE_BYTES = 4096,
};

struct unit {
    const char *suffix;
    double factor;
};

static const struct unit no_units[] = {{"", 1}, {nullptr, 0}};
static const struct unit count_units[] = {
    {"", 1}, {"k", 1e3}, {"M", 1e6}, {"G", 1e9}, {nullptr, 0}};
static const struct unit time_units[] = {
    {"", 1}, {"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {nullptr, 0}};
static const struct unit size_units[] = {
    {"", 1},        {"B", 1},        {"K", 0x1p10}, {"KB", 0x1p10}, {"KiB", 0x1p10}, {"M", 0x1p20},
    {"MB", 0x1p20}, {"MiB", 0x1p20}, {"G", 0x1p30}, {"GB", 0x1p30}, {"GiB", 0x1p30}, {nullptr, 0},
};

/* 0 if there is no such unit. */
static double factor_of(const struct unit *units, const char *suffix)
{
    while (units->suffix && g_ascii_strcasecmp(units->suffix, suffix) != 0)
        units++;
    return units->factor;
}

static bool parse_whole(const struct option_spec *option, const struct unit *units,
                        const char *text, uint64_t *value, GError **error)
{
    const uint64_t limit = option->kind == OPTION_NUMBERS ? UINT32_MAX : UINT64_MAX;
    const uint64_t maximum = option->maximum ? option->maximum : limit;
    char *suffix;

    errno = 0;
    const uint64_t number = g_ascii_strtoull(text, &suffix, g_str_has_prefix(text, "0x") ? 16 : 10);
    const uint64_t factor = (uint64_t)factor_of(units, suffix);

    if (!g_ascii_isdigit(text[0]) || factor == 0)
        return refuse(error, "'%s' is not a whole number", text);
    if (errno == ERANGE || ckd_mul(value, number, factor) || *value > maximum)
        return refuse(error, "%s is too large (the most is %" PRIu64 ")", text, maximum);
    if (*value < option->minimum)
        return refuse(error, "%s is too small (the least is %" PRIu64 ")", text, option->minimum);
    return true;
}

static bool parse_rate(const struct option_spec *option, const char *text, uint64_t *value,
                       GError **error)
{
    *value = OPTION_RATE_MAX;
    return g_str_equal(text, "max") || parse_whole(option, count_units, text, value, error);
}

static bool parse_pages(const struct option_spec *option, const char *text, uint64_t *value,
                        GError **error)
{
    static const struct unit pages[] = {{"", PAGE_BYTES}, {nullptr, 0}};
    const bool few = g_ascii_string_to_unsigned(text, 10, 1, PAGE_BYTES - 1, nullptr, nullptr);

    return parse_whole(option, few ? pages : size_units, text, value, error);
}

static bool parse_real(const struct unit *units, const char *text, double *value, GError **error)
{
    char *suffix;
    const double number = g_ascii_strtod(text, &suffix);
    const double factor = factor_of(units, suffix);

    if (suffix == text || factor == 0 || !isfinite(number) || number < 0)
        return refuse(error, "'%s' is not a number such as 2 or 0.5", text);
    *value = number * factor;
    return true;
}

static bool parse_seconds(const char *text, double *value, GError **error)
{
    const double longest = 1e9; /* still fits 64 bits when counted at 18 GHz */

    if (!parse_real(time_units, text, value, error))
        return false;
    if (*value == 0 || *value > longest)
        return refuse(error, "%s is not between 0 and %.0f seconds", text, longest);
    return true;
}

static bool parse_range(const struct option_spec *option, const char *text, GArray *list,
                        GError **error)
{
    g_auto(GStrv) ends = g_strsplit(text, "-", 2);
    uint64_t first;
    uint64_t last;

    if (!ends[0] || (ends[1] && (!*ends[0] || !*ends[1])))
        return refuse(error, "'%s' is not a number or a range such as 0-3", text);
    if (!parse_whole(option, no_units, ends[0], &first, error) ||
        !parse_whole(option, no_units, ends[1] ? ends[1] : ends[0], &last, error))
        return false;
    if (last < first)
        return refuse(error, "the range %s runs backwards", text);
    if (list->len + last - first >= LONGEST_LIST)
        return refuse(error, "a list holds at most %d numbers", LONGEST_LIST);
    for (uint64_t number = first; number <= last; number++) {
        const uint32_t item = (uint32_t)number;

        g_array_append_val(list, item);
    }
    return true;
}

static bool parse_list(const struct option_spec *option, const char *text, GArray **list,
                       GError **error)
{
    g_auto(GStrv) ranges = g_strsplit(text, ",", -1);

    if (!ranges[0])
        return refuse(error, "the list is empty");
    if (!*list)
        *list = g_array_new(false, false, sizeof(uint32_t));
    for (char **range = ranges; *range; range++) {
        if (!parse_range(option, g_strstrip(*range), *list, error))
            return false;
    }
    return true;
}

static bool parse_choice(const char *choices, const char *text, int *value, GError **error)
{
    g_auto(GStrv) words = g_strsplit(choices, "|", -1);

    for (int i = 0; words[i]; i++) {
        if (strcmp(words[i], text) == 0) {
            *value = i;
            return true;
        }
    }
    return refuse(error, "'%s' is not one of %s", text, choices);
}

static void append_text(GPtrArray **list, const char *text)
{
    if (!*list)
        *list = g_ptr_array_new();
    g_ptr_array_add(*list, (gpointer)text);
}

bool option_is_set(const struct option_spec *option, const void *values)
{
    const void *field = (const char *)values + option->offset;

    switch (option->kind) {
    case OPTION_SET:
    case OPTION_CLEAR:
        return *(const bool *)field;
    case OPTION_LEVEL:
        return *(const unsigned *)field != 0;
    case OPTION_IGNORED:
        return false;
    case OPTION_TEXT:
    case OPTION_TEXTS:
    case OPTION_NUMBERS:
        return *(const void *const *)field != nullptr;
    case OPTION_NUMBER:
    case OPTION_RATE:
    case OPTION_SIZE:
    case OPTION_PAGES:
        return *(const uint64_t *)field != 0;
    case OPTION_REAL:
    case OPTION_SECONDS:
        return *(const double *)field > 0;
    case OPTION_CHOICE:
        return *(const int *)field != 0;
    }
    g_assert_not_reached();
}

bool option_store(const struct option_spec *option, const char *text, void *values, GError **error)
{
    void *field = (char *)values + option->offset;

    switch (option->kind) {
    case OPTION_SET:
    case OPTION_CLEAR:
        *(bool *)field = option->kind == OPTION_SET;
        return true;
    case OPTION_LEVEL:
        ++*(unsigned *)field;
        return true;
    case OPTION_IGNORED:
        return true;
    case OPTION_TEXT:
        *(const char **)field = text;
        return true;
    case OPTION_TEXTS:
        append_text(field, text);
        return true;
    case OPTION_NUMBER:
        return parse_whole(option, count_units, text, field, error);
    case OPTION_RATE:
        return parse_rate(option, text, field, error);
    case OPTION_SIZE:
        return parse_whole(option, size_units, text, field, error);
    case OPTION_PAGES:
        return parse_pages(option, text, field, error);
    case OPTION_REAL:
        return parse_real(no_units, text, field, error);
    case OPTION_SECONDS:
        return parse_seconds(text, field, error);
    case OPTION_NUMBERS:
        return parse_list(option, text, field, error);
    case OPTION_CHOICE:
        return parse_choice(option->value_name, text, field, error);
    }
    g_assert_not_reached();
}

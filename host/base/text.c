/* Text that comes from a user, a target or a file. */
#include "host/base/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "host/base/error.h"

enum {
    DIGITS_IN_GROUP = 3,
    LONGEST_COMPARED = 128,
    SHORT_WORD = 4, /* two slips turn it into any other */
    LARGEST_TEXT = 256 << 20,
    MOST_LINES = 4000000,
};

char *text_printable(const char *text, gssize size)
{
    const char *const end = text + (size < 0 ? strlen(text) : strnlen(text, (size_t)size));
    GString *safe = g_string_sized_new((gsize)(end - text));

    while (text < end) {
        const gunichar character = g_utf8_get_char_validated(text, end - text);

        if (!g_unichar_validate(character) || g_unichar_iscntrl(character)) {
            g_string_append_printf(safe, "\\x%02x", (unsigned char)*text++);
            continue;
        }
        g_string_append_unichar(safe, character);
        text = g_utf8_next_char(text);
    }
    return g_string_free(safe, false);
}

char *text_csv_field(const char *text, const char *separator)
{
    GString *field = g_string_new(text);

    if (*text && strchr("=+-@", *text))
        g_string_prepend_c(field, '\'');
    if (g_string_replace(field, "\"", "\"\"", 0) > 0 || strstr(text, separator))
        g_string_append_c(g_string_prepend_c(field, '"'), '"');
    return g_string_free(field, false);
}

char *text_group_digits(char *number)
{
    const gssize start = (gssize)strspn(number, "+-");
    const gssize end = start + (gssize)strspn(number + start, G_CSET_DIGITS);
    GString *text = g_string_new(number);

    for (gssize at = end - DIGITS_IN_GROUP; at > start; at -= DIGITS_IN_GROUP)
        g_string_insert_c(text, at, ',');
    g_free(number);
    return g_string_free(text, false);
}

static bool is_same_letter(char a, char b)
{
    return g_ascii_tolower(a) == g_ascii_tolower(b);
}

/* Levenshtein's distance, with no regard to case, and with two swapped letters as one slip. */
static size_t edit_distance(const char *a, const char *b)
{
    const size_t length = strnlen(a, LONGEST_COMPARED);
    const size_t columns = strnlen(b, LONGEST_COMPARED);
    size_t rows[3][LONGEST_COMPARED + 1] = {};

    for (size_t j = 0; j <= columns; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= length; i++) {
        size_t *const row = rows[i % 3];
        const size_t *const above = rows[(i + 2) % 3];
        const size_t *const two_above = rows[(i + 1) % 3];

        row[0] = i;
        for (size_t j = 1; j <= columns; j++) {
            const size_t replace = above[j - 1] + !is_same_letter(a[i - 1], b[j - 1]);

            row[j] = MIN(replace, MIN(row[j - 1], above[j]) + 1);
            if (i > 1 && j > 1 && is_same_letter(a[i - 1], b[j - 2]) &&
                is_same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[length % 3][columns];
}

void nearest_offer(struct nearest *nearest, const char *candidate)
{
    const size_t length = strlen(nearest->word);
    const size_t distance = edit_distance(nearest->word, candidate);
    const size_t tolerance = length <= SHORT_WORD ? 1 : MAX(2, length / 3);

    if (distance > tolerance || (nearest->best && distance >= nearest->distance))
        return;
    nearest->best = candidate;
    nearest->distance = distance;
}

/* A device or a pipe may have no end, so the size is checked as it is read. */
static bool read_text(const char *path, GString *text, GError **error)
{
    FILE *file = fopen(path, "re");
    char piece[BUFSIZ];
    bool binary = false;

    if (!file)
        return refuse(error, "cannot read %s: %s", path, g_strerror(errno));
    while (!binary && text->len <= LARGEST_TEXT && !feof(file) && !ferror(file)) {
        const size_t size = fread(piece, 1, sizeof piece, file);

        g_string_append_len(text, piece, (gssize)size);
        binary = memchr(piece, '\0', size) != nullptr;
    }

    const int failure = ferror(file) ? errno : 0;

    fclose(file);
    if (failure)
        return refuse(error, "cannot read %s: %s", path, g_strerror(failure));
    if (binary)
        return refuse(error, "%s is not text (if it is UTF-16, save it as UTF-8)", path);
    return text->len <= LARGEST_TEXT ||
           refuse(error, "%s is larger than %d MiB", path, LARGEST_TEXT >> 20);
}

GStrv text_load_lines(const char *path, GError **error)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);

    if (!read_text(path, text, error))
        return nullptr;

    const char *at = text->str + text_mark_size(text->str);

    while (*at) {
        const size_t length = strcspn(at, "\r\n");

        if (lines->len == MOST_LINES) {
            (void)refuse(error, "%s has more than %d lines", path, MOST_LINES);
            return nullptr;
        }
        g_ptr_array_add(lines, g_strstrip(g_strndup(at, length)));
        at += length;
        at += *at == '\r';
        at += *at == '\n';
    }
    g_ptr_array_add(lines, nullptr);
    return (GStrv)g_ptr_array_steal(lines, nullptr);
}

GKeyFile *text_load_key_file(const char *path, GError **error)
{
    g_auto(GStrv) lines = text_load_lines(path, error);

    if (!lines)
        return nullptr;

    g_autofree char *clean = g_strjoinv("\n", lines);
    g_autoptr(GKeyFile) keys = g_key_file_new();

    if (!g_key_file_load_from_data(keys, clean, (gsize)-1, G_KEY_FILE_NONE, error)) {
        g_prefix_error(error, "%s: ", path);
        return nullptr;
    }
    return g_steal_pointer(&keys);
}

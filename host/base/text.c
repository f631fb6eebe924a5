/* Text that comes from a user, a target or a file. */
#include "host/base/text.h"

#include <string.h>

enum {
    LONGEST_COMPARED = 128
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

/* Levenshtein's distance, with no regard to case. */
static size_t edit_distance(const char *a, const char *b)
{
    const size_t columns = strnlen(b, LONGEST_COMPARED);
    size_t row[LONGEST_COMPARED + 1];

    for (size_t j = 0; j <= columns; j++)
        row[j] = j;
    for (size_t i = 0; i < LONGEST_COMPARED && a[i] != '\0'; i++) {
        size_t diagonal = row[0]++;

        for (size_t j = 0; j < columns; j++) {
            const size_t replace = diagonal + (g_ascii_tolower(a[i]) != g_ascii_tolower(b[j]));

            diagonal = row[j + 1];
            row[j + 1] = MIN(replace, MIN(row[j], row[j + 1]) + 1);
        }
    }
    return row[columns];
}

void nearest_offer(struct nearest *nearest, const char *candidate)
{
    const size_t distance = edit_distance(nearest->word, candidate);
    const size_t tolerance = MAX(2, strlen(nearest->word) / 3);

    if (distance > tolerance || (nearest->best && distance >= nearest->distance))
        return;
    nearest->best = candidate;
    nearest->distance = distance;
}

GKeyFile *text_load_key_file(const char *path, GError **error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    g_autofree char *text = NULL;

    if (!g_file_get_contents(path, &text, NULL, error))
        return NULL;

    const size_t skip = g_str_has_prefix(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
    g_auto(GStrv) lines = g_strsplit_set(text + skip, "\r\n", -1);

    for (char **line = lines; *line; line++)
        g_strstrip(*line);

    g_autofree char *clean = g_strjoinv("\n", lines);
    g_autoptr(GKeyFile) keys = g_key_file_new();

    if (!g_key_file_load_from_data(keys, clean, (gsize)-1, G_KEY_FILE_NONE, error)) {
        g_prefix_error(error, "%s: ", path);
        return NULL;
    }
    return g_steal_pointer(&keys);
}

/* Tells sections, comments and other lines apart. */
#include "host/check/lines.h"

#include <string.h>

#include "host/base/error.h"

static bool read_line(char *line, const struct line_reader *reader, GError **error)
{
    if (line[0] == '\0' || line[0] == '#')
        return true;
    if (line[0] != '[')
        return reader->line(reader->context, line, error);
    if (!g_str_has_suffix(line, "]"))
        return refuse(error, "a benchmark's name must end its line, as in [sort]");
    line[strlen(line) - 1] = '\0';
    return reader->section(reader->context, g_strstrip(line + 1), error);
}

bool lines_read(char **lines, const char *path, const struct line_reader *reader, GError **error)
{
    for (size_t i = 0; lines[i]; i++) {
        if (!read_line(lines[i], reader, error)) {
            g_prefix_error(error, "%s:%zu: ", path, i + 1);
            return false;
        }
    }
    return true;
}

char *line_split(char *text, char *equals, GError **error)
{
    if (!equals) {
        (void)refuse(error, "'%.60s' is not KEY = VALUE", text);
        return nullptr;
    }
    *equals = '\0';
    g_strchomp(text);
    return g_strstrip(equals + 1);
}

char *line_take_word(char **text)
{
    char *const word = *text;
    char *const end = word + strcspn(word, " \t");

    *text = end + strspn(end, " \t");
    *end = '\0';
    return word;
}

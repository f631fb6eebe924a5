/* GLib splits the words. It knows no operators, and its idea of a comment is not a shell's. */
#include "host/check/words.h"

#include <string.h>

#include "host/base/error.h"

#define OPERATORS "<>|&;"

static bool refuse_operator(char sign, GError **error)
{
    return refuse(error, "no shell runs a command, so %c would be an argument (%s; or quote it)",
                  sign,
                  sign == '<' ? "give the file as stdin = FILE"
                              : "for input, give stdin = FILE; with vm, use a script");
}

/* Of what begins at `text`: a quotation, an escaped character or a plain one. */
static size_t piece_length(const char *text)
{
    const char *end = text + 1;

    if (*text == '\\')
        return *end ? 2 : 1;
    if (*text != '"' && *text != '\'')
        return 1;
    while (*end && *end != *text)
        end += *text == '"' && end[0] == '\\' && end[1] ? 2 : 1;
    return (size_t)(end - text) + (*end != '\0');
}

bool words_split(const char *text, GStrv *words, GError **error)
{
    g_autoptr(GString) kept = g_string_new(nullptr);

    for (bool between = true; *text && !(between && *text == '#'); text += piece_length(text)) {
        if (strchr(OPERATORS, *text))
            return refuse_operator(*text, error);
        if (*text == '#')
            g_string_append_c(kept, '\\');
        g_string_append_len(kept, text, (gssize)piece_length(text));
        between = *text == ' ' || *text == '\t';
    }
    if (kept->len == 0)
        return refuse(error, "command has no value");
    return g_shell_parse_argv(kept->str, nullptr, words, error);
}
